"""What shows before a run: steps that could only fail, and things that authors rarely mean."""

import re
from collections import defaultdict
from collections.abc import Iterator

from workflows.language import json_text, limits
from workflows.language.arguments import place_of_arguments, read_arguments, written_arguments
from workflows.language.children import steps_that_run
from workflows.language.expression_mistakes import ExpressionChecker
from workflows.language.model import BRANCH_PREFIX, Step, Workflow
from workflows.language.parameter_mistakes import unused_in_step, unused_in_workflow
from workflows.language.parameters import first
from workflows.language.places import Finding
from workflows.language.primitives import NYXID_PROXY, is_static
from workflows.language.problems import ParameterError, StepError, did_you_mean, quoted
from workflows.language.role_mistakes import role_mistakes
from workflows.language.selectors import AuthoredSelector
from workflows.language.steps import STARTERS, conditional, expandable, guard, waits
from workflows.language.template import TemplateError, compile_template
from workflows.language.template.functions import check_call
from workflows.language.template.syntax import offset_of
from workflows.language.transforms import operation_for, operation_name

# Starting one of these on a blank input tries its parameters and nothing else.
_STARTS_ON_ANY_INPUT = (
    *("assign", "cache", "foreach", "map_reduce", "parallel", "race", "switch", "while"),
    *waits.STARTERS,
)
_LOOKS_COMPUTED = re.compile(
    r"(steps|variables)\.\S+.*|\w+ *([<>]|[=!]=).*|(?i:if|not|and|or|eq|lte?|gte?|isblank)\(.*\)",
    re.DOTALL,
)


class Checker:
    """Checks any number of workflows within one allowance. A run still fails on what it skips."""

    def __init__(self) -> None:
        self._checked = 0

    def findings(self, workflow: Workflow) -> Iterator[Finding]:
        expressions = ExpressionChecker(workflow)
        yield from unused_in_workflow(workflow)
        for step in steps_that_run(workflow):
            if self._checked > limits.CHECKED_CHARS:
                message = "The workflow is too long to look for mistakes from here on."
                yield Finding(step.place(), message, is_fault=False)
                break
            self._checked += sum(map(len, step.parameters.values()))
            yield from _of_its_type(workflow, step)
            yield from unused_in_step(step)
            yield from role_mistakes(workflow, step)
            yield from expressions.findings(step)
        yield from _unreachable(workflow)


def _of_its_type(workflow: Workflow, step: Step) -> Iterator[Finding]:
    try:
        if step.type in _STARTS_ON_ANY_INPUT:
            fixed = {name: text for name, text in step.parameters.items() if is_static(text)}
            STARTERS[step.type](step, fixed, "")
        match step.type:
            case "conditional":
                conditional.written_condition(step)
                yield from _bare_expression(step, "condition")
            case "transform":
                yield from _transform(step)
            case "switch":
                yield from _bare_expression(step, "on")
                yield from _switch(workflow, step)
            case "guard":
                yield from _guard(step)
            case "tool_call":
                yield from _tool_call(step)
            case "foreach" | "map_reduce":
                yield from _fixed_items(workflow, step)
    except StepError as error:
        name = error.name if isinstance(error, ParameterError) else ""
        yield Finding.of_error(step.place(f"parameters.{name}"), error)
    yield from waits.mistakes(step)


def _unreachable(workflow: Workflow) -> Iterator[Finding]:
    if not all(is_static(step.jump_target) for step in workflow.steps):
        return
    targets = defaultdict(list)
    for edge in workflow.edges():
        targets[edge.source].append(edge.target)
    reached, frontier = set(), [workflow.first.id]
    while frontier:
        reached.add(source := frontier.pop())
        frontier += targets.pop(source, [])
    for step in workflow.steps:
        if step.id not in reached:
            fix = "Lead a next or a branch to it, or remove it."
            yield Finding(step.place(), f"No path reaches step {quoted(step.id)}.", fix, False)


def _transform(step: Step) -> Iterator[Finding]:
    name = operation_name(step.parameters)
    if is_static(name):
        operation_for(step.parameters)
    if name == "template":
        yield from _template(step)
    elif name == "identity" and "template" in step.parameters:
        place = step.place("parameters.template")
        yield Finding(place, "This template would not be used.", "Add op: template.")


def _template(step: Step) -> Iterator[Finding]:
    source, place = step.parameters.get("template", ""), step.place("parameters.template")
    if "template" in expandable(step) and not is_static(source):
        return
    try:
        program = compile_template(source)
    except TemplateError as error:
        yield Finding(
            place.within(source, error.offset), f"The template is invalid: {error.reason}."
        )
        return
    for call in program.find_data("call"):
        try:
            check_call(str(call.children[0]), len(call.children) - 1)
        except StepError as error:
            yield Finding.of_error(place.within(source, offset_of(call)), error)


def _bare_expression(step: Step, name: str) -> Iterator[Finding]:
    if _LOOKS_COMPUTED.fullmatch(text := first(step.parameters, name)) and is_static(text):
        message = f"{quoted(text)} would be taken as fixed text."
        fix = "Write an expression inside ${...}, with functions such as gt() for operators."
        yield Finding(step.place(f"parameters.{name}"), message, fix)


def _switch(workflow: Workflow, step: Step) -> Iterator[Finding]:
    for key, target in step.parameter_branches.items():
        place = step.place(f"parameters.{BRANCH_PREFIX}{key}")
        if key not in step.branches and target not in workflow.steps_by_id and not step.is_child:
            message = f"The branch {quoted(key)} leads to {quoted(target)}, which is not a step."
            yield Finding(place, message, did_you_mean(target, workflow.steps_by_id))
        elif step.branches.get(key, target) != target:
            message = f"The branch {quoted(key)} does not lead to {quoted(target)}."
            yield Finding(place, message, "branches: wins. Give the key one step.", False)


def _guard(step: Step) -> Iterator[Finding]:
    if all(map(is_static, step.parameters.values())) and (
        reason := guard.misconfiguration(step.parameters)
    ):
        yield Finding(step.place("parameters.check"), f"This check cannot be made: {reason}.")


def _fixed_items(workflow: Workflow, step: Step) -> Iterator[Finding]:
    items = first(step.parameters, "items")
    if items and is_static(items) and step is not workflow.first:
        message = "These items are used only if the step's input is blank."
        fix = "To always use them, put an assign step with them as its value before this one."
        yield Finding(step.place("parameters.items"), message, fix, is_fault=False)


def _tool_call(step: Step) -> Iterator[Finding]:
    selector, text = step.selector, written_arguments(step)
    if step.tool != NYXID_PROXY or not isinstance(selector, AuthoredSelector) or text is None:
        return
    try:
        arguments = read_arguments(text)
    except json_text.InvalidJson:
        return
    place = place_of_arguments(step)
    for key, declared in (("path_params", selector.slots), ("query", selector.query_parameters)):
        given = arguments.get(key, {})
        if not isinstance(given, dict) or not all(map(is_static, given)):
            continue
        for name, value in given.items():
            if name not in declared:
                message = f"The selector does not declare {quoted(name)}, given in {key}."
                yield Finding(place, message, did_you_mean(name, declared), is_fault=False)
            elif isinstance(value, dict | list):
                message = f"{quoted(name)} in {key} must be a string, a number or a boolean."
                yield Finding(place, message, is_fault=False)
        for name in declared if key == "path_params" else ():
            if name not in given:
                message = f"The slot {quoted(name)} has no value."
                yield Finding(place, message, "Add it to path_params.", is_fault=False)
