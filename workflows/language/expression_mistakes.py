"""Checks the functions and variable names in a workflow's expressions before a run."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain

from workflows.language import json_text, limits, state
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
from workflows.language.model import FIRST_VERSION, Step, Workflow
from workflows.language.parameters import first
from workflows.language.paths import steps_after
from workflows.language.places import Finding, Place
from workflows.language.problems import StepError, did_you_mean, quoted
from workflows.language.starting import expandable
from workflows.language.step_type import Children
from workflows.language.steps import type_of
from workflows.language.text import is_static
from workflows.language.variables import (
    ITEM,
    JSON_PREFIX,
    RESULTS,
    RUN_NAMES,
    STATE_PREFIX,
    STEP_PREFIX,
    path_after,
    step_references,
)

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
        self._names |= dict.fromkeys(RUN_NAMES)
        self._setters = state.setters(workflow)
        self._steps_after_setting = cache(lambda name: steps_after(workflow, self._setters[name]))

    def names(self) -> list[str]:
        """Return the names that every step can read, without the fields of JSON values."""
        of_steps = (
            f"{STEP_PREFIX}{step.id}.{attribute}"
            for step in self._workflow.steps
            for attribute in (*_ATTRIBUTES, RESULTS)
            if self._has(step.id, attribute)
        )
        return [*filter(is_static, self._names), *of_steps]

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
            function = function_for(term.function, len(term.arguments))
            for index, argument in enumerate(term.arguments):
                if index in function.readers and (text := self._written_out(argument)) is not None:
                    function.readers[index](text)
                needs_it = is_needed and index not in function.optional
                yield from self._of_term(step, argument, locate, needs_it)
        elif isinstance(term, Name) and not is_constant(term.name):
            # State is nearly always read with a default, which would hide a misspelt name.
            is_error = is_needed or self._is_state(term.name)
            if not is_error and self._warnings >= limits.PROBLEMS:
                return
            for fix in self._why_unknown(step, term.name):
                self._warnings += not is_error
                yield Finding(locate(), f"{quoted(term.name)} is not defined.", fix, is_error)
            if is_needed and self._is_unset_at_first(step, term.name):
                self._warnings += 1
                message = f"{quoted(term.name)} has no value until a run that sets it completes."
                yield Finding(locate(), message, f"Write default({term.name}, ...).", False)

    def _written_out(self, term: Term) -> str | None:
        if isinstance(term, Name):
            return term.name if is_constant(term.name) and term.name not in self._names else None
        return term if isinstance(term, str) else None

    def _is_state(self, name: str) -> bool:
        is_step = name in self._workflow.steps_by_id
        return (
            self._workflow.version > FIRST_VERSION and name.startswith(STATE_PREFIX) and not is_step
        )

    def _is_unset_at_first(self, step: Step, name: str) -> bool:
        may_warn = self._warnings < limits.PROBLEMS and len(self._setters) <= limits.STATE_NAMES
        return may_warn and name in self._setters and step.id not in self._steps_after_setting(name)

    def _why_unknown(self, step: Step, name: str) -> Iterator[str]:
        own: tuple[str, ...] = ()
        if step.is_child:
            children = children_of(step.parent_type)
            own = names_of_a_child(children)
            is_item = children.has_items and path_after(ITEM, name) is not None
            if is_item or name.lower() in set(own) - {ITEM}:
                return
            if fix := children.fix_for_outer_names(self._workflow.step(step.id)):
                yield fix
                return
        if self._is_state(name) and name not in self._setters:
            yield did_you_mean(name, self._setters) or "No assign step has it as its target."
        elif name.startswith(STEP_PREFIX) and name not in self._names:
            yield from self._why_no_step(name)
        elif self._knows_all_names and name not in self._names:
            yield self._fix_for(name, own)

    def _fix_for(self, name: str, own: tuple[str, ...]) -> str:
        if path_after(ITEM, name) is not None and ITEM not in self._names:
            return "Only the child of a foreach has an item."
        if hint := did_you_mean(name, chain(own, self._names)):
            return hint
        if own:
            return f"A child has {', '.join(own)}, and the workflow's own names."
        if name.startswith("run."):
            return f"A run has {', '.join(RUN_NAMES)}."
        return "For a literal ${, write $${."

    def _why_no_step(self, name: str) -> Iterator[str]:
        references = list(step_references(self._workflow, name))
        step_id = name.split(".")[1]
        if not references and step_id not in self._workflow.steps_by_id:
            hint = did_you_mean(step_id, self._workflow.steps_by_id)
            yield f"There is no step {quoted(step_id)}. {hint}".rstrip()
        elif not any(self._has(*reference) for reference in references):
            yield f"A step has {', '.join(_ATTRIBUTES)} and json.<path>, and a loop has {RESULTS}."

    def _has(self, step_id: str, attribute: str) -> bool:
        if path_after(RESULTS, attribute) is not None:
            children = type_of(self._workflow.step(step_id).type).children
            return bool(children and children.has_results)
        return attribute in _ATTRIBUTES or attribute.startswith(JSON_PREFIX)


def names_of_a_child(children: Children) -> tuple[str, ...]:
    return (*_CHILD_NAMES, *children.variable_names, *([ITEM] if children.has_items else []))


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
