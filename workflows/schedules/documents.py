"""Builds a schedule's JSON. Its scope sees its state, and only its creator sees its input."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from connected_services.callers.caller import Caller
from workflows import limits
from workflows.models import Firing, Schedule
from workflows.runs.documents import status_of
from workflows.schedules import inputs
from workflows.schedules.timing import Timing
from workflows.unattended import documents as shared
from workflows.unattended.actions import is_creator
from workflows.unattended.documents import time

RECURRING, ONE_SHOT = "RecurringCron", "OneShotAtUtc"


def summary(caller: Caller, schedule: Schedule) -> dict[str, Any]:
    given = asdict(inputs.input_of(schedule)) if is_creator(caller, schedule) else {}
    return {
        "scheduleId": schedule.schedule_id,
        **shared.summary(schedule),
        "scheduleMode": RECURRING if schedule.cron else ONE_SHOT,
        "cronExpression": schedule.cron,
        "oneShotFireAt": time(schedule.one_shot_at),
        "timezone": schedule.time_zone,
        "completed": schedule.is_completed,
        "prompt": given.get("prompt"),
        "headers": given.get("headers"),
        "nextFireAt": time(schedule.next_fire_at),
        "nextFireTimes": list(map(time, upcoming(schedule))),
        "lastFireAt": time(schedule.last_run.created_at if schedule.last_run else None),
        "fireCount": schedule.firings.exclude(run=None).count(),
        "url": settings.PUBLIC_URL + schedule.get_absolute_url(),
    }


def detail(caller: Caller, schedule: Schedule) -> dict[str, Any]:
    fires = [_firing(each) for each in recent_firings(schedule)]
    return {"schedule": summary(caller, schedule), "recentFires": fires}


def upcoming(schedule: Schedule) -> list[datetime]:
    """Return the next five firing times, starting with one that is overdue."""
    if schedule.next_fire_at is None:
        return []
    since = max(schedule.next_fire_at, timezone.now())
    return [schedule.next_fire_at, *Timing.of(schedule).next_few(since, 4)]


def recent_firings(schedule: Schedule) -> QuerySet[Firing]:
    return schedule.firings.prefetch_related("run__sequels")[: limits.SHOWN_FIRINGS]


def _firing(firing: Firing) -> dict[str, Any]:
    run = firing.run and firing.run.latest
    return {
        "scheduledFireAt": time(firing.due_at),
        "manual": firing.is_manual,
        "runId": run and str(run.pk),
        "status": status_of(run) if run else "skipped",
        "count": firing.count,
        "errorCode": (run.error_code if run else firing.skip_code) or None,
        "error": firing.skip_message or None,
    }
