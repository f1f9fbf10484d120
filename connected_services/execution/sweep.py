"""Recovers overdue calls: those whose message or worker was lost, or that nobody resumed."""

from contextlib import suppress

from django.utils import timezone

from connected_services import limits
from connected_services.execution import ledger, payloads, receipts, reconciliation
from connected_services.execution.projection import READ_AGAIN
from connected_services.execution.read_back import UNAVAILABLE
from connected_services.models.call import Call, ReadBack, Status
from connected_services.vault import VaultKeyMissing
from foundation import queue


def sweep_calls() -> None:
    queue.sweep(Call.objects.all(), _recover, unchanged=("version", "due_at"))


def _recover(call: Call) -> None:
    if call.status == Status.RUNNING:
        _mark_lost(call)
    elif call.read_back == ReadBack.RUNNING or _has_awaited_read_back_too_long(call):
        reconciliation.conclude(call, UNAVAILABLE)
    elif call.awaits_resume:
        ledger.expire(call, "The call was not resumed in time.")
    elif call.status == Status.PENDING and _has_queued_too_long(call):
        ledger.expire(call, "No worker could send the call in time.")
    else:
        ledger.enqueue(call.pk)


def _mark_lost(call: Call) -> None:
    message = "The process that was sending this call was lost."
    if call.is_read:
        code = "NYXID_CONNECTED_SERVICE_READ_UNVERIFIED"
        ledger.move(
            call, receipts.not_applied(Status.INTERRUPTED, code, message, READ_AGAIN), "ended"
        )
        return
    admission = None
    with suppress(VaultKeyMissing):
        admission = payloads.admission_of(call.pk)
    receipt = receipts.uncertain("NYXID_CONNECTED_SERVICE_EFFECT_UNVERIFIED", message)
    ledger.mark_uncertain(call, receipt, admission)


def _has_queued_too_long(call: Call) -> bool:
    return timezone.now() - (call.queued_at or call.created_at) > limits.QUEUE_LIFETIME


def _has_awaited_read_back_too_long(call: Call) -> bool:
    waited = timezone.now() - (call.unclear_at or call.created_at)
    longest_wait = limits.MAX_SETTLE_TIME + limits.QUEUE_LIFETIME
    return call.read_back == ReadBack.PENDING and waited > longest_wait
