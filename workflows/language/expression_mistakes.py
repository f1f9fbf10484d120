"""Expressions that name nothing, and so quietly expand to nothing."""

from collections.abc import Iterator

from workflows.language.expression_functions import FUNCTIONS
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
from workflows.language.places import Place
from workflows.language.primitives import is_static
from workflows.language.problems import StepError, did_you_mean, quoted
from workflows.language.steps import child_step, expandable, loop
from workflows.language.variables import STEP_PREFIX, step_references

_ATTRIBUTES = ("output", "success", "error", "branch_key")
_CHILD_NAMES = ("input", "output")
_MORE_CHILD_NAMES = {
    "parallel": ("index", "worker"),
    "race": ("index", "worker"),
    "while": ("iteration", "max_iterations"),
}


class ExpressionChecker:
    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow
        stored = [first(step.parameters, "target", "variable") for step in workflow.steps]
        stored += ["user_input" for step in workflow.steps if step.type == "human_input"]
        self._knows_all_names = all(map(is_static, stored))
        self._names = dict.fromkeys(["input", *workflow.steps_by_id, *filter(None, stored)])

    def mistakes(self, step: Step) -> Iterator[tuple[Place, str, str]]:
        parser = Parser()
        texts = [(step, parameter, text) for parameter, text in expandable(step).items()]
        if step.type == "while":
            texts.append((child_step(step), "condition", loop.condition_of(step)))
        for reader, parameter, text in texts:
            place = step.place(f"parameters.{parameter}")
            try:
                for found in find_expressions(text):
                    for message, fix in self._of_term(reader, parser.parse(found[1])):
                        yield place.within(text, found.start()), message, fix
            except StepError as error:
                yield place, f"This step will fail: {error}.", ""
                return

    def _of_term(self, step: Step, term: Term) -> Iterator[tuple[str, str]]:
        if isinstance(term, Call):
            if term.function not in FUNCTIONS:
                fix = did_you_mean(term.function, FUNCTIONS)
                yield f"There is no function {quoted(term.function)}.", fix
            for argument in term.arguments:
                yield from self._of_term(step, argument)
        elif isinstance(term, Name) and not is_constant(term.name):
            for fix in self._why_empty(step, term.name):
                yield f"{quoted(term.name)} names nothing, so it is empty.", fix

    def _why_empty(self, step: Step, name: str) -> Iterator[str]:
        if step.is_child:
            known = _CHILD_NAMES + _MORE_CHILD_NAMES.get(step.parent_type, ())
            if name.lower() not in known:
                yield f"A child sees only {', '.join(known)}."
        elif name.startswith(STEP_PREFIX) and name not in self._names:
            yield from self._why_no_step(name)
        elif self._knows_all_names and name not in self._names:
            yield did_you_mean(name, self._names)

    def _why_no_step(self, name: str) -> Iterator[str]:
        attributes = [attribute for _, attribute in step_references(self._workflow, name)]
        step_id = name.split(".")[1]
        if not attributes and step_id not in self._workflow.steps_by_id:
            hint = did_you_mean(step_id, self._workflow.steps_by_id)
            yield f"There is no step {quoted(step_id)}. {hint}".rstrip()
        elif not any(a in _ATTRIBUTES or a.startswith("json.") for a in attributes):
            yield f"A step has {', '.join(_ATTRIBUTES)} and json.<field>."
        elif all(a.count(".") > 1 for a in attributes):
            yield "json.<field> reads a top-level field. Use json_extract for a deeper one."
