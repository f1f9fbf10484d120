"""Finding the schedules that are due, and the keys that need something done."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from connected_services.execution.queue import publish_on_commit
from foundation.limits import SWEEP_BATCH
from foundation.refusals import Refusal
from workflows import limits, schedule_notices
from workflows.models import Membership, Role, Schedule, ScheduleKey
from workflows.models.runs import RunStatus
from workflows.models.schedules import KeyState
from workflows.runs.actions import halt
from workflows.schedules import keys


def sweep_schedules() -> None:
    now = timezone.now()
    due = Schedule.objects.filter(due_at__lte=now).order_by("due_at")
    for schedule_id, version in due.values_list("pk", "version")[:SWEEP_BATCH]:
        if due.filter(pk=schedule_id).update(due_at=now + limits.FIRING_LEASE):
            publish_on_commit("workflows.tasks.advance_schedule", schedule_id, version)


def sweep_keys() -> None:
    _retire_unneeded()
    now = timezone.now()
    due = ScheduleKey.objects.filter(due_at__lte=now).order_by("due_at")
    for key in due[:SWEEP_BATCH]:
        as_read = due.filter(pk=key.pk, state=key.state)
        if key.expires_at <= now:
            as_read.update(state=KeyState.ENDED, due_at=None)
        elif key.state == KeyState.MINTING:
            keys.retire(key)
        elif key.state == KeyState.ACTIVE:
            with transaction.atomic():
                if as_read.update(due_at=key.expires_at) and key.schedule and key.schedule.cron:
                    schedule_notices.tell_of_expiry(key.schedule, key)
        else:
            is_taken = as_read.update(due_at=now + limits.REVOCATION_RETRY)
            if is_taken and keys.sign_ins_of(key.owner).exists():
                publish_on_commit("workflows.tasks.revoke_schedule_key", key.pk)


def _retire_unneeded() -> None:
    """Those whose owner has lost the role that they need, and those of one-shots that are over."""
    is_entitled = _has_role(Role.BINDER) | _has_role(Role.RUNNER) & Q(schedule__confirmed_writes={})
    is_over = Q(schedule__enabled=True, schedule__next_fire_at=None)
    is_over &= ~Q(schedule__last_run__status=RunStatus.RUNNING)
    active = ScheduleKey.objects.filter(state=KeyState.ACTIVE)
    for key in active.filter(~is_entitled | is_over)[:SWEEP_BATCH]:
        # The run has a copy of the key.
        if key.schedule and (run := key.schedule.open_run) and (holder := keys.holder_of(key)):
            with suppress(Refusal):
                halt(holder, run, "Its schedule's creator has lost their role in the scope.")
        keys.retire(key)


def _has_role(role: Role) -> Q:
    mine = Membership.objects.filter(scope=OuterRef("workflow__scope"), subject=OuterRef("owner"))
    return Q(Exists(mine.filter(role__in=role.and_above())))
