"""Guards writes after a restore or a new SECRET_KEY, when repeats cannot be detected."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from approvals import standing
from approvals.models import Rule
from connected_services import audit
from connected_services.execution import ledger, receipts, repeats
from connected_services.models import Agent, OwnerPause, Restore
from connected_services.models.call import NOT_YET_SENT, Call, Status
from foundation.prepared import prepared

RESTORED = "RESTORED_FROM_BACKUP"


@transaction.atomic
def guard_writes(ask_for: timedelta) -> None:
    """Mark unfinished writes as uncertain, and require approval of new ones for `ask_for`."""
    now, writes = timezone.now(), Call.objects.filter(is_read=False)
    Restore.objects.create(asks_until=now + ask_for)
    # Any of them may have been used up or withdrawn since.
    standing.withdraw_all()
    # Each of these may have been retried since.
    retryable = writes.filter(status__in=[Status.ERROR, Status.UNCERTAIN])
    retryable.update(restored_at=now, version=F("version") + 1)
    message = "The gateway was restored from a backup, and this call may have been sent since."
    for call in writes.filter(status__in=[*NOT_YET_SENT, Status.RUNNING]).select_for_update():
        # No read-back is scheduled: it could not show that a person has denied the call since.
        ledger.move(
            call,
            receipts.uncertain(RESTORED, message),
            "restored",
            restored_at=now,
            unclear_at=now,
            sent_at=call.sent_at or call.created_at,
        )
        ledger.withdraw_approval(call)


@transaction.atomic
def guard_writes_after_key_change(ask_for: timedelta) -> None:
    """Require approval of new writes for `ask_for`. No call is lost, so accepted ones continue."""
    Restore.objects.create(cause=Restore.Cause.SECRET_KEY, asks_until=timezone.now() + ask_for)
    Rule.objects.filter(caller__istartswith="key:").update(lost_caller=F("caller"))
    # A paused Agent Key will arrive as a new caller, which this keeps paused.
    paused = Agent.objects.filter(caller__startswith="key:", paused_at__isnull=False)
    for owner in set(paused.values_list("owner", flat=True)):
        OwnerPause.objects.get_or_create(owner=owner)
    audit.record_maintenance("secret_changed", "SECRET_KEY", outcome="held")


def reason_to_ask(call: Call) -> str:
    if call.restored_at:
        return f"{Restore.Cause.BACKUP.label}, and may have sent this write already."
    if call.is_read or call.queued_at or call.origin:
        return ""
    now = timezone.now()
    for restore in _still_relevant(now):
        if restore.asks_until > now:
            return f"{restore.get_cause_display()}, and it cannot tell if this write is a repeat."
        if call.idempotency_key and _was_made_before(call, restore.created_at):
            return f"{restore.get_cause_display()} since this write was made under the same key."
    return ""


@prepared
def _still_relevant(now: datetime) -> QuerySet[Restore]:
    relevant = Q(asks_until__gt=now) | Q(cause=Restore.Cause.SECRET_KEY)
    return Restore.objects.filter(relevant).order_by("-created_at")


def _was_made_before(call: Call, moment: datetime) -> bool:
    """Whether any of the owner's callers made this write, with this key, before `moment`."""
    # A new SECRET_KEY changes an Agent Key's caller id, and the old one cannot be derived.
    identical = repeats.identical_writes(call).filter(owner=call.owner, created_at__lt=moment)
    return identical.filter(idempotency_key=call.idempotency_key).exists()


def in_doubt() -> list[Call]:
    uncertain = Call.objects.filter(status=Status.UNCERTAIN, error_code=RESTORED)
    return list(uncertain.order_by("owner", "created_at"))


def asks_until() -> datetime | None:
    until: datetime | None = _asking().aggregate(until=Max("asks_until"))["until"]
    return until


@transaction.atomic
def stop_asking() -> None:
    if _asking().update(asks_until=timezone.now()):
        audit.record_maintenance("released", "writes")


def _asking() -> QuerySet[Restore]:
    return Restore.objects.filter(asks_until__gt=timezone.now())
