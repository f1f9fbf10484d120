"""What a schedule's creator is told, since nobody is watching it."""

from foundation.refusals import Refusal
from workflows import notices
from workflows.models import Firing, Run, Schedule, ScheduleKey
from workflows.models.runs import RunStatus


def tell_of_blocker(schedule: Schedule, blocker: Refusal | None) -> None:
    """Once for each cause. The caller saves the schedule."""
    if blocker and blocker.code != schedule.told_code:
        title = f"Schedule “{schedule}” is blocked ({blocker.code})"
        notices.tell(schedule.creator, "schedule.blocked", title, schedule.get_absolute_url())
    schedule.told_code = blocker.code if blocker else ""


def tell_of_expiry(schedule: Schedule, key: ScheduleKey) -> None:
    title = f"The key of schedule “{schedule}” expires on {key.expires_at:%Y-%m-%d}"
    notices.tell(key.owner, "schedule.key_expiring", title, schedule.get_absolute_url())


def tell_of_restore(schedule: Schedule) -> None:
    title = f"Schedule “{schedule}” was disabled, because the gateway was restored from a backup"
    notices.tell(schedule.creator, "schedule.blocked", title, schedule.get_absolute_url())


def tell_of_failure(run: Run) -> None:
    """Only of the first in a row."""
    for schedule in Schedule.objects.filter(firings__run=run):
        earlier = Firing.objects.filter(schedule=schedule, run__isnull=False).exclude(run=run)
        if earlier.values_list("run__status", flat=True).first() != RunStatus.FAILED:
            title = f"A run of schedule “{schedule}” failed ({run.error_code})"
            notices.tell(run.invoker, "schedule.run_failed", title, run.get_absolute_url())
