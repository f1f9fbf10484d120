"""Creates, changes and deletes schedules. Each action authorises its caller."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from approvals.errors import require_decider
from connected_services import audit, minted_keys
from connected_services.callers.caller import Caller
from foundation.refusals import Forbidden, Refusal
from workflows import drafts, limits, scopes
from workflows.identifiers import new_id
from workflows.models import Role, Run, Schedule, ScheduleKey, Workflow
from workflows.runs import actions as run_actions
from workflows.schedules import admission, blockers, firing, inputs, keys
from workflows.schedules.admission import Needs
from workflows.schedules.inputs import Input
from workflows.schedules.timing import Timing


@dataclass(frozen=True)
class Settings:
    timing: Timing
    display_name: str = ""
    input: Input = field(default_factory=Input)
    enabled: bool = True
    confirmed_call_site_ids: Collection[str] = ()
    chosen_at: datetime = field(default_factory=timezone.now)


def visible_schedules(caller: Caller) -> QuerySet[Schedule]:
    in_my_scopes = Q(workflow__scope__in=scopes.scopes_of(caller.subject))
    mine = Schedule.objects.filter(in_my_scopes | Q(creator=caller.subject))
    return mine.select_related("workflow__binding__revision__workflow", "last_run")


def get_schedule(caller: Caller, workflow: Workflow, schedule_id: str) -> Schedule:
    if (
        found := visible_schedules(caller)
        .filter(workflow=workflow, schedule_id=schedule_id)
        .first()
    ):
        return found
    message, next_action = "The workflow has no such schedule.", "List its schedules."
    raise Refusal("WORKFLOW_SCHEDULE_NOT_FOUND", message, next_action, status=404)


def is_creator(caller: Caller, schedule: Schedule) -> bool:
    """Return whether the caller is the creator in person."""
    # Their agents do not count, because the schedule's key may reach more than an agent does.
    return caller.is_person and caller.subject == schedule.creator


def may_stop(caller: Caller, schedule: Schedule) -> bool:
    return caller.subject == schedule.creator or scopes.has_role(
        caller.subject, schedule.workflow.scope_id, Role.BINDER
    )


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
    _require_creator(person, schedule)
    return _save(person, schedule, settings, renew=False)


def renew_key(person: Caller, schedule: Schedule) -> Schedule:
    _require_creator(person, schedule)
    _require_future(schedule)
    if schedule.was_rebound_by_another:
        raise blockers.unconfirmed("by someone else")
    same = Settings(
        Timing.of(schedule), schedule.display_name, inputs.input_of(schedule), schedule.enabled
    )
    return _save(person, schedule, same, renew=True)


def enable(person: Caller, schedule: Schedule) -> None:
    _require_creator(person, schedule)
    _require_future(schedule)
    if blocker := blockers.local_blocker(schedule):
        raise blocker
    _set_enabled(person, schedule, enabled=True)


def disable(person: Caller, schedule: Schedule) -> None:
    """Stop future firings. A run that is under way continues."""
    _require_stopper(person, schedule)
    _set_enabled(person, schedule, enabled=False)


def run_now(person: Caller, schedule: Schedule) -> Run:
    _require_creator(person, schedule)
    return firing.fire_now(schedule)


def delete(person: Caller, schedule: Schedule) -> bool:
    """Delete the schedule and stop its run. Return False if NyxID has not yet revoked its key."""
    _require_stopper(person, schedule)
    with transaction.atomic():
        schedule = _locked(schedule)
        key_ids = list(schedule.keys.values_list("pk", flat=True))
        delete_locked(person, schedule)
    minted_keys.revoke_pending(person)
    return not keys.pending().filter(pk__in=key_ids).exists()


def delete_locked(person: Caller, schedule: Schedule) -> None:
    """Delete a locked schedule without checking who asks. Its key is left to be revoked."""
    if key := schedule.key:
        minted_keys.retire(key)
    if run := schedule.open_run:
        run_actions.stop_if_running(person, run, "Its schedule was deleted.")
    inputs.drop(schedule)
    _audit(person, schedule, "deleted")
    schedule.delete()


def _save(person: Caller, schedule: Schedule, settings: Settings, *, renew: bool) -> Schedule:
    workflow, timing = schedule.workflow, settings.timing
    needs, name = admission.of_workflow(workflow), settings.display_name or workflow.name
    scopes.get_scope(person, workflow.scope_id, needs.role)
    needs.require_confirmed(settings.confirmed_call_site_ids, schedule.standing_confirmations)
    if drift := blockers.drift_blocker(person, workflow):
        raise drift
    if not renew and _can_keep_key(schedule, needs, timing):
        minted_keys.revoke_pending(person)
        return _write(person, schedule, name, settings, needs, None)
    _require_no_run(schedule)
    key = ScheduleKey(
        workflow=workflow,
        schedule_name=name,
        service_ids=needs.service_ids,
        expires_at=_key_expiry(timing),
    )
    with minted_keys.minting(person, key):
        return _write(person, schedule, name, settings, needs, key)


@transaction.atomic
def _write(
    person: Caller,
    schedule: Schedule,
    name: str,
    settings: Settings,
    needs: Needs,
    key: ScheduleKey | None,
) -> Schedule:
    timing, is_new = settings.timing, schedule._state.adding
    # The revision that was admitted. The row that is about to be locked may show a newer one.
    admitted = run_actions.runnable_binding(schedule.workflow).revision
    if is_new:
        drafts.lock(schedule.workflow)
        _require_room(schedule)
    else:
        schedule = _locked(schedule)
    # An overdue firing still happens, unless the times themselves change.
    keeps_times = not is_new and (Timing.of(schedule), schedule.enabled) == (
        timing,
        settings.enabled,
    )
    schedule.display_name, schedule.enabled = name, settings.enabled
    schedule.cron, schedule.one_shot_at = timing.cron, timing.one_shot_at
    schedule.time_zone, schedule.confirmed_writes = timing.time_zone, needs.writes
    schedule.confirmed_revision = admitted
    schedule.finding_code = schedule.finding_message = schedule.told_code = ""
    if not keeps_times:
        # Minting takes a moment, in which a one-shot's time may have come.
        firing.plan_next(schedule, settings.chosen_at)
    _touch(schedule)
    inputs.keep(schedule, settings.input)
    if key:
        _require_no_run(schedule)
        keys.activate(key, schedule)
    keys.schedule_expiry_warning(schedule)
    _audit(person, schedule, "created" if is_new else "changed")
    return schedule


def _can_keep_key(schedule: Schedule, needs: Needs, timing: Timing) -> bool:
    key = schedule.key
    if key is None or key.service_ids != needs.service_ids:
        return False
    needed_until = (
        _key_expiry(timing) if timing.one_shot_at else timezone.now() + limits.KEY_WARNING
    )
    return key.expires_at >= needed_until and schedule.finding_code != blockers.KEY_UNUSABLE


def _key_expiry(timing: Timing) -> datetime:
    if timing.one_shot_at:
        return timing.one_shot_at + limits.ONE_SHOT_GRACE
    return timezone.now() + limits.KEY_LIFETIME


@transaction.atomic
def _set_enabled(caller: Caller, schedule: Schedule, *, enabled: bool) -> None:
    schedule = _locked(schedule)
    if schedule.enabled != enabled and not schedule.is_completed:
        schedule.enabled = enabled
        firing.plan_next(schedule, timezone.now())
        _touch(schedule)
        _audit(caller, schedule, "enabled" if enabled else "disabled")


def _locked(schedule: Schedule) -> Schedule:
    if fresh := Schedule.objects.select_for_update(no_key=True).filter(pk=schedule.pk).first():
        return fresh
    raise firing.changed_meanwhile()


def _touch(schedule: Schedule) -> None:
    schedule.version, schedule.updated_at = schedule.version + 1, timezone.now()
    schedule.outage = ""
    schedule.save()


def _require_creator(person: Caller, schedule: Schedule) -> None:
    require_decider(person, _page(schedule))
    if not is_creator(person, schedule):
        message = "A schedule runs as its creator, so only they change it or run it."
        raise Forbidden("credential_denied", message, "Make a schedule of your own.")


def _require_stopper(person: Caller, schedule: Schedule) -> None:
    """Require the creator or a binder, in person."""
    # No rule applies to stopping a schedule, and only a person could undo it.
    require_decider(person, _page(schedule))
    if person.subject != schedule.creator:
        scopes.get_scope(person, schedule.workflow.scope_id, Role.BINDER)


def _page(schedule: Schedule) -> str:
    return reverse("admin:workflows_schedule_change", args=[schedule.pk])


def _require_future(schedule: Schedule) -> None:
    if schedule.one_shot_at and schedule.one_shot_at <= timezone.now():
        message = "The one-shot's time has passed."
        raise Refusal("SCHEDULE_INVALID", message, "Save it with a new time.", status=409)


def _require_no_run(schedule: Schedule) -> None:
    """Refuse to replace the key while a run is using it."""
    if run := schedule.open_run:
        raise firing.run_under_way(run)


def _require_room(schedule: Schedule) -> None:
    siblings = schedule.workflow.schedules.all()
    if siblings.filter(schedule_id=schedule.schedule_id).exists():
        message = "The workflow already has a schedule with this id."
        raise Refusal("SCHEDULE_EXISTS", message, "PUT to it, or choose another id.", status=409)
    if siblings.count() >= limits.SCHEDULES_PER_WORKFLOW:
        message = f"A workflow may have at most {limits.SCHEDULES_PER_WORKFLOW} schedules."
        raise Refusal("TOO_MANY_SCHEDULES", message, "Delete one.", status=409)


def _audit(caller: Caller, schedule: Schedule, what: str) -> None:
    audit.record_action(caller, f"schedule_{what}", schedule.schedule_id)
