"""Things that the language accepts, and that authors rarely mean."""

from collections import defaultdict
from collections.abc import Iterator

from workflows.language import json_text, limits
from workflows.language.arguments import place_of_arguments, read_arguments, written_arguments
from workflows.language.children import steps_that_run
from workflows.language.expression_mistakes import ExpressionChecker
from workflows.language.model import Step, Workflow
from workflows.language.parameter_mistakes import parameter_mistakes
from workflows.language.places import Place
from workflows.language.primitives import NYXID_PROXY, is_static
from workflows.language.problems import LIKELY_MISTAKE, Problem, StepError, did_you_mean, quoted
from workflows.language.role_mistakes import role_mistakes
from workflows.language.selectors import AuthoredSelector
from workflows.language.steps import expandable, guard, switch, waits
from workflows.language.template import TemplateError, compile_template
from workflows.language.template.functions import check_call
from workflows.language.template.syntax import offset_of
from workflows.language.transforms import OPERATIONS, operation_name

Mistake = tuple[Place, str, str]


def likely_mistakes(workflow: Workflow) -> Iterator[Problem]:
    for place, message, fix in _mistakes(workflow):
        yield place.problem(LIKELY_MISTAKE, message, fix)


def _mistakes(workflow: Workflow) -> Iterator[Mistake]:
    expressions = ExpressionChecker(workflow)
    checked = 0
    for step in steps_that_run(workflow):
        if checked > limits.CHECKED_CHARS:
            yield step.place(), "The workflow is too long to look for mistakes from here on.", ""
            break
        checked += sum(map(len, step.parameters.values()))
        if check := _CHECK_OF_TYPE.get(step.type):
            yield from check(step)
        if step.children:
            fix = "Move them into the main list of steps."
            yield step.place("children"), f"The children of step {quoted(step.id)} never run.", fix
        yield from parameter_mistakes(step)
        yield from role_mistakes(workflow, step)
        yield from expressions.mistakes(step)
    yield from _unreachable(workflow)


def _unreachable(workflow: Workflow) -> Iterator[Mistake]:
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
            yield step.place(), f"No path reaches step {quoted(step.id)}.", fix


def _transform(step: Step) -> Iterator[Mistake]:
    name = operation_name(step.parameters)
    if name == "template":
        yield from _template(step)
    elif name not in OPERATIONS and is_static(name):
        message = f"The op {quoted(name)} is unknown, so the step passes its input on."
        yield step.place("parameters.op"), message, did_you_mean(name, OPERATIONS)
    elif name == "identity" and "template" in step.parameters:
        yield step.place("parameters.template"), "This template is not used.", "Add op: template."


def _template(step: Step) -> Iterator[Mistake]:
    source, place = step.parameters.get("template", ""), step.place("parameters.template")
    if "template" in expandable(step) and not is_static(source):
        return
    try:
        program = compile_template(source)
    except TemplateError as error:
        yield place.within(source, error.offset), f"The template is invalid: {error.reason}.", ""
        return
    for call in program.find_data("call"):
        try:
            check_call(str(call.children[0]), len(call.children) - 1)
        except StepError as error:
            message = f"This call will fail: {error}"
            yield place.within(source, offset_of(call)), message, ""


def _switch(step: Step) -> Iterator[Mistake]:
    for key, target in switch.parameter_branches(step).items():
        if step.branches.get(key) != target.strip():
            message = f"The branch {quoted(key)} does not lead to {quoted(target)}."
            fix = "Only branches: routes a run. Give the key the same step there."
            yield step.place(f"parameters.{switch.BRANCH_PREFIX}{key}"), message, fix


def _guard(step: Step) -> Iterator[Mistake]:
    if all(map(is_static, step.parameters.values())) and (
        reason := guard.misconfiguration(step.parameters)
    ):
        yield step.place("parameters.check"), f"This check never passes: {reason}.", ""


def _tool_call(step: Step) -> Iterator[Mistake]:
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
                yield place, message, did_you_mean(name, declared)
            elif not isinstance(value, str):
                yield place, f"{quoted(name)} in {key} must be a string.", "Put it in quotes."
        for name in declared if key == "path_params" else ():
            if name not in given:
                yield place, f"The slot {quoted(name)} has no value.", "Add it to path_params."


_CHECK_OF_TYPE = {
    "transform": _transform,
    "switch": _switch,
    "guard": _guard,
    "tool_call": _tool_call,
    **dict.fromkeys(waits.STARTERS, waits.mistakes),
}
