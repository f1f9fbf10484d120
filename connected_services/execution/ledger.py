"""Every change to a call: one conditional update, with its audit event, in one transaction."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals import lifecycle
from connected_services import audit, limits, metrics
from connected_services.execution import hooks, payloads, receipts
from connected_services.execution.advice import Advice
from connected_services.models.call import NOT_YET_SENT, Call, ReadBack, Status
from connected_services.proto.contracts_pb2 import Admission, Receipt
from foundation import queue, statements, watching
from foundation.limits import REDELIVERY
from foundation.prepared import prepared


@prepared
def calls_with_id(call_id: UUID) -> QuerySet[Call]:
    return Call.objects.filter(pk=call_id).order_by()


def receipt_fields(receipt: Receipt) -> dict[str, Any]:
    """Convert a receipt to the call's column values. An untrusted message is left out."""
    fields = {
        field.name: None
        if field.has_presence and not receipt.HasField(field.name)
        else getattr(receipt, field.name)
        for field in Receipt.DESCRIPTOR.fields
    }
    return fields | {"error_message": ""} if receipt.error_message_untrusted else fields


def change(
    call: Call, event: str, actor: str = "", *, quote: str | None = None, **changes: Any
) -> bool:
    """Update the call if its version is unchanged. Return False if another update won.

    `quote` replaces the service's message in the vault. An empty one deletes it.
    """
    changes["version"] = call.version + 1
    with transaction.atomic():
        if not statements.update(Call, {"id": call.pk, "version": call.version}, changes):
            return False
        for name, value in changes.items():
            setattr(call, name, value)
        if quote is not None:
            payloads.keep_message(call, quote)
        if call.queued_at and call.status != Status.RUNNING:
            payloads.apply_retention(call)
            watching.announce_change(call.pk)
        audit.record_call(call, event, actor)
        if call.queued_at:
            hooks.call_changed.run(call)
    metrics.note_call(call)
    return True


def move(call: Call, receipt: Receipt, event: str, actor: str = "", **changes: Any) -> bool:
    """Give the call a new receipt. Only a parked call stays due, unless `changes` sets `due_at`."""
    now = timezone.now()
    is_open = receipt.status in (*NOT_YET_SENT, Status.RUNNING)
    is_parked = receipt.status == Status.AUTHORIZATION_REQUIRED or (
        is_open and bool(receipt.nyxid_approval_id)
    )
    defaults: dict[str, Any] = {
        "ended_at": None if is_open else now,
        "due_at": now + limits.PARKED_LIFETIME if is_parked else None,
        "read_back": "",
        "resolved_by": "",
    }
    if receipt.error_message_untrusted or call.error_message_untrusted:
        defaults["quote"] = receipt.error_message if receipt.error_message_untrusted else ""
    moved = change(call, event, actor, **(receipt_fields(receipt) | defaults | changes))
    if moved and not is_open:
        metrics.count_outcome(call)
    return moved


def send_to_queue(call: Call, event: str, actor: str = "", **changes: Any) -> bool:
    now = timezone.now()
    changes |= {"queued_at": now, "due_at": now + REDELIVERY, "setbacks": 0}
    if queued := move(call, receipts.pending(), event, actor, **changes):
        enqueue(call.pk)
    return queued


def defer(call: Call, seconds: float = 0) -> None:
    """Leave a call queued, for `seconds` if given, and restart its queue timeout."""
    now = timezone.now()
    due = {"due_at": now + timedelta(seconds=seconds)} if seconds else {}
    Call.objects.filter(pk=call.pk, version=call.version).update(queued_at=now, **due)


def claim(call: Call) -> bool:
    """Claim the call for sending. Once this commits, the write may have happened."""
    return move(
        call,
        receipts.running(),
        "sending",
        attempt=call.attempt + 1,
        sent_at=timezone.now(),
        due_at=watchdog_deadline(),
    )


def watchdog_deadline() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PROXY_TIMEOUT) + limits.WATCHDOG_GRACE


def postpone(call: Call, otherwise: Receipt) -> bool:
    """Retry with backoff a call that reached no provider, or at the limit record `otherwise`."""
    if call.cancel_requested:
        return move(call, receipts.cancelled(), "cancelled")
    is_throttled = otherwise.error_code == receipts.TOO_MANY_REQUESTS
    if call.setbacks + 1 >= (limits.THROTTLED_ATTEMPTS if is_throttled else limits.SEND_ATTEMPTS):
        return move(call, otherwise, "ended")
    pause = min(max(2**call.setbacks, otherwise.retry_after), limits.LONGEST_SEND_PAUSE)
    due_at = timezone.now() + timedelta(seconds=pause)
    return move(call, receipts.pending(), "postponed", setbacks=call.setbacks + 1, due_at=due_at)


def mark_uncertain(call: Call, receipt: Receipt, admission: Admission | None) -> bool:
    """Record that the outcome is unknown, and arrange the one read-back if the profile has one."""
    now = timezone.now()
    if admission is None or not admission.profile.HasField("read_back"):
        return move(call, receipt, "ended", unclear_at=now)
    delay = read_back_delay(admission)
    receipt.next_action = Advice.AWAIT_READ_BACK.text()
    moved = move(
        call,
        receipt,
        "unclear",
        unclear_at=now,
        read_back=ReadBack.PENDING,
        due_at=now + (delay or REDELIVERY),
    )
    if moved and not delay:
        enqueue(call.pk)
    return moved


def read_back_delay(admission: Admission) -> timedelta:
    """Return how long to wait before a read-back can prove that the write did not happen."""
    plan = admission.profile.read_back
    return timedelta(seconds=0 if plan.honours_idempotency_key else plan.settles_after_seconds)


def expire(call: Call, message: str) -> bool:
    return move(call, receipts.too_late(Status.EXPIRED, message), "expired")


def withdraw_approval(call: Call) -> None:
    """Withdraw the call's approval request, if it is still open."""
    # A retry may be awaiting approval when an earlier attempt turns out to have succeeded.
    if call.approval:
        lifecycle.withdraw(call.approval, actor="")


def enqueue(call_id: UUID) -> None:
    queue.publish("connected_services.tasks.advance_call", call_id)
