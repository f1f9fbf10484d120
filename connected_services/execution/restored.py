"""Writes after a restore. Whatever had not ended in the backup may have been sent since."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Max, QuerySet
from django.utils import timezone

from connected_services import audit
from connected_services.execution import ledger, receipts
from connected_services.models import Restore
from connected_services.models.call import NOT_YET_SENT, Call, Status

RESTORED = "RESTORED_FROM_BACKUP"


@transaction.atomic
def hold(ask_for: timedelta) -> None:
    now, writes = timezone.now(), Call.objects.filter(is_read=False)
    Restore.objects.create(asks_until=now + ask_for)
    # Each of these may have been retried since.
    retryable = writes.filter(status__in=[Status.ERROR, Status.UNCERTAIN])
    retryable.update(restored_at=now, version=F("version") + 1)
    message = "The gateway was restored from a backup, and this call may have been sent since."
    for call in writes.filter(status__in=[*NOT_YET_SENT, Status.RUNNING]).select_for_update():
        # No read-back is arranged. It could not tell that a person has said no since.
        ledger.move(
            call,
            receipts.uncertain(RESTORED, message),
            "restored",
            restored_at=now,
            unclear_at=now,
            sent_at=call.sent_at or call.created_at,
        )
        ledger.withdraw_question(call)


def reason_to_ask(call: Call) -> str:
    if call.restored_at:
        return "The gateway was restored from a backup, and may have sent this write already."
    is_new_from_an_agent = not (call.queued_at or call.origin)
    if not call.is_read and is_new_from_an_agent and _asking().exists():
        return "The gateway was restored from a backup, and cannot tell if this write is a repeat."
    return ""


def in_doubt() -> list[Call]:
    held = Call.objects.filter(status=Status.UNCERTAIN, error_code=RESTORED)
    return list(held.order_by("owner", "created_at"))


def asks_until() -> datetime | None:
    until: datetime | None = _asking().aggregate(until=Max("asks_until"))["until"]
    return until


@transaction.atomic
def stop_asking() -> None:
    if _asking().update(asks_until=timezone.now()):
        audit.record_maintenance("released", "writes")


def _asking() -> QuerySet[Restore]:
    return Restore.objects.filter(asks_until__gt=timezone.now())
