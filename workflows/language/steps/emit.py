"""The `emit` step records an event with a payload on the run, and passes its input on."""

from workflows.language.actions import RecordEvent
from workflows.language.model import Step
from workflows.language.parameters import Parameters, name_in
from workflows.language.step_type import StepType, dry_run


def start(step: Step, parameters: Parameters, input: str) -> RecordEvent:
    event_type = name_in(parameters, "event_type") or "custom"
    return RecordEvent(input, event_type, parameters.get("payload", input))


TYPE = StepType(
    "emit",
    aliases=("publish",),
    parameters=("event_type", "payload"),
    start=start,
    action=RecordEvent,
    checks=(dry_run(start),),
)
