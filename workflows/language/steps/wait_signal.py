"""The `wait_signal` step waits for a named signal, and outputs its payload."""

from dataclasses import dataclass

from workflows.language import limits
from workflows.language.actions import Ask, Failed
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, name_in
from workflows.language.problems import quoted
from workflows.language.step_type import StepType, dry_run
from workflows.language.steps.waiting import (
    QUESTION_PARAMETERS,
    TIMEOUTS,
    check_timeout,
    durations,
    only_for,
    timeout_of,
)


@dataclass(frozen=True)
class AwaitSignal(Ask):
    name: str

    def unanswered(self) -> Failed:
        return Failed(f"signal {quoted(self.name)} timed out after {self.milliseconds}ms")


def start(step: Step, parameters: Parameters, input: str) -> AwaitSignal:
    # Unlike in the other waiting steps, timeout_ms wins over timeout, and zero means no timeout.
    times = {name: ms for name, ms in reversed(durations(parameters, TIMEOUTS).items()) if ms > 0}
    return AwaitSignal(
        input,
        timeout_of(step, times, limits.LONGEST_WAIT),
        first(parameters, "prompt", "message"),
        name=signal_name(name_in(parameters, "signal_name", "signal")),
    )


def signal_name(written: str) -> str:
    return written.strip().lower() or "default"


TYPE = StepType(
    "wait_signal",
    aliases=("wait",),
    parameters=(*QUESTION_PARAMETERS, "signal_name", "signal"),
    target_parameters=("signal_name", "signal"),
    start=start,
    action=AwaitSignal,
    checks=(
        dry_run(start),
        check_timeout,
        only_for("human_approval", "on_reject", "timeout_default_decision"),
        only_for("human_input", "on_timeout"),
    ),
)
