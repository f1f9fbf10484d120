"""Starts a step: expands its parameters, calls its type's `start` and checks the action."""

from dataclasses import replace

from workflows.language import queries
from workflows.language.actions import Action, Done, Failed, FanOut
from workflows.language.expressions import Expander
from workflows.language.filling import fill
from workflows.language.model import CHILD_PREFIX, Step
from workflows.language.parameters import Parameters
from workflows.language.problems import StepError, quoted
from workflows.language.steps import type_of
from workflows.language.text import bounded, well_formed
from workflows.language.variables import ANSWER_LOST, Variables, is_lost_answer


def start(step: Step, input: str, variables: Variables) -> Action:
    step_type = type_of(step.type)
    try:
        if step_type.start is None:
            raise StepError(f"the step type {quoted(step.type)} is not supported")
        input = bounded(input, "the input")
        if is_lost_answer(input) and step_type.reads_input(step):
            raise StepError(f"the step has no input: {ANSWER_LOST}")
        return _checked(step_type.start(step, _expanded(step, variables), input), variables)
    except StepError as error:
        return Failed(well_formed(str(error)))


def expandable(step: Step) -> dict[str, str]:
    """Return the parameters whose ${...} are expanded when the step starts."""
    return {name: text for name, text in step.parameters.items() if not _is_deferred(step, name)}


def _is_deferred(step: Step, name: str) -> bool:
    if step.is_child:
        return False
    step_type = type_of(step.type)
    is_for_children = bool(step_type.children) and name.lower().startswith(CHILD_PREFIX)
    return is_for_children or name in step_type.deferred_parameters


def _expanded(step: Step, variables: Variables) -> Parameters:
    expander = Expander(variables)
    return dict(step.parameters) | {
        name: well_formed(_filled(step, name, expander)) for name in expandable(step)
    }


def _filled(step: Step, name: str, expander: Expander) -> str:
    step_type = type_of(step.type)
    if name in step_type.json_parameters:
        return fill(step, name, expander)
    if name in step_type.jmespath_parameters(step):
        return queries.fill(step.parameters[name], expander)
    return expander.expand(step.parameters[name], f"the parameter {quoted(name)}")


def _checked(action: Action, variables: Variables) -> Action:
    match action:
        case Done(jump=jump) if jump and not variables.can_jump_to(jump):
            raise StepError(f"the branch leads to {quoted(jump)}, which is not a step")
        case Done():
            return replace(action, output=bounded(action.output, "the output"))
        case FanOut():
            return replace(action, items=[well_formed(item) for item in action.items])
    return action
