"""Parameters and checks that the waiting steps share."""

from collections.abc import Iterator, Mapping

from workflows.language import limits
from workflows.language.model import Step, Workflow
from workflows.language.parameters import Parameters, choice, first, integer, whole_number
from workflows.language.places import Finding
from workflows.language.step_type import Check

# In order of precedence, each with its unit in milliseconds.
TIMEOUTS = {"timeout": limits.SECOND, "timeout_seconds": limits.SECOND, "timeout_ms": 1}
QUESTION_PARAMETERS = ("prompt", "message", *TIMEOUTS, "on_reject", "on_timeout")
# Of `on_reject` and `on_timeout`.
OUTCOMES = ("fail", "skip", "continue", "branch")


def fails(parameters: Parameters, name: str) -> bool:
    return choice(parameters, name, OUTCOMES) == "fail"


def timeout_of(step: Step, times: Mapping[str, int], default: int) -> int:
    written = next(iter(times.values()), step.timeout_ms or default)
    return written or limits.SECOND


def durations(parameters: Parameters, units: Mapping[str, int]) -> dict[str, int]:
    """Return those of the parameters that are given, in milliseconds."""
    numbers = {
        name: whole_number(parameters, name, least=0, most=limits.LONGEST_WAIT // unit)
        for name, unit in units.items()
    }
    return {name: number * units[name] for name, number in numbers.items() if number is not None}


def check_timeout(workflow: Workflow, step: Step) -> Iterator[Finding]:
    place = step.place("timeout_ms")
    if (integer(place.source.strip("'\"")) or 0) > limits.MAX_TIMEOUT_MS:
        message = f"A step's own timeout_ms is at most {limits.MAX_TIMEOUT_MS}."
        yield Finding(place, message, "Use timeout_seconds to wait for longer.")


def only_for(type_name: str, *names: str) -> Check:
    """Make a check that warns of parameters which only that other step type reads."""

    def check(workflow: Workflow, step: Step) -> Iterator[Finding]:
        for name in names:
            if first(step.parameters, name):
                place = step.place(f"parameters.{name}")
                message = f"Only a {type_name} step reads {name}."
                yield Finding(place, message, "Use on_error here.", is_error=False)

    return check
