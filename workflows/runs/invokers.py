"""Makes a step wait while its invoker is paused, rate-limited or without a credential."""

from datetime import timedelta

from connected_services import limits as call_limits
from connected_services.callers.caller import Caller
from connected_services.callers.standing import AgentPaused
from connected_services.nyxid import throttling
from foundation.refusals import Refusal
from workflows.models import Run, StepRun, values
from workflows.models.runs import Pause, RunMode
from workflows.runs.results import Failure, Result, Wait


def await_resume(run: Run, row: StepRun) -> Result:
    """Park the step, or fail it if it is unattended or has already been parked for too long."""
    if run.mode == RunMode.DURABLE:
        message = "The key of its schedule or trigger has expired."
    elif row.pause == Pause.AUTHORIZATION:
        message = "The invoker's credential expired, and the run was not resumed in time."
    else:
        return Wait(Pause.AUTHORIZATION, at_most=call_limits.PARKED_LIFETIME)
    return Failure(f"NYXID_UNAUTHORIZED: {message}", '{"error":true}', "NYXID_UNAUTHORIZED", True)


def wait_out(run: Run, row: StepRun, refusal: Refusal) -> Result | None:
    """Return a wait if the refusal is one that the invoker or its owner can lift."""
    if isinstance(refusal, AgentPaused):
        return Wait(Pause.AGENT, at_most=call_limits.PAUSE_POLL)
    return await_resume(run, row) if values.credential(run).should_park(refusal) else None


def back_off(invoker: Caller) -> Wait | None:
    """Return a wait if many of the invoker's requests are already waiting on the rate limit."""
    seconds = throttling.seconds_to_defer(invoker.credential.headers)
    return Wait(at_most=timedelta(seconds=seconds)) if seconds else None
