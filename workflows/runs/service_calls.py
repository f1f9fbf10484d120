"""Performs a step that calls a service. Each try submits one call to the executor."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from approvals.errors import NobodyToAsk
from connected_services.digests import arguments_digest
from connected_services.execution import executor, payloads, receipts, repeats
from connected_services.execution.executor import Submission
from connected_services.metrics import count_missing_proof
from connected_services.models.call import NOT_YET_SENT, UNDER_WAY, Call, Status
from connected_services.proto.contracts_pb2 import READ_ONLY, Origin
from foundation.refusals import Forbidden, Refusal, Unavailable
from foundation.text import compact_json
from workflows.binding import proofs, status
from workflows.binding.proofs import Verified, is_published
from workflows.binding.readiness import LiveFacts
from workflows.drift import checks, findings
from workflows.language import paging
from workflows.language.actions import CallTool, Done
from workflows.language.steps.tool_call import CODE_EXECUTE
from workflows.models import Run, StepRun, values
from workflows.models.runs import Pause, RunMode
from workflows.runs import admissions, code, frames, invokers, rehearsals, replays
from workflows.runs.files import downloads
from workflows.runs.results import (
    Failure,
    Result,
    StepOutcome,
    TransientFailure,
    UnderLock,
    Wait,
    tool_failure,
)

TOOL_SET = "workflow"
_ORIGIN = "workflow-step:"
_UNATTENDED_HINT = "The workflow's binder did not allow this write to run unattended."
_RESTORED_HINT = "The gateway was restored from a backup, and this grant may have been revoked."
_REPEAT_HINT = "The gateway's SECRET_KEY was changed since an identical run under the same key."


def step_id_of(call: Call) -> int | None:
    return int(call.origin.removeprefix(_ORIGIN)) if call.origin.startswith(_ORIGIN) else None


def current_call(run: Run, row: StepRun) -> Call | None:
    """Find this try's call by its idempotency key, even if its worker died after submitting."""
    mine = repeats.keyed_calls(run.invoker, run.caller, idempotency_key_of(row))
    own = next((call for call in mine if call.origin == f"{_ORIGIN}{row.pk}"), None)
    if own or not row.earlier_calls:
        return own
    # A write of a run that this one continues is the step's result, however late it was applied.
    earlier = Call.objects.filter(pk__in=row.earlier_calls)
    return next((call for call in earlier if call.has_written), None)


def unsent_calls(run: Run) -> QuerySet[Call]:
    """Return the run's unsent calls, including those not yet recorded on their step."""
    unsent = Call.objects.filter(UNDER_WAY, status__in=NOT_YET_SENT)
    mine = unsent.filter(owner=run.invoker, caller=run.caller)
    return mine.filter(idempotency_key__startswith=f"run:{run.pk}:").order_by("created_at")


def submit(run: Run, row: StepRun, tool: CallTool) -> StepOutcome:
    try:
        # Check the grant before any credential is loaded.
        verified = proofs.live_grant(run.binding, frames.call_site_of(run, row))
    except Refusal as refusal:
        count_missing_proof()
        return StepOutcome(_local_failure(tool.tool, refusal))
    try:
        lookups = admissions.lookups_for(run, row, verified.proof)
        request, view = admissions.build(verified.proof, tool.arguments, lookups)
    except Refusal as refusal:
        return StepOutcome(_local_failure(tool.tool, refusal))
    view.runs_a_program = tool.tool == CODE_EXECUTE
    origin = Origin(
        id=f"{_ORIGIN}{row.pk}",
        label=f"Workflow “{run.workflow.name}”, step {row.label}",
        ask_because=_reason_to_ask(run, verified),
        group=f"{run.pk}:{row.fan_out_id}" if row.fan_out_id else "",
    )
    try:
        if (invoker := values.credential(run).caller()) is None:
            return StepOutcome(invokers.await_resume(run, row))
        # Admitting a published operation reads NyxID.
        if is_published(verified.proof) and (wait := invokers.back_off(invoker)):
            return StepOutcome(wait)
        submission = Submission(
            invoker,
            TOOL_SET,
            admissions.admit(invoker, verified, request, view, origin),
            arguments_digest(tool.tool, {"arguments": tool.arguments}),
            idempotency_key=idempotency_key_of(row),
            retry_of=tuple(row.earlier_calls or ()),
        )
        call = executor.draft(submission)
        if row.is_page and (view.as_file or not call.is_read):
            # Binding checked both, but an argument can ask for a file, and a profile can change.
            reason = paging.NO_FILES if view.as_file else paging.ONLY_READS
            return StepOutcome(Failure(reason, is_final=True))
        call.grant_id, call.run_id = verified.row.grant_id, run.pk
        if run.is_restored and not call.is_read:
            call.restored_at = timezone.now()
        if run.mode == RunMode.REHEARSAL and not call.is_read:
            return StepOutcome(rehearsals.withhold(run, row, call, submission.admission))
        return outcome_of(run, executor.submit(call, submission).call, tool.tool)
    except NobodyToAsk as error:
        unasked = Forbidden(error.default_code, str(error), error.next_action)
        return StepOutcome(_local_failure(tool.tool, unasked))
    except Refusal as refusal:
        _note_drift(run, refusal.code)
        return StepOutcome(after_refusal(run, row, tool.tool, refusal))


def after_refusal(run: Run, row: StepRun, tool: str, refusal: Refusal) -> Result:
    """Wait if the refusal can be lifted, try again if it is an outage, or else fail."""
    if waited := invokers.wait_out(run, row, refusal):
        return waited
    failure = _local_failure(tool, refusal)
    return TransientFailure(failure) if isinstance(refusal, Unavailable) else failure


def outcome_of(run: Run, call: Call, tool: str) -> StepOutcome:
    _note_drift(run, call.error_code)
    return StepOutcome(_wait_for(call) or _result_of(call, tool), call)


def _note_drift(run: Run, error_code: str) -> None:
    """If drift stopped a call, record what changed. A fan-out's other items need not read again."""
    if error_code in checks.CODES and not status.known_drift(run.binding):
        with suppress(Refusal):
            if invoker := values.credential(run).caller():
                findings.refresh(run.binding, LiveFacts(invoker))


def _reason_to_ask(run: Run, verified: Verified) -> str:
    if verified.grant.risk != READ_ONLY and run.binding.is_restored:
        return _RESTORED_HINT
    if verified.grant.risk != READ_ONLY and replays.may_repeat_a_lost_run(run.first):
        return _REPEAT_HINT
    return _UNATTENDED_HINT if verified.pauses else ""


def _wait_for(call: Call) -> Wait | None:
    if call.awaits_resume:
        return Wait(Pause.AUTHORIZATION)
    if call.status == Status.APPROVAL_REQUIRED:
        return Wait(Pause.APPROVAL)
    return None if call.has_ended else Wait()


def _result_of(call: Call, tool: str) -> Result | UnderLock:
    result = payloads.result_of(call) or {}
    if "file" in result:
        return UnderLock(partial(downloads.add_to_run, call, result["file"]))
    if call.status == Status.UNCERTAIN:
        return Wait(Pause.RECONCILIATION)
    body = result.get("body")
    if call.has_written and tool == CODE_EXECUTE:
        return _result_of_program(body or "")
    # A read's step gets any 2xx body, even one that reports an error, to branch on.
    if body is not None and (call.is_read or call.has_written):
        return Done(body)
    if call.has_written:
        # It happened, but the answer was lost or unusable. Failing would invite a second write.
        return Done(
            _json(effect=call.effect, resource_id=call.resource_id or None, body_available=False)
        )
    failure = _call_failure(tool, call)
    # The restore kept it from being sent, so the step starts again and asks whether to send it.
    if call.restored_at and call.error_code == receipts.RESOLVED_NOT_APPLIED:
        return TransientFailure(failure)
    return (
        TransientFailure(failure)
        if call.status in (Status.INTERRUPTED, Status.SUCCESS)
        else failure
    )


def _result_of_program(body: str) -> Result:
    """Read a program's result. A failure is final, since the program may have made changes."""
    result = code.result_of(body)
    if isinstance(result, Failure) and result.code != code.NOT_STARTED:
        return replace(result, is_final=True)
    return result


def _local_failure(tool: str, refusal: Refusal) -> Failure:
    is_final = isinstance(refusal, Forbidden) or refusal.code == proofs.ADMISSION_REQUIRED
    return tool_failure(tool, refusal.code, refusal.message, is_final=is_final)


def _call_failure(tool: str, call: Call) -> Failure:
    name = "approval_denied" if call.error_code == "APPROVAL_DENIED" else call.error_code
    message = payloads.message_of(call).text
    output = _json(error=name, message=message) if call.http_status else ""
    was_stopped = call.status in (Status.DENIED, Status.CANCELLED, Status.EXPIRED)
    is_final = was_stopped or call.may_have_acted_before_refusing
    return tool_failure(tool, name, message, output, is_final=is_final)


def idempotency_key_of(row: StepRun, tries: int = 0) -> str:
    # A row is one step, or one item of it, at one visit.
    return f"run:{row.run_id}:{row.pk}:{tries or row.tries}"


def _json(**fields: Any) -> str:
    return compact_json(fields).decode()
