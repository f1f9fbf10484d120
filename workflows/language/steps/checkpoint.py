"""The `checkpoint` step records a named event on the run, and passes its input on."""

from workflows.language.actions import RecordEvent
from workflows.language.model import Step
from workflows.language.parameters import Parameters, name_in
from workflows.language.step_type import StepType, dry_run


def start(step: Step, parameters: Parameters, input: str) -> RecordEvent:
    return RecordEvent(input, name_in(parameters, "name") or step.id)


TYPE = StepType(
    "checkpoint", parameters=("name",), start=start, action=RecordEvent, checks=(dry_run(start),)
)
