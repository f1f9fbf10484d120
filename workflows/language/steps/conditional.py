"""The `conditional` step takes its `true` or its `false` branch."""

import re
from collections.abc import Iterator

import regex

from workflows.language.actions import Done
from workflows.language.expression_functions import as_condition
from workflows.language.expressions import has_expression
from workflows.language.model import Step, Workflow
from workflows.language.parameters import Parameters, first
from workflows.language.places import Finding
from workflows.language.problems import ParameterError, quoted
from workflows.language.step_type import StepType
from workflows.language.text import is_static

_LETTER_OR_DIGIT = r"[\p{Latin}\p{M}\d]"
# Between two such characters, or at a point or comma between two digits.
_INSIDE_A_WORD = (
    rf"(?<={_LETTER_OR_DIGIT})(?={_LETTER_OR_DIGIT})|(?<=\d[.,])(?=\d)|(?<=\d)(?=[.,]\d)"
)
_LOOKS_COMPUTED = re.compile(
    r"(steps|variables)\.\S+.*|\w+ *([<>]|[=!]=).*|(?i:if|not|and|or|eq|lte?|gte?|isblank)\(.*\)",
    re.DOTALL,
)


def start(step: Step, parameters: Parameters, input: str) -> Done:
    written, condition = _written_condition(step), first(parameters, "condition").casefold()
    if has_expression(written) or condition in ("true", "false", "1", "0"):
        is_true = as_condition(condition)
    else:
        is_true = _has_keyword(input.casefold(), condition)
    return Done(input, branch_key="true" if is_true else "false")


def _written_condition(step: Step) -> str:
    if not (written := first(step.parameters, "condition")):
        raise ParameterError(
            "condition", "must be given: a keyword, or ${...} that is true or false"
        )
    return written


def _has_keyword(text: str, keyword: str) -> bool:
    edge = f"(?!{_INSIDE_A_WORD})"
    return bool(regex.search(edge + regex.escape(keyword) + edge, text))


def check_missing_braces(step: Step, name: str) -> Iterator[Finding]:
    """Report a parameter that looks like an expression but has no ${...} around it."""
    if _LOOKS_COMPUTED.fullmatch(text := first(step.parameters, name)) and is_static(text):
        message = f"{quoted(text)} would be taken as fixed text."
        fix = "Write an expression inside ${...}, with functions such as gt() for operators."
        yield Finding(step.place(f"parameters.{name}"), message, fix)


def _check(workflow: Workflow, step: Step) -> Iterator[Finding]:
    _written_condition(step)
    yield from check_missing_braces(step, "condition")


TYPE = StepType(
    "conditional",
    parameters=("condition",),
    start=start,
    action=Done,
    reads_input=lambda step: is_static(first(step.parameters, "condition")),
    required_branches=("true", "false"),
    checks=(_check,),
)
