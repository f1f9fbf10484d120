"""Creates and changes schedules. Each action authorises its caller."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from approvals.errors import require_decider
from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows import limits
from workflows.identifiers import new_id
from workflows.models import Run, Schedule, Workflow
from workflows.schedules import firing, inputs
from workflows.schedules.inputs import Input
from workflows.schedules.timing import Timing
from workflows.unattended import actions as starters


@dataclass(frozen=True)
class Settings:
    timing: Timing
    display_name: str = ""
    input: Input = field(default_factory=Input)
    enabled: bool = True
    confirmed_call_site_ids: Collection[str] = ()
    chosen_at: datetime = field(default_factory=timezone.now)


def visible_schedules(caller: Caller) -> QuerySet[Schedule]:
    return starters.visible(Schedule, caller).select_related("last_run")


def get_schedule(caller: Caller, workflow: Workflow, schedule_id: str) -> Schedule:
    if (
        found := visible_schedules(caller)
        .filter(workflow=workflow, schedule_id=schedule_id)
        .first()
    ):
        return found
    message, next_action = "The workflow has no such schedule.", "List its schedules."
    raise Refusal("WORKFLOW_SCHEDULE_NOT_FOUND", message, next_action, status=404)


def create(
    person: Caller, workflow: Workflow, settings: Settings, schedule_id: str = ""
) -> Schedule:
    require_decider(person, reverse("admin:workflows_schedule_changelist"))
    schedule = Schedule(
        workflow=workflow,
        schedule_id=schedule_id or new_id("schedule"),
        creator=person.subject,
        confirmed_writes={},
    )
    _require_room(schedule)
    return _save(person, schedule, settings, renew=True)


def update(person: Caller, schedule: Schedule, settings: Settings) -> Schedule:
    """Save new settings. Confirmed writes that have not changed need not be listed again."""
    starters.require_creator(person, schedule)
    return _save(person, schedule, settings, renew=False)


def renew_key(person: Caller, schedule: Schedule) -> Schedule:
    starters.require_creator(person, schedule)
    _require_future(schedule)
    starters.require_still_confirmed(schedule)
    same = Settings(
        Timing.of(schedule), schedule.display_name, inputs.input_of(schedule), schedule.enabled
    )
    return _save(person, schedule, same, renew=True)


def enable(person: Caller, schedule: Schedule) -> None:
    starters.require_creator(person, schedule)
    _require_future(schedule)
    starters.require_unblocked(schedule)
    _set_enabled(person, schedule, enabled=True)


def disable(person: Caller, schedule: Schedule) -> None:
    """Stop future firings. A run that is under way continues."""
    starters.require_stopper(person, schedule)
    _set_enabled(person, schedule, enabled=False)


def run_now(person: Caller, schedule: Schedule) -> Run:
    starters.require_creator(person, schedule)
    return firing.fire_now(schedule)


def _save(person: Caller, schedule: Schedule, settings: Settings, *, renew: bool) -> Schedule:
    at = settings.timing.one_shot_at
    terms = starters.Terms(
        settings.display_name,
        settings.confirmed_call_site_ids,
        renews_key=renew,
        needed_until=at and at + limits.ONE_SHOT_GRACE,
    )
    return starters.save(person, schedule, terms, partial(_apply, settings))


def _apply(settings: Settings, schedule: Schedule) -> None:
    timing, is_new = settings.timing, schedule._state.adding
    if is_new:
        _require_room(schedule)
    # An overdue firing still happens, unless the times themselves change.
    keeps_times = not is_new and (Timing.of(schedule), schedule.enabled) == (
        timing,
        settings.enabled,
    )
    schedule.cron, schedule.one_shot_at = timing.cron, timing.one_shot_at
    schedule.time_zone, schedule.enabled = timing.time_zone, settings.enabled
    if not keeps_times:
        # Minting takes a moment, in which a one-shot's time may have come.
        firing.plan_next(schedule, settings.chosen_at)
    inputs.keep(schedule, settings.input)


@transaction.atomic
def _set_enabled(caller: Caller, schedule: Schedule, *, enabled: bool) -> None:
    schedule = starters.locked(schedule)
    if schedule.enabled != enabled and not schedule.is_completed:
        schedule.enabled = enabled
        firing.plan_next(schedule, timezone.now())
        starters.touch(schedule)
        starters.record(caller, schedule, "enabled" if enabled else "disabled")


def _require_future(schedule: Schedule) -> None:
    if schedule.one_shot_at and schedule.one_shot_at <= timezone.now():
        message = "The one-shot's time has passed."
        raise Refusal("SCHEDULE_INVALID", message, "Save it with a new time.", status=409)


def _require_room(schedule: Schedule) -> None:
    siblings = schedule.workflow.schedules.all()
    if siblings.filter(schedule_id=schedule.schedule_id).exists():
        message = "The workflow already has a schedule with this id."
        raise Refusal("SCHEDULE_EXISTS", message, "PUT to it, or choose another id.", status=409)
    if siblings.count() >= limits.SCHEDULES_PER_WORKFLOW:
        message = f"A workflow may have at most {limits.SCHEDULES_PER_WORKFLOW} schedules."
        raise Refusal("TOO_MANY_SCHEDULES", message, "Delete one.", status=409)
