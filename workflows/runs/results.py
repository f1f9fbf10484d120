"""What looking at a step can give, beyond what the language itself gives."""

from dataclasses import dataclass
from datetime import timedelta

from connected_services.models import Call
from workflows.language.actions import CallWorkflow, Done, Failed, FanOut

STEP_FAILED = "WORKFLOW_STEP_FAILED"


@dataclass(frozen=True)
class Failure(Failed):
    code: str = STEP_FAILED
    # Trying again would only ask the same person, or miss the same grant, again.
    is_final: bool = False

    @classmethod
    def of(cls, failed: Failed) -> "Failure":
        return failed if isinstance(failed, Failure) else cls(failed.error, failed.output)


@dataclass(frozen=True)
class Abort:
    """Ends the whole run, whatever `retry` and `on_error` say."""

    code: str
    error: str


@dataclass(frozen=True)
class Wait:
    pause: str = ""
    # Look again after this long, even if nothing has happened.
    at_most: timedelta | None = None


@dataclass(frozen=True)
class Setback:
    """Nothing was changed and the step is not at fault, so it starts again. Else, `failure`."""

    failure: Failure


Result = Done | Failed | FanOut | CallWorkflow | Abort | Wait | Setback


@dataclass(frozen=True)
class Finding:
    result: Result
    call: Call | None = None
