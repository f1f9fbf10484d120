"""Makes runs, grants and starters safe after a restore, since the backup may be out of date."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from connected_services import audit
from workflows import notices
from workflows.models import (
    Binding,
    BoundCallSite,
    Delivery,
    Firing,
    Run,
    Schedule,
    Starter,
    Trigger,
    Workflow,
)
from workflows.models.runs import RunStatus
from workflows.models.triggers import DeliveryStatus
from workflows.unattended.actions import touch

SCHEDULE_RESTORED = "SCHEDULE_RESTORED_FROM_BACKUP"


@transaction.atomic
def guard_writes() -> None:
    """Disable the starters, and make restored runs and grants ask before they write."""
    now = timezone.now()
    Run.objects.filter(status=RunStatus.RUNNING).update(is_restored=True)
    Binding.objects.update(is_restored=True)
    for schedule in Schedule.objects.filter(next_fire_at__isnull=False).select_for_update():
        schedule.next_fire_at = schedule.due_at = None
        _disable(schedule)
        schedule.firings.create(
            due_at=now,
            skip_code=SCHEDULE_RESTORED,
            skip_message="The gateway was restored from a backup. The schedule may have fired or "
            "been changed since, so it was disabled.",
        )
    waiting = Delivery.objects.filter(status=DeliveryStatus.WAITING)
    in_use = Q(enabled=True) | Q(pk__in=waiting.values("trigger"))
    for trigger in Trigger.objects.filter(in_use).select_for_update():
        trigger.is_restored = True
        _disable(trigger)
    # They may have run since the backup, so only a person's replay starts them.
    waiting.update(status=DeliveryStatus.RESTORED)


@transaction.atomic
def trust_grants() -> None:
    """Record an operator's confirmation that no revocation is missing. Restored runs still ask."""
    if Binding.objects.filter(is_restored=True).update(is_restored=False):
        audit.record_maintenance("released", "grants")


@transaction.atomic
def revoke_again(revokers: Mapping[str, str]) -> int:
    """Revoke grants, given each one's revoker by grant id. Returns how many were live."""
    live = BoundCallSite.objects.filter(revoked_at=None).only("binding", "call_site_id")
    rows = [row for row in live if str(row.grant_id) in revokers]
    for row in rows:
        binder = revokers[str(row.grant_id)]
        live.filter(pk=row.pk).update(revoked_at=timezone.now(), revoked_by=binder)
        target = f"{row.binding.revision.workflow.workflow_id} {row.call_site_id}"
        audit.record_maintenance("revoked", target, owner=binder, grant_id=row.grant_id)
    return len(rows)


def open_runs() -> QuerySet[Run]:
    return Run.objects.filter(status=RunStatus.RUNNING, is_restored=True)


def with_restored_binding() -> QuerySet[Workflow]:
    return Workflow.objects.filter(binding__is_restored=True)


def paused_schedules() -> list[Schedule]:
    latest = Firing.objects.filter(schedule=OuterRef("pk")).values("skip_code")[:1]
    disabled = Schedule.objects.filter(enabled=False).alias(latest=Subquery(latest))
    return list(disabled.filter(latest=SCHEDULE_RESTORED))


def paused_triggers() -> list[Trigger]:
    return list(Trigger.objects.filter(is_restored=True))


def _disable(starter: Starter) -> None:
    starter.enabled = False
    touch(starter)
    notices.notify_restored(starter)
    audit.record_maintenance(f"{starter.noun}_disabled", starter.public_id, owner=starter.creator)
