"""Finding the calls whose deadline has passed: lost messages, lost workers, abandoned calls."""

import logging
from contextlib import suppress

from django.utils import timezone

from connected_services import limits
from connected_services.execution import ledger, payloads, queue, receipts, reconciliation
from connected_services.execution.projection import READ_AGAIN
from connected_services.execution.read_back import UNAVAILABLE
from connected_services.models.call import Call, ReadBack, Status
from connected_services.vault import VaultKeyMissing
from foundation.limits import REDELIVERY, SWEEP_BATCH

logger = logging.getLogger(__name__)


def sweep_calls() -> None:
    overdue = Call.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    for call in overdue[:SWEEP_BATCH]:
        # Moving the deadline first shares the work among schedulers, and keeps a row that
        # raises from blocking the rest.
        as_read = Call.objects.filter(pk=call.pk, version=call.version, due_at=call.due_at)
        if as_read.update(due_at=timezone.now() + REDELIVERY):
            try:
                _step_in(call)
            except Exception:
                logger.exception("Could not sweep call %s", call.pk)


def _step_in(call: Call) -> None:
    if call.status == Status.RUNNING:
        _declare_lost(call)
    elif call.read_back == ReadBack.RUNNING or _has_awaited_read_back_too_long(call):
        reconciliation.conclude(call, UNAVAILABLE)
    elif call.awaits_resume:
        ledger.expire(call, "The call was not resumed in time.")
    elif call.status == Status.PENDING and _has_queued_too_long(call):
        ledger.expire(call, "No worker could send the call in time.")
    else:
        queue.enqueue(call.pk)


def _declare_lost(call: Call) -> None:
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
    patience = limits.MAX_SETTLE_TIME + limits.QUEUE_LIFETIME
    return call.read_back == ReadBack.PENDING and waited > patience
