"""What a caller or an owner can do to an accepted call. Each action fetches and authorises it."""

from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from approvals import lifecycle
from approvals.errors import require_decider
from approvals.models import Approval, Approver
from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.execution import capacity, ledger, payloads, receipts, repeats
from connected_services.execution.advice import Advice
from connected_services.execution.reconciliation import reconcile
from connected_services.models.call import NOT_YET_SENT, Call, Effect, Status
from connected_services.proto.contracts_pb2 import Admission
from foundation.refusals import Forbidden, Refusal


def visible_calls(caller: Caller) -> QuerySet[Call]:
    """Return an agent's own calls, or a person's and those on accounts they approve for."""
    if not caller.is_person:
        return repeats.calls_of(caller)
    return Call.objects.filter(owner__in=Approver.objects.owners_seen_by(caller.subject))


def get_call(caller: Caller, call_id: UUID) -> Call:
    call = visible_calls(caller).filter(pk=call_id).first()
    if call is None:
        message = "This caller has no such call."
        refusal = Refusal("CALL_NOT_FOUND", message, "Use the call_id you were given.", status=404)
        raise refusal.on_pages("You have no such call.", "Look for it under Calls.")
    return call


def cancel(caller: Caller, call_id: UUID) -> Call:
    call = stop_call(get_call(caller, call_id), caller.subject if caller.is_person else "")
    if call.status not in (Status.CANCELLED, Status.RUNNING):
        raise _wrong_state(call, "cancelled", "Read the call to see how it ended.")
    return call


def stop_call(call: Call, actor: str) -> Call:
    """Cancel an unsent call. A call in flight is only marked so that it is not sent again."""
    while call.status in (*NOT_YET_SENT, Status.RUNNING):
        if call.status == Status.RUNNING:
            is_done = ledger.change(call, "cancel_requested", actor, cancel_requested=True)
        elif call.approval and lifecycle.withdraw(call.approval, actor):
            is_done = False
        else:
            is_done = ledger.move(call, receipts.cancelled(), "cancelled", actor)
        if is_done:
            break
        call = Call.objects.get(pk=call.pk)
    return call


def resume(caller: Caller, call_id: UUID) -> Call:
    """Store the caller's fresh credential for an unsent call, and requeue it if it is parked."""
    call, credential = _own_call(caller, call_id), caller.credential
    with transaction.atomic():
        call = Call.objects.select_for_update().get(pk=call.pk)
        if call.status in NOT_YET_SENT:
            payloads.credential(call).keep(credential)
        if call.awaits_resume:
            ledger.send_to_queue(call, "resumed")
    return call


def dismiss_link(caller: Caller, call_id: UUID) -> None:
    """Note that the caller's host did not open the approval's page. The approval stays open."""
    waiting = repeats.calls_of(caller).filter(
        pk=call_id, status=Status.APPROVAL_REQUIRED, link_dismissed=False
    )
    while call := waiting.first():
        ledger.change(call, "link_dismissed", link_dismissed=True)


def retry(caller: Caller, call_id: UUID) -> Call:
    """Send a write again, under the same provider key, once it is known not to have happened."""
    call = _own_call(caller, call_id)
    _require_retryable(call)
    admission = payloads.admission_of(call.pk)
    if admission is None:
        message = "The call's request is no longer kept."
        raise Refusal("tool_admission_expired", message, "Make a new call.", status=409)
    if payloads.secret_of(call, admission) is None:
        message = "The credential that this call carried was dropped when the call ended."
        raise Refusal("tool_admission_expired", message, "Make a new call.", status=409)

    if read_back_if_in_doubt(caller, call, admission):
        if call.status == Status.SUCCESS:
            return call
        _require_retryable(call)
    if call.effect != Effect.NOT_APPLIED or call.is_unproven:
        message = "The write may have happened, and nothing proves that it did not."
        raise Refusal("RETRY_NOT_SAFE", message, receipts.DO_NOT_REPEAT, status=409)
    return _requeue(caller, call)


def read_back_if_in_doubt(caller: Caller, call: Call, admission: Admission) -> bool:
    """Read a write back before it is sent again, and reload it. Return False if none is needed."""
    if not (call.is_in_doubt and admission.profile.HasField("read_back")):
        return False
    credential = caller.credential
    with capacity.read_slot(caller.identity):
        reconcile(call, admission, credential, limits.WATCHDOG_GRACE)
    call.refresh_from_db()
    return True


def resolve(
    person: Caller,
    call_id: UUID,
    *,
    applied: bool,
    resource_id: str = "",
    attempt: int | None = None,
) -> Call:
    """Record a person's finding on whether an uncertain write happened, at `attempt` if given."""
    require_decider(person, reverse("admin:connected_services_call_change", args=[call_id]))
    if applied:
        receipt = receipts.applied(resource_id)
    else:
        message = "A person checked the service and found that the write did not happen."
        receipt = receipts.not_applied(
            Status.ERROR, receipts.RESOLVED_NOT_APPLIED, message, receipts.SAFE_TO_REPEAT
        )
    while (call := get_call(person, call_id)).status == Status.UNCERTAIN:
        if attempt not in (None, call.attempt):
            message = "The write has been sent again since, and that attempt is uncertain too."
            raise Refusal("CALL_STATE_CONFLICT", message, "Check the service again.", status=409)
        if ledger.move(call, receipt, "resolved", person.subject, resolved_by=person.subject):
            return call
    raise _wrong_state(call, "resolved", "Only an uncertain call needs resolving.")


def _require_retryable(call: Call) -> None:
    if call.is_read or call.cancel_requested or call.status not in (Status.ERROR, Status.UNCERTAIN):
        next_action = "Only a failed or uncertain write can be retried, unless it was cancelled."
        raise _wrong_state(call, "retried", next_action)
    if call.is_being_read_back:
        raise _wrong_state(call, "retried while it is being read back", Advice.POLL.text())


def _requeue(caller: Caller, call: Call) -> Call:
    if blocker := repeats.blocker_of(call):
        raise repeats.duplicate(caller, blocker)
    if repeats.succeeded_since(call).exists():
        message = "An identical write has succeeded since this one failed."
        raise Refusal("RETRY_NOT_SAFE", message, "Make a new call if you want another.", status=409)
    capacity.require_room_to_queue(caller, call)
    try:
        with transaction.atomic():
            if not ledger.send_to_queue(call, "retried", approval=_reusable_approval(call)):
                raise _wrong_state(call, "retried twice", "Read the call to see where it stands.")
            payloads.credential(call).keep(caller.credential)
    except IntegrityError as error:
        raise repeats.duplicate(caller, repeats.blocker_of(call)) from error
    return call


def _reusable_approval(call: Call) -> Approval | None:
    approval = call.approval
    if approval is None or approval.expires_at <= timezone.now():
        return None
    # One from before a restore may have been used since.
    return None if call.restored_at and approval.created_at < call.restored_at else approval


def _own_call(caller: Caller, call_id: UUID) -> Call:
    call = get_call(caller, call_id)
    if (call.owner, call.caller) != (caller.subject, caller.agent):
        raise Forbidden(
            "credential_denied",
            "A call is only ever sent with the credential of the caller that made it.",
            "Ask the agent that made the call to do this.",
        )
    return call


def _wrong_state(call: Call, verb: str, next_action: str) -> Refusal:
    message = f"The call is {call.status} and cannot be {verb}."
    return Refusal("CALL_STATE_CONFLICT", message, next_action, status=409, call_status=call.status)
