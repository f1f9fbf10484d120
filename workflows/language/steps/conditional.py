import regex

from workflows.language.actions import Done
from workflows.language.expression_functions import as_condition
from workflows.language.expressions import has_expression
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.problems import ParameterError

_LETTER_OR_DIGIT = r"[\p{Latin}\p{M}\d]"
# Between two such characters, or at a point or comma between two digits.
_INSIDE_A_WORD = (
    rf"(?<={_LETTER_OR_DIGIT})(?={_LETTER_OR_DIGIT})|(?<=\d[.,])(?=\d)|(?<=\d)(?=[.,]\d)"
)


def start(step: Step, parameters: Parameters, input: str) -> Done:
    written, condition = written_condition(step), first(parameters, "condition").casefold()
    if has_expression(written) or condition in ("true", "false", "1", "0"):
        holds = as_condition(condition)
    else:
        holds = _has_keyword(input.casefold(), condition)
    return Done(input, branch_key="true" if holds else "false")


def written_condition(step: Step) -> str:
    if not (written := first(step.parameters, "condition")):
        raise ParameterError(
            "condition", "must be given: a keyword, or ${...} that is true or false"
        )
    return written


def _has_keyword(text: str, keyword: str) -> bool:
    edge = f"(?!{_INSIDE_A_WORD})"
    return bool(regex.search(edge + regex.escape(keyword) + edge, text))
