"""A `nyxid_proxy` step: one call through the executor for each try, and what comes of it."""

from typing import Any

from django.db.models import QuerySet

from approvals.errors import NobodyToAsk
from connected_services import limits as call_limits
from connected_services.callers.caller import Caller
from connected_services.digests import arguments_digest
from connected_services.execution import executor, payloads
from connected_services.execution.executor import Submission
from connected_services.models.call import NOT_YET_SENT, Call, Effect, Status
from connected_services.proto.contracts_pb2 import Origin
from connected_services.refusals import Refusal
from connected_services.text import compact_json
from workflows.binding import proofs
from workflows.language.actions import CallTool, Done
from workflows.models import Run, StepRun
from workflows.models.runs import Pause
from workflows.runs import admissions, frames, values
from workflows.runs.results import Failure, Finding, Result, Setback, Wait

TOOL_SET = "workflow"
_ORIGIN = "workflow-step:"
_UNATTENDED_HINT = "The workflow's binder did not allow this write to run unattended."


def step_id_of(call: Call) -> int | None:
    return int(call.origin.removeprefix(_ORIGIN)) if call.origin.startswith(_ORIGIN) else None


def current_call(run: Run, row: StepRun) -> Call | None:
    """Found by its key, so a worker that died just after submitting cannot submit another."""
    keyed = Call.objects.exclude(idempotency_key="").order_by()
    mine = keyed.filter(owner=run.invoker, caller=run.caller, idempotency_key=key_of(run, row))
    return next((call for call in mine if call.origin == f"{_ORIGIN}{row.pk}"), None)


def unsent_calls(run: Run) -> QuerySet[Call]:
    """Also those that a worker has submitted and not yet noted on their step."""
    mine = Call.objects.filter(owner=run.invoker, caller=run.caller, status__in=NOT_YET_SENT)
    return mine.filter(idempotency_key__startswith=f"run:{run.pk}:").order_by("created_at")


def submit(run: Run, row: StepRun, tool: CallTool) -> Finding:
    try:
        # Before any credential is touched.
        verified = proofs.live_grant(run.binding, frames.call_site_of(run, row))
        request = admissions.build(verified.proof, tool.arguments)
    except Refusal as refusal:
        return Finding(_local_failure(refusal))
    credential = values.credential_of(run)
    if credential is None:
        return Finding(_await_resume(row))

    invoker = Caller(run.invoker, run.caller, credential)
    origin = Origin(
        id=f"{_ORIGIN}{row.pk}",
        label=f"Workflow “{run.workflow.name}”, step {row.label}",
        ask_because=_UNATTENDED_HINT if verified.pauses else "",
        group=f"{run.pk}:{row.fan_out_id}" if row.fan_out_id else "",
    )
    try:
        if invoker.credential is not credential:
            values.keep_credential(run, invoker.credential)
        submission = Submission(
            invoker,
            TOOL_SET,
            admissions.admit(invoker, verified, request, origin),
            arguments_digest(tool.tool, {"arguments": tool.arguments}),
            idempotency_key=key_of(run, row),
        )
        return follow(executor.submit(executor.draft(submission), submission).call)
    except NobodyToAsk as error:
        unasked = Refusal(error.default_code, str(error), error.next_action, status=403)
        return Finding(_local_failure(unasked))
    except Refusal as refusal:
        if refusal.status_code == 401 and not credential.is_key:
            return Finding(_await_resume(row))
        failure = _local_failure(refusal)
        return Finding(Setback(failure) if refusal.status_code >= 500 else failure)


def follow(call: Call) -> Finding:
    return Finding(_result_of(call), call)


def _result_of(call: Call) -> Result:
    if call.status == Status.APPROVAL_REQUIRED and not call.awaits_resume:
        return Wait(Pause.APPROVAL)
    if call.awaits_resume:
        return Wait(Pause.AUTHORIZATION)
    if not call.has_ended:
        return Wait()
    # On a 2xx the step gets the body, even one that reports an error.
    if (body := (payloads.result_of(call) or {}).get("body")) is not None:
        return Done(body)
    if call.status == Status.UNCERTAIN:
        return Wait(Pause.RECONCILIATION)
    if call.effect in (Effect.APPLIED, Effect.ACCEPTED) and not call.is_read:
        # It happened, but the answer was lost or unusable. Failing would invite a second write.
        return Done(
            _json(effect=call.effect, resource_id=call.resource_id or None, body_available=False)
        )
    failure = _call_failure(call)
    return Setback(failure) if call.status in (Status.INTERRUPTED, Status.SUCCESS) else failure


def _await_resume(row: StepRun) -> Result:
    if row.pause == Pause.AUTHORIZATION:
        message = "The invoker's credential expired, and the run was not resumed in time."
        return _failure("NYXID_UNAUTHORIZED", message, _json(error=True), is_final=True)
    return Wait(Pause.AUTHORIZATION, at_most=call_limits.PARKED_LIFETIME)


def _local_failure(refusal: Refusal) -> Failure:
    output = _json(error=True, error_code=refusal.code, message=refusal.message)
    is_final = refusal.status_code == 403 or refusal.code == proofs.ADMISSION_REQUIRED
    return _failure(refusal.code, refusal.message, output, is_final=is_final)


def _call_failure(call: Call) -> Failure:
    code = "approval_denied" if call.error_code == "APPROVAL_DENIED" else call.error_code
    if call.http_status:
        output = _json(error=code, message=call.error_message)
    else:
        output = _json(error=True, error_code=code, message=call.error_message)
    is_final = call.status in (Status.DENIED, Status.CANCELLED, Status.EXPIRED)
    return _failure(code, call.error_message, output, is_final=is_final)


def _failure(code: str, message: str, output: str, *, is_final: bool) -> Failure:
    error = f"tool 'nyxid_proxy' execution failed: {code}: {message}"
    return Failure(error, output, code, is_final)


def key_of(run: Run, row: StepRun) -> str:
    # A row is one step, or one item of it, at one visit.
    return f"run:{run.pk}:{row.pk}:{row.tries}"


def _json(**fields: Any) -> str:
    return compact_json(fields).decode()
