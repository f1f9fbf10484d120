"""The results of performing a step, in addition to the language's own actions."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from connected_services.models import Call
from workflows.language import json_text
from workflows.language.actions import CallWorkflow, Done, Failed, FanOut, ReadPages
from workflows.language.model import Step
from workflows.models import Run, StepRun

STEP_FAILED = "WORKFLOW_STEP_FAILED"


@dataclass(frozen=True)
class Failure(Failed):
    """A failed step, with its error code."""

    code: str = STEP_FAILED
    # True if a retry could repeat a write, or would meet the same denial or missing grant.
    is_final: bool = False

    @classmethod
    def of(cls, failed: Failed) -> "Failure":
        return failed if isinstance(failed, Failure) else cls(failed.error, failed.output)


def tool_failure(
    tool: str, code: str, message: str, output: str = "", *, is_final: bool = False
) -> Failure:
    output = output or json_text.write({"error": True, "error_code": code, "message": message})
    return Failure(f"tool '{tool}' execution failed: {code}: {message}", output, code, is_final)


@dataclass(frozen=True)
class Abort:
    """Ends the whole run, whatever `retry` and `on_error` say."""

    code: str
    error: str


@dataclass(frozen=True)
class Wait:
    """The step has not finished. `pause` names what it needs from outside, if anything."""

    pause: str = ""
    # Perform the step again after this long, even if nothing has happened.
    at_most: timedelta | None = None


@dataclass(frozen=True)
class TransientFailure:
    """A failure, such as an outage, that is retried a few times without counting as an attempt."""

    failure: Failure
    # Seconds that the server asked us to wait.
    retry_after: int = 0


Result = Done | Failed | FanOut | ReadPages | CallWorkflow | Abort | Wait | TransientFailure


@dataclass(frozen=True)
class UnderLock:
    """Work to do in the step's own transaction, such as adding a question or a file to the run."""

    apply: Callable[[Run, StepRun], Result]


@dataclass(frozen=True)
class Evaluated:
    """A pure step that has been evaluated in memory, and has no row yet."""

    step: Step
    result: Done | Failed
    passes_input_on: bool
    started_at: datetime
    ended_at: datetime


@dataclass(frozen=True)
class StepOutcome:
    """What performing a step gave, and the call that it made, if any."""

    result: Result | UnderLock
    call: Call | None = None
    # The steps that follow it in order, or else its first children.
    ahead: tuple[Evaluated, ...] = ()
