"""Warns of the expiry of starters' keys, and retires those that are no longer needed."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from connected_services import minted_keys
from connected_services.models.minted_key import KeyState
from foundation import queue
from workflows import notices
from workflows.models import Membership, Role, ScheduleKey, StarterKey
from workflows.models.runs import RunStatus
from workflows.runs.actions import stop_if_running
from workflows.unattended import keys


def sweep_keys() -> None:
    for kind in keys.KINDS:
        queue.for_batch(_unneeded_keys(kind), _retire)
        queue.for_batch(_expiring_keys(kind).order_by("due_at"), _warn_of_expiry)


def _active_keys(kind: type[StarterKey]) -> QuerySet[Any]:
    return kind._default_manager.filter(state=KeyState.ACTIVE)


def _expiring_keys(kind: type[StarterKey]) -> QuerySet[Any]:
    now = timezone.now()
    return _active_keys(kind).filter(due_at__lte=now, expires_at__gt=now)


@transaction.atomic
def _warn_of_expiry(key: StarterKey) -> None:
    is_claimed = _expiring_keys(type(key)).filter(pk=key.pk).update(due_at=key.expires_at)
    if is_claimed and key.starter and not key.starter.is_one_shot:
        notices.notify_key_expiring(key.starter, key)


def _unneeded_keys(kind: type[StarterKey]) -> QuerySet[Any]:
    """Return the active keys of finished one-shots, and of owners who have lost their role."""
    only_reads = Q((f"{kind.purpose}__confirmed_writes", {}))
    is_unneeded = ~(_has_role(Role.BINDER) | _has_role(Role.RUNNER) & only_reads)
    if kind is ScheduleKey:
        is_over = Q(schedule__enabled=True, schedule__next_fire_at=None)
        is_unneeded |= is_over & ~Q(schedule__last_run__status=RunStatus.RUNNING)
    return _active_keys(kind).filter(is_unneeded)


def _retire(key: StarterKey) -> None:
    # An open run has its own copy of the key, so it must be stopped too.
    if key.starter and (caller := keys.caller_for(key)):
        reason = f"Its {key.purpose}'s creator has lost their role in the scope."
        for run in key.starter.open_runs():
            stop_if_running(caller, run, reason)
    minted_keys.retire(key)


def _has_role(role: Role) -> Q:
    mine = Membership.objects.filter(scope=OuterRef("workflow__scope"), subject=OuterRef("owner"))
    return Q(Exists(mine.filter(role__in=role.and_above())))
