"""What looking at a step can give, beyond what the language itself gives."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from connected_services.models import Call
from workflows.language import json_text
from workflows.language.actions import CallWorkflow, Done, Failed, FanOut
from workflows.models import Run, StepRun

STEP_FAILED = "WORKFLOW_STEP_FAILED"


@dataclass(frozen=True)
class Failure(Failed):
    code: str = STEP_FAILED
    # Trying again could repeat a write, or would only ask the same person or miss the same grant.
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
    pause: str = ""
    # Look again after this long, even if nothing has happened.
    at_most: timedelta | None = None


@dataclass(frozen=True)
class Setback:
    """Nothing was changed and the step is not at fault, so it starts again. Else, `failure`."""

    failure: Failure


Result = Done | Failed | FanOut | CallWorkflow | Abort | Wait | Setback


@dataclass(frozen=True)
class UnderLock:
    """Adds something to the run, such as a question or a file, in the step's own transaction."""

    settle: Callable[[Run, StepRun], Result]


@dataclass(frozen=True)
class Finding:
    result: Result | UnderLock
    call: Call | None = None
