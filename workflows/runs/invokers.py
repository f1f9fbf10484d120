"""Acting as a run's invoker: their credential, and their turn under NyxID's rate limit."""

from datetime import timedelta

from connected_services import limits as call_limits
from connected_services.callers.caller import Caller
from connected_services.nyxid import throttling
from foundation.refusals import Refusal
from workflows.models import Run, StepRun, values
from workflows.models.runs import Pause, RunMode
from workflows.runs.results import Failure, Result, Wait


def invoker_of(run: Run) -> Caller | None:
    """None if the credential has run out. A delegation token is renewed, or raises a Refusal."""
    if (credential := values.credential_of(run)) is None:
        return None
    invoker = Caller(run.invoker, run.caller, credential)
    if invoker.credential is not credential:
        values.keep_credential(run, invoker.credential)
    return invoker


def needs_renewal(run: Run, refusal: Refusal) -> bool:
    """A token can be replaced by a fresh one. A key that NyxID refuses cannot."""
    return refusal.status_code == 401 and not run.caller.startswith("key:")


def await_resume(run: Run, row: StepRun) -> Result:
    if run.mode == RunMode.DURABLE:
        message = "The schedule's key has expired."
    elif row.pause == Pause.AUTHORIZATION:
        message = "The invoker's credential expired, and the run was not resumed in time."
    else:
        return Wait(Pause.AUTHORIZATION, at_most=call_limits.PARKED_LIFETIME)
    return Failure(f"NYXID_UNAUTHORIZED: {message}", '{"error":true}', "NYXID_UNAUTHORIZED", True)


def stay_away(invoker: Caller) -> Wait | None:
    """While many of the invoker's requests are waiting out NyxID's rate limit already."""
    seconds = throttling.time_to_stay_away(invoker.credential.headers)
    return Wait(at_most=timedelta(seconds=seconds)) if seconds else None
