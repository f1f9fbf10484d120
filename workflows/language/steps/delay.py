"""The `delay` step waits for a fixed time, and passes its input on."""

from workflows.language import limits
from workflows.language.actions import Delay
from workflows.language.model import Step
from workflows.language.parameters import Parameters
from workflows.language.step_type import StepType, dry_run
from workflows.language.steps.waiting import durations

# In order of precedence, each with its unit in milliseconds.
DURATIONS = {"duration_ms": 1, "duration": 1, "delay_ms": 1}


def start(step: Step, parameters: Parameters, input: str) -> Delay:
    return Delay(input, next(iter(durations(parameters, DURATIONS).values()), limits.DEFAULT_DELAY))


TYPE = StepType(
    "delay",
    aliases=("sleep",),
    parameters=tuple(DURATIONS),
    start=start,
    action=Delay,
    checks=(dry_run(start),),
)
