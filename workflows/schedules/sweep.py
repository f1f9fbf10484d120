"""Enqueues the schedules that are due, and expires, retires and revokes their keys."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from foundation import queue
from workflows import limits, notices
from workflows.models import Membership, Role, Schedule, ScheduleKey
from workflows.models.runs import RunStatus
from workflows.models.schedules import KeyState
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
    # Each state has its own claim, and the expiry notice must commit together with its claim.
    queue.for_batch(_due_keys().order_by("due_at"), _advance_key)


def _due_keys() -> QuerySet[ScheduleKey]:
    return ScheduleKey.objects.filter(due_at__lte=timezone.now())


def _advance_key(key: ScheduleKey) -> None:
    now, as_read = timezone.now(), _due_keys().filter(pk=key.pk, state=key.state)
    if key.expires_at <= now:
        as_read.update(state=KeyState.ENDED, due_at=None)
    elif key.state == KeyState.MINTING:
        keys.retire(key)
    elif key.state == KeyState.ACTIVE:
        with transaction.atomic():
            if as_read.update(due_at=key.expires_at) and key.schedule and key.schedule.cron:
                notices.notify_key_expiring(key.schedule, key)
    else:
        is_claimed = as_read.update(due_at=now + limits.REVOCATION_RETRY)
        if is_claimed and keys.sign_ins_of(key.owner).exists():
            queue.publish("workflows.tasks.revoke_schedule_key", key.pk)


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
    keys.retire(key)


def _has_role(role: Role) -> Q:
    mine = Membership.objects.filter(scope=OuterRef("workflow__scope"), subject=OuterRef("owner"))
    return Q(Exists(mine.filter(role__in=role.and_above())))
