"""Fires a schedule: checks it outside any transaction, then starts its run under its lock.

Any number of workers may do this at once. The schedule's version lets one of them through.
"""

from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows import drafts, limits, notices
from workflows.models import Firing, Run, Schedule
from workflows.schedules import inputs
from workflows.schedules.timing import Timing
from workflows.unattended import actions as starters
from workflows.unattended import blockers


def advance(schedule_id: UUID, version: int) -> None:
    """Fire the schedule if it is due, or else check it ahead. `version` is what the sweep saw."""
    schedules = Schedule.objects.select_related("workflow__binding__revision__workflow")
    schedule = schedules.filter(pk=schedule_id, version=version, next_fire_at__isnull=False).first()
    # A one-shot has no later firing to stand for this one, so it waits for the run to end.
    if schedule is None or (schedule.one_shot_at and schedule.open_runs().exists()):
        return
    try:
        caller = blockers.check(schedule)
    except Refusal as outage:
        schedule.as_read().update(outage=outage.message)
        return
    with transaction.atomic():
        if not _lock_if_unchanged(schedule):
            return
        now, blocker = timezone.now(), caller if isinstance(caller, Refusal) else None
        if schedule.next_fire_at and schedule.next_fire_at <= now:
            due_at = _skip_missed(schedule, schedule.next_fire_at, now)
            if isinstance(outcome := starters.overlap(schedule) or caller, Refusal):
                _skip(schedule, due_at, outcome)
            else:
                _start(schedule, outcome, due_at, is_manual=False)
            plan_next(schedule, now)
        else:
            schedule.due_at = schedule.next_fire_at
        notices.notify_blocked(schedule, blocker)
        schedule.save()


def fire_now(schedule: Schedule) -> Run:
    """Start an extra run now. The schedule's own times do not change."""
    caller = starters.overlap(schedule) or blockers.check(schedule)
    if isinstance(caller, Refusal):
        raise caller
    with transaction.atomic():
        if not _lock_if_unchanged(schedule):
            raise starters.changed_meanwhile(schedule)
        run = _start(schedule, caller, timezone.now(), is_manual=True)
        schedule.save()
    return run


def plan_next(schedule: Schedule, now: datetime) -> None:
    """Set the next firing time. It is always after the last firing, even if host clocks differ."""
    fired = Firing.objects.filter(schedule=schedule.pk, is_manual=False)
    since = max([now, *fired.values_list("due_at", flat=True)[:1]])
    upcoming = next(Timing.of(schedule).after(since), None) if schedule.enabled else None
    schedule.next_fire_at = schedule.due_at = upcoming
    if upcoming and upcoming - limits.CHECK_AHEAD > now:
        schedule.due_at = upcoming - limits.CHECK_AHEAD


def _lock_if_unchanged(schedule: Schedule) -> bool:
    """Lock the schedule until the commit. Return False if it has changed since it was read."""
    try:
        # Starting a run locks the workflow, and that lock always comes before a schedule's.
        drafts.lock(schedule.workflow)
    except Refusal:
        return False
    is_locked = bool(schedule.as_read().update(version=schedule.version + 1))
    schedule.version, schedule.outage = schedule.version + 1, ""
    return is_locked


def _skip_missed(schedule: Schedule, due_at: datetime, now: datetime) -> datetime:
    """Record the missed firings as skipped, and return the latest due time, which alone runs."""
    missed, last_missed = 0, due_at
    for later in Timing.of(schedule).after(due_at):
        if later > now or missed == limits.MISSED_FIRINGS:
            break
        missed, last_missed, due_at = missed + 1, due_at, later
    if missed:
        message = "It passed while the gateway or NyxID was down, and a later firing stood for it."
        _skip(schedule, last_missed, Refusal("SCHEDULE_FIRING_MISSED", message, ""), missed)
    return due_at


def _skip(schedule: Schedule, due_at: datetime, why: Refusal, count: int = 1) -> None:
    latest = schedule.firings.filter(pk__in=schedule.firings.values("pk")[:1], skip_code=why.code)
    if not latest.update(due_at=due_at, count=F("count") + count, skip_message=why.wording.message):
        Firing.objects.create(
            schedule=schedule,
            due_at=due_at,
            skip_code=why.code,
            skip_message=why.wording.message,
            count=count,
        )


def _start(schedule: Schedule, caller: Caller, due_at: datetime, *, is_manual: bool) -> Run:
    run = starters.start_run(schedule, caller, inputs.input_of(schedule).prompt)
    schedule.firings.create(run=run, due_at=due_at, is_manual=is_manual)
    schedule.last_run = run
    return run
