"""Checks the functions and variable names in a workflow's expressions before a run."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from workflows.language import json_text, limits
from workflows.language.children import child_step, children_of
from workflows.language.expression_functions import function_for
from workflows.language.expressions import (
    Call,
    Name,
    Parser,
    Term,
    find_expressions,
    is_constant,
)
from workflows.language.model import Step, Workflow
from workflows.language.parameters import first
from workflows.language.places import Finding, Place
from workflows.language.problems import StepError, did_you_mean, quoted
from workflows.language.starting import expandable
from workflows.language.steps import type_of
from workflows.language.text import is_static
from workflows.language.variables import JSON_PREFIX, STEP_PREFIX, step_references

_ATTRIBUTES = ("output", "success", "error", "branch_key")
_CHILD_NAMES = ("input", "output")


class ExpressionChecker:
    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow
        self._warnings = 0
        stored = [first(step.parameters, "target", "variable") for step in workflow.steps]
        stored += [type_of(step.type).default_variable for step in workflow.steps]
        self._knows_all_names = all(map(is_static, stored))
        self._names = dict.fromkeys(["input", *workflow.steps_by_id, *filter(None, stored)])

    def findings(self, step: Step) -> Iterator[Finding]:
        parser = Parser()
        for reader, parameter, text in _texts_of(step):
            place = step.place(f"parameters.{parameter}")
            for found in find_expressions(text):
                # Locating costs as much as the text before it, so only a mistake is located.
                locate = partial(place.within, text, found.start())
                try:
                    source = _unescaped(step, parameter, found[1])
                    yield from self._of_term(reader, parser.parse(source), locate, is_needed=True)
                except StepError as error:
                    yield Finding.of_error(locate(), error)
                    if parser.is_spent:
                        return

    def _of_term(
        self, step: Step, term: Term, locate: Callable[[], Place], is_needed: bool
    ) -> Iterator[Finding]:
        if isinstance(term, Call):
            optional = function_for(term.function, len(term.arguments)).optional
            for index, argument in enumerate(term.arguments):
                needs_it = is_needed and index not in optional
                yield from self._of_term(step, argument, locate, needs_it)
        elif isinstance(term, Name) and not is_constant(term.name):
            if not is_needed and self._warnings >= limits.PROBLEMS:
                return
            for fix in self._why_unknown(step, term.name):
                self._warnings += not is_needed
                message = f"{quoted(term.name)} is not defined."
                yield Finding(locate(), message, fix, is_error=is_needed)

    def _why_unknown(self, step: Step, name: str) -> Iterator[str]:
        if step.is_child:
            known = _CHILD_NAMES + children_of(step.parent_type).variable_names
            if name.lower() not in known:
                yield f"A child sees only {', '.join(known)}."
        elif name.startswith(STEP_PREFIX) and name not in self._names:
            yield from self._why_no_step(name)
        elif self._knows_all_names and name not in self._names:
            yield did_you_mean(name, self._names) or "For a literal ${, write $${."

    def _why_no_step(self, name: str) -> Iterator[str]:
        attributes = [attribute for _, attribute in step_references(self._workflow, name)]
        step_id = name.split(".")[1]
        if not attributes and step_id not in self._workflow.steps_by_id:
            hint = did_you_mean(step_id, self._workflow.steps_by_id)
            yield f"There is no step {quoted(step_id)}. {hint}".rstrip()
        elif not any(a in _ATTRIBUTES or a.startswith(JSON_PREFIX) for a in attributes):
            yield f"A step has {', '.join(_ATTRIBUTES)} and json.<path>."


def _texts_of(step: Step) -> Iterator[tuple[Step, str, str]]:
    """Yield (step whose variables apply, parameter, text) for each text that is expanded."""
    yield from ((step, parameter, text) for parameter, text in expandable(step).items())
    if children := type_of(step.type).children:
        for parameter, text in children.expressions(step).items():
            yield child_step(step), parameter, text


def _unescaped(step: Step, parameter: str, source: str) -> str:
    """Undo JSON's escapes in an expression that is written inside a JSON string."""
    if parameter in type_of(step.type).json_parameters:
        with suppress(ValueError):
            return json_text.as_plain(f'"{source}"')
    return source
