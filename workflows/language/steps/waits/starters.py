"""From a waiting step's parameters to its action."""

from collections.abc import Callable, Mapping

from workflows.language import limits
from workflows.language.actions import Action, Delay, Mark
from workflows.language.limits import NAME_CHARS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, choice, first, whole_number
from workflows.language.problems import StepError
from workflows.language.steps.waits.asking import AskApproval, AskInput, AwaitSignal
from workflows.language.text import is_name

# Parameters that give a length of time, in order of precedence, and the unit of each.
DURATIONS = {"duration_ms": 1, "duration": 1, "delay_ms": 1}
TIMEOUTS = {"timeout": limits.SECOND, "timeout_seconds": limits.SECOND, "timeout_ms": 1}
APPROVING = ("approve", "approved")
DECISIONS = ("reject", "rejected", *APPROVING)


def delay(step: Step, parameters: Parameters, input: str) -> Delay:
    return Delay(input, next(iter(_times(parameters, DURATIONS).values()), limits.DEFAULT_DELAY))


def checkpoint(step: Step, parameters: Parameters, input: str) -> Mark:
    return Mark(input, _name(parameters, "name") or step.id)


def emit(step: Step, parameters: Parameters, input: str) -> Mark:
    event_type = _name(parameters, "event_type") or "custom"
    return Mark(input, event_type, parameters.get("payload", input))


def human_approval(step: Step, parameters: Parameters, input: str) -> AskApproval:
    return AskApproval(
        input,
        _timeout(step, _times(parameters, TIMEOUTS), limits.DEFAULT_APPROVAL_WAIT),
        first(parameters, "prompt", "message") or "Approve this step?",
        rejection_fails=fails(parameters, "on_reject"),
        silence_approves=choice(parameters, "timeout_default_decision", DECISIONS) in APPROVING,
    )


def human_input(step: Step, parameters: Parameters, input: str) -> AskInput:
    return AskInput(
        input,
        _timeout(step, _times(parameters, TIMEOUTS), limits.DEFAULT_INPUT_WAIT),
        first(parameters, "prompt", "message") or "Please provide input:",
        variable=_name(parameters, "variable") or "user_input",
        silence_fails=fails(parameters, "on_timeout"),
    )


def wait_signal(step: Step, parameters: Parameters, input: str) -> AwaitSignal:
    # Here the order of precedence is the other way round, and zero means no timeout.
    times = {name: ms for name, ms in reversed(_times(parameters, TIMEOUTS).items()) if ms > 0}
    return AwaitSignal(
        input,
        _timeout(step, times, limits.LONGEST_WAIT),
        first(parameters, "prompt", "message"),
        name=signal_name(_name(parameters, "signal_name", "signal")),
    )


def signal_name(written: str) -> str:
    return written.strip().lower() or "default"


def fails(parameters: Parameters, name: str) -> bool:
    return choice(parameters, name, ("fail", "skip", "continue", "branch")) == "fail"


def _timeout(step: Step, times: Mapping[str, int], default: int) -> int:
    written = next(iter(times.values()), step.timeout_ms or default)
    return written or limits.SECOND


def _times(parameters: Parameters, units: Mapping[str, int]) -> dict[str, int]:
    """Those that are given, in milliseconds."""
    numbers = {
        name: whole_number(parameters, name, least=0, most=limits.LONGEST_WAIT // unit)
        for name, unit in units.items()
    }
    return {name: number * units[name] for name, number in numbers.items() if number is not None}


def _name(parameters: Parameters, *names: str) -> str:
    name = first(parameters, *names)
    if name and not is_name(name):
        raise StepError(f"{names[0]} must be at most {NAME_CHARS} printable characters")
    return name


STARTERS: dict[str, Callable[[Step, Parameters, str], Action]] = {
    "checkpoint": checkpoint,
    "delay": delay,
    "emit": emit,
    "human_approval": human_approval,
    "human_input": human_input,
    "wait_signal": wait_signal,
}
