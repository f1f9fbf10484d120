"""The `race` step runs several children on the same input, and takes the first success."""

from workflows.language.actions import Decision, FanOut
from workflows.language.limits import RACERS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, whole_number
from workflows.language.step_type import FanOutState, StepType, dry_run
from workflows.language.steps.fan_out import (
    CHILD_PARAMETERS,
    COPY_PARAMETERS,
    copies,
    worker_children,
)


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    number = whole_number(parameters, "count", "race_count", most=RACERS) or 2
    return copies(parameters, input, number, RACERS)


def _after_child(state: FanOutState) -> Decision | None:
    # Instant children finish in an arbitrary order, so wait for all: the first listed wins.
    return _winner(state) if state.child_succeeded and not state.child_is_instant else None


def _winner(state: FanOutState) -> Decision:
    return next(iter(state.successes(limit=1)), None) or state.joined()


TYPE = StepType(
    "race",
    aliases=("select",),
    parameters=(*COPY_PARAMETERS, *CHILD_PARAMETERS, "count", "race_count"),
    start=start,
    action=FanOut,
    children=worker_children(
        label="race",
        has_results=False,
        fix_for_writes="Race only reads and model calls, and write in a step after the race.",
        after_child=_after_child,
        after_all=_winner,
    ),
    checks=(dry_run(start),),
)
