"""Starting a step. Each type is a module whose `start` takes the expanded parameters."""

from collections.abc import Callable
from dataclasses import replace

from workflows.language.actions import Action, Done, Failed, FanOut
from workflows.language.children import child_label, child_step
from workflows.language.expressions import Expander
from workflows.language.filling import ARGUMENTS, fill, is_arguments
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.primitives import CHILD_PREFIX, FAN_OUTS, is_static
from workflows.language.problems import StepError, quoted
from workflows.language.steps import (
    assign,
    cache,
    conditional,
    foreach,
    guard,
    llm_call,
    loop,
    map_reduce,
    parallel,
    race,
    switch,
    tool_call,
    transform,
    waits,
    workflow_call,
)
from workflows.language.steps.fan_out import gather
from workflows.language.text import bounded, well_formed
from workflows.language.variables import ANSWER_LOST, Variables, is_lost_answer

__all__ = ["INSTANT", "STARTERS", "child_label", "child_step", "expandable", "gather", "start"]

STARTERS: dict[str, Callable[[Step, Parameters, str], Action]] = {
    "assign": assign.start,
    "cache": cache.start,
    "conditional": conditional.start,
    "foreach": foreach.start,
    "guard": guard.start,
    "llm_call": llm_call.start,
    "map_reduce": map_reduce.start,
    "parallel": parallel.start,
    "race": race.start,
    "switch": switch.start,
    "tool_call": tool_call.start,
    "transform": transform.start,
    "while": loop.start,
    "workflow_call": workflow_call.start,
    **waits.STARTERS,
}
# These wait for nothing: starting one finishes it.
INSTANT = ("assign", "checkpoint", "conditional", "emit", "guard", "switch", "transform")


def start(step: Step, input: str, variables: Variables) -> Action:
    try:
        if step.type not in STARTERS:
            raise StepError(f"the step type {quoted(step.type)} is not supported")
        input = bounded(input, "the input")
        if is_lost_answer(input) and _reads_its_input(step):
            raise StepError(f"the step has no input: {ANSWER_LOST}")
        return _checked(STARTERS[step.type](step, _expanded(step, variables), input), variables)
    except StepError as error:
        return Failed(well_formed(str(error)))


def expandable(step: Step) -> dict[str, str]:
    """The parameters whose ${...} are expanded when the step starts."""
    return {name: text for name, text in step.parameters.items() if not _is_deferred(step, name)}


def _reads_its_input(step: Step) -> bool:
    """Other than through an expression, and other than to pass it on."""
    deciding = {"switch": ("on",), "tool_call": ARGUMENTS}
    if step.type == "conditional":
        return is_static(first(step.parameters, "condition"))
    if step.type in deciding:
        return not first(step.parameters, *deciding[step.type])
    return step.type in ("guard", "llm_call", "transform")


def _is_deferred(step: Step, name: str) -> bool:
    if step.is_child:
        return False
    if step.type in FAN_OUTS and name.lower().startswith(CHILD_PREFIX):
        return True
    return (step.type, name) in (("transform", "template"), ("while", "condition"))


def _expanded(step: Step, variables: Variables) -> Parameters:
    expander = Expander(variables)
    return dict(step.parameters) | {
        name: well_formed(
            fill(step, name, expander)
            if is_arguments(step, name)
            else expander.expand(text, f"the parameter {quoted(name)}")
        )
        for name, text in expandable(step).items()
    }


def _checked(action: Action, variables: Variables) -> Action:
    match action:
        case Done(jump=jump) if jump and not variables.can_jump_to(jump):
            raise StepError(f"the branch leads to {quoted(jump)}, which is not a step")
        case Done():
            return replace(action, output=bounded(action.output, "the output"))
        case FanOut():
            return replace(action, items=[well_formed(item) for item in action.items])
    return action
