"""The `parallel` step runs several children on the same input, and joins their outputs."""

from collections.abc import Iterator

from workflows.language.actions import FanOut
from workflows.language.limits import FAN_OUT_WORKERS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, whole_number
from workflows.language.step_type import StepType, Unsupported, dry_run
from workflows.language.steps.fan_out import (
    CHILD_PARAMETERS,
    COPY_PARAMETERS,
    copies,
    worker_children,
)


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    number = whole_number(parameters, "parallel_count", "count", most=FAN_OUT_WORKERS) or 3
    return copies(parameters, input, number, FAN_OUT_WORKERS)


def _unsupported(step: Step) -> Iterator[Unsupported]:
    if first(step.parameters, "vote_step_type"):
        fix = "Remove it, and pick the winner in a step after this one."
        yield Unsupported(step.place("parameters.vote_step_type"), "vote_step_type", fix)


TYPE = StepType(
    "parallel",
    aliases=("parallel_fanout", "fan_out"),
    parameters=(*COPY_PARAMETERS, *CHILD_PARAMETERS, "parallel_count", "count", "vote_step_type"),
    start=start,
    action=FanOut,
    children=worker_children(label="sub"),
    unsupported=_unsupported,
    checks=(dry_run(start),),
)
