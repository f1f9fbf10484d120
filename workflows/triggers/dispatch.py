"""Turns a trigger's waiting deliveries into runs, oldest first.

A delivery leaves `waiting` in the transaction that creates its run, so it gets exactly one. The
lease only keeps a burst of messages from having every worker ask NyxID about the same trigger.
"""

from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from connected_services import vault
from connected_services.callers.caller import Caller
from foundation.leases import Lease
from foundation.refusals import Refusal
from workflows import drafts, limits, notices
from workflows.definitions import definition_of
from workflows.language.state import setters
from workflows.models import Delivery, Trigger
from workflows.models.triggers import DeliveryStatus
from workflows.triggers import bodies, incidents
from workflows.unattended import actions as starters
from workflows.unattended import blockers


def advance(trigger_id: UUID) -> None:
    row = Trigger.objects.filter(pk=trigger_id)
    lease = Lease(row, limits.TRIGGER_LEASE, token="leased_until", expiry=["leased_until"])
    # It looks again after each release, for what came while the lease turned other workers away.
    while (trigger := _with_work(row)) and lease.acquire(_is_free() & Q(version=trigger.version)):
        if not _start_some(trigger):
            retry_at = timezone.now() + limits.TRIGGER_RETRY
            lease.release(leased_until=retry_at, due_at=retry_at)
            return
        lease.release()


def places_left(trigger: Trigger) -> int:
    return max(most_at_once(trigger) - trigger.open_runs().count(), 0)


def most_at_once(trigger: Trigger) -> int:
    # Of two overlapping runs that set the same state, one would fail after sending its writes.
    binding = trigger.workflow.binding
    sets_state = binding and setters(definition_of(binding.revision).root)
    return 1 if sets_state else limits.RUNS_PER_TRIGGER


@transaction.atomic
def expire(delivery: Delivery) -> None:
    waiting = Delivery.objects.filter(pk=delivery.pk, status=DeliveryStatus.WAITING)
    if waiting.update(status=DeliveryStatus.EXPIRED):
        message = f"A delivery waited for {limits.DELIVERY_WAIT.days} days."
        incidents.record(delivery.trigger, "TRIGGER_DELIVERY_EXPIRED", message)


def _is_free() -> Q:
    return Q(leased_until=None) | Q(leased_until__lte=timezone.now())


def _with_work(row: QuerySet[Trigger]) -> Trigger | None:
    trigger = (
        row.filter(_is_free(), enabled=True)
        .select_related("agent", "workflow__binding__revision__workflow")
        .first()
    )
    return trigger if trigger and trigger.waiting().exists() and places_left(trigger) else None


def _start_some(trigger: Trigger) -> bool:
    """Start the runs that there is room for. Return False after a blocker or an outage."""
    try:
        caller = blockers.check(trigger)
        _save_findings(trigger, caller if isinstance(caller, Refusal) else None)
        if isinstance(caller, Refusal):
            return False
        for delivery in trigger.waiting()[: places_left(trigger)]:
            if not _start(trigger, caller, delivery):
                break
    except Refusal as outage:
        trigger.as_read().update(outage=outage.message)
        return False
    return True


@transaction.atomic
def _save_findings(trigger: Trigger, blocker: Refusal | None) -> None:
    if fresh := trigger.as_read().select_for_update(no_key=True).first():
        notices.notify_blocked(fresh, blocker)
        trigger.as_read().update(
            finding_code=trigger.finding_code,
            finding_message=trigger.finding_message,
            finding_binding_id=trigger.finding_binding_id,
            told_code=fresh.told_code,
            outage="",
        )


@transaction.atomic
def _start(trigger: Trigger, caller: Caller, delivery: Delivery) -> bool:
    """Start the delivery's run, unless it has one. Return False if the check is out of date."""
    # Starting a run locks the workflow, and that lock always comes before a trigger's.
    is_as_checked = drafts.lock(trigger.workflow).binding_id == trigger.workflow.binding_id
    is_locked = is_as_checked and trigger.as_read().select_for_update(no_key=True).first()
    if not (is_locked and places_left(trigger)):
        return False
    row = Delivery.objects.filter(pk=delivery.pk)
    if (body := bodies.body_of(delivery)) is None:
        expire(delivery)
    elif row.filter(status=DeliveryStatus.WAITING).update(status=DeliveryStatus.STARTED):
        row.update(run=starters.start_run(trigger, caller, body))
        vault.keep_until(delivery.vault_name, timezone.now() + settings.PAYLOAD_RETENTION)
    return True
