"""Enqueues the schedules that are due, warns of their keys' expiry and retires unneeded keys."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from connected_services import minted_keys
from connected_services.models.minted_key import KeyState
from foundation import queue
from workflows import limits, notices
from workflows.models import Membership, Role, Schedule, ScheduleKey
from workflows.models.runs import RunStatus
from workflows.runs.actions import stop_if_running
from workflows.schedules import keys


def sweep_schedules() -> None:
    queue.sweep(
        Schedule.objects.all(),
        lambda due: queue.publish("workflows.tasks.advance_schedule", due.pk, due.version),
        retry_after=limits.FIRING_LEASE,
    )


def sweep_keys() -> None:
    queue.for_batch(_unneeded_keys(), _retire)
    queue.for_batch(_expiring_keys().order_by("due_at"), _warn_of_expiry)


def _expiring_keys() -> QuerySet[ScheduleKey]:
    now = timezone.now()
    return ScheduleKey.objects.filter(state=KeyState.ACTIVE, due_at__lte=now, expires_at__gt=now)


@transaction.atomic
def _warn_of_expiry(key: ScheduleKey) -> None:
    is_claimed = _expiring_keys().filter(pk=key.pk).update(due_at=key.expires_at)
    if is_claimed and key.schedule and key.schedule.cron:
        notices.notify_key_expiring(key.schedule, key)


def _unneeded_keys() -> QuerySet[ScheduleKey]:
    """Return the active keys of finished one-shots, and of owners who have lost their role."""
    is_entitled = _has_role(Role.BINDER) | _has_role(Role.RUNNER) & Q(schedule__confirmed_writes={})
    is_over = Q(schedule__enabled=True, schedule__next_fire_at=None)
    is_over &= ~Q(schedule__last_run__status=RunStatus.RUNNING)
    return ScheduleKey.objects.filter(state=KeyState.ACTIVE).filter(~is_entitled | is_over)


def _retire(key: ScheduleKey) -> None:
    # An open run has its own copy of the key, so it must be stopped too.
    if key.schedule and (run := key.schedule.open_run) and (caller := keys.caller_for(key)):
        stop_if_running(caller, run, "Its schedule's creator has lost their role in the scope.")
    minted_keys.retire(key)


def _has_role(role: Role) -> Q:
    mine = Membership.objects.filter(scope=OuterRef("workflow__scope"), subject=OuterRef("owner"))
    return Q(Exists(mine.filter(role__in=role.and_above())))
