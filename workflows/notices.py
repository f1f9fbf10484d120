"""Notifies a person that a run, a schedule or a draft needs them, as approvers are notified.

Add a notice in the transaction that causes it. The sweep then hands it to the channels.
"""

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from approvals import delivery
from connected_services.limits import MESSAGE_CHARS
from foundation import queue
from foundation.refusals import Refusal
from foundation.text import one_line
from workflows.models import Firing, Notice, Run, Schedule, ScheduleKey, Workflow
from workflows.models.runs import RunStatus


def add(person: str, type: str, title: str, path: str) -> None:
    if delivery.is_configured():
        title = one_line(title, MESSAGE_CHARS)
        Notice.objects.create(
            person=person, type=type, title=title, path=path, due_at=timezone.now()
        )


def notify_blocked(schedule: Schedule, blocker: Refusal | None) -> None:
    """Notify the schedule's creator once for each blocker. The caller saves the schedule."""
    if blocker and blocker.code != schedule.told_code:
        title = f"Schedule “{schedule}” is blocked ({blocker.code})"
        add(schedule.creator, "schedule.blocked", title, schedule.get_absolute_url())
    schedule.told_code = blocker.code if blocker else ""


def notify_key_expiring(schedule: Schedule, key: ScheduleKey) -> None:
    title = f"The key of schedule “{schedule}” expires on {key.expires_at:%Y-%m-%d}"
    add(key.owner, "schedule.key_expiring", title, schedule.get_absolute_url())


def notify_restored(schedule: Schedule) -> None:
    title = f"Schedule “{schedule}” was disabled, because the gateway was restored from a backup"
    add(schedule.creator, "schedule.blocked", title, schedule.get_absolute_url())


def notify_run_failed(run: Run) -> None:
    """Notify the invoker of a scheduled run, unless the schedule's previous run failed too."""
    for schedule in Schedule.objects.filter(firings__run=run):
        earlier = Firing.objects.filter(schedule=schedule, run__isnull=False).exclude(run=run)
        if earlier.values_list("run__status", flat=True).first() != RunStatus.FAILED:
            title = f"A run of schedule “{schedule}” failed ({run.error_code})"
            add(run.invoker, "schedule.run_failed", title, run.get_absolute_url())


def notify_declined(workflow: Workflow) -> None:
    title = f"A binder declined to bind “{workflow}”"
    add(workflow.binding_requested_by, "binding.declined", title, workflow.studio_url)


def sweep_notices() -> None:
    queue.sweep(Notice.objects.all(), _hand_over)


@transaction.atomic
def _hand_over(notice: Notice) -> None:
    deleted, _ = Notice.objects.filter(pk=notice.pk).delete()
    if deleted:
        delivery.add(_compose(notice))


def _compose(notice: Notice) -> delivery.Notification:
    url = settings.PUBLIC_URL + notice.path
    event = {
        "type": notice.type,
        "id": str(notice.pk),
        "person": notice.person,
        "title": notice.title,
        "url": url,
    }
    return delivery.Notification([notice.person], event, notice.title, notice.title)
