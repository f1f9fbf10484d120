"""A schedule's own NyxID key."""

from datetime import timedelta

from django.db.models import F, QuerySet

from connected_services import minted_keys
from connected_services.callers.bearer import agent_of
from connected_services.callers.caller import Caller
from connected_services.models.minted_key import KeyState
from workflows import limits
from workflows.models import Schedule, ScheduleKey


def activate(key: ScheduleKey, schedule: Schedule) -> None:
    """Make this the schedule's key, and retire the previous one. Hold the schedule's lock."""
    if earlier := schedule.key:
        minted_keys.retire(earlier)
    minted_keys.activate(key, schedule=schedule)


def schedule_expiry_warning(schedule: Schedule) -> None:
    """Set when to warn of the key's expiry. A one-shot's key lasts long enough to need none."""
    notice = limits.KEY_WARNING if schedule.cron else timedelta()
    schedule.keys.filter(state=KeyState.ACTIVE).update(due_at=F("expires_at") - notice)


def caller_for(key: ScheduleKey) -> Caller | None:
    """Return the caller that the schedule's runs act as, or None once the key has expired."""
    credential = minted_keys.credential_of(key)
    return Caller(key.owner, agent_of(credential), credential) if credential else None


def pending() -> QuerySet[ScheduleKey]:
    return ScheduleKey.objects.filter(state=KeyState.REVOCATION_PENDING)
