"""The `workflow_call` step runs another workflow on its input."""

from collections.abc import Iterator

from workflows.language.actions import CallWorkflow
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.places import Finding
from workflows.language.problems import StepError, one_of, quoted
from workflows.language.step_type import StepType, Unsupported
from workflows.language.text import is_static

_LIFECYCLES = ("singleton", "transient", "scope")


def start(step: Step, parameters: Parameters, input: str) -> CallWorkflow:
    name = first(step.parameters, "workflow")
    if not name or not is_static(name):
        raise StepError("workflow_call needs the fixed name of a workflow")
    return CallWorkflow(name)


def _validate(step: Step) -> Iterator[Finding]:
    if not first(step.parameters, "workflow"):
        message = f"The workflow_call step {quoted(step.id)} names no workflow."
        yield Finding(step.place(), message, "Add workflow: <name> under parameters:.")
    lifecycle = first(step.parameters, "lifecycle")
    if lifecycle and lifecycle.lower() not in _LIFECYCLES:
        message = f"lifecycle cannot be {quoted(lifecycle)}."
        yield Finding(step.place("parameters.lifecycle"), message, one_of(lifecycle, _LIFECYCLES))


def _unsupported(step: Step) -> Iterator[Unsupported]:
    name = first(step.parameters, "workflow")
    if not name or not is_static(name):
        fix = "Name the workflow, and use a switch step to choose between several."
        place = step.place("parameters.workflow")
        yield Unsupported(place, "a workflow whose name is not fixed", fix)


TYPE = StepType(
    "workflow_call",
    aliases=("sub_workflow",),
    parameters=("workflow",),
    target_parameters=("workflow",),
    start=start,
    action=CallWorkflow,
    validate=_validate,
    unsupported=_unsupported,
)
