"""Notifies a person that a run, a starter or a draft needs them, as approvers are notified.

Add a notice in the transaction that causes it. The sweep then hands it to the channels.
"""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import delivery
from connected_services.limits import MESSAGE_CHARS
from foundation import queue
from foundation.refusals import Refusal
from foundation.text import one_line
from workflows.models import Notice, Run, Schedule, Starter, StarterKey, Trigger, Workflow
from workflows.models.runs import RunStatus


def add(person: str, type: str, title: str, path: str) -> None:
    if delivery.is_configured():
        title = one_line(title, MESSAGE_CHARS)
        Notice.objects.create(
            person=person, type=type, title=title, path=path, due_at=timezone.now()
        )


def notify_blocked(starter: Starter, blocker: Refusal | None) -> None:
    """Notify the starter's creator once for each blocker. The caller saves the starter."""
    if blocker and blocker.code != starter.told_code:
        _tell_creator(starter, "blocked", f"is blocked ({blocker.code})")
    starter.told_code = blocker.code if blocker else ""


def notify_key_expiring(starter: Starter, key: StarterKey) -> None:
    title = f"The key of {starter.noun} “{starter}” expires on {key.expires_at:%Y-%m-%d}"
    add(key.owner, f"{starter.noun}.key_expiring", title, starter.get_absolute_url())


def notify_restored(starter: Starter) -> None:
    news = "was disabled, because the gateway was restored from a backup"
    _tell_creator(starter, "blocked", news)


def notify_missed(trigger: Trigger, code: str) -> None:
    _tell_creator(trigger, "delivery_missed", f"started no run for a delivery ({code})")


def notify_run_failed(run: Run) -> None:
    """Notify the invoker of an unattended run, unless its starter's previous run failed too."""
    for starter, statuses in _starter_of(run):
        # Whoever retried a run expects it to work now.
        if run.previous_id or statuses.first() != RunStatus.FAILED:
            title = f"A run of {starter.noun} “{starter}” failed ({run.error_code})"
            add(run.invoker, f"{starter.noun}.run_failed", title, run.get_absolute_url())


def _starter_of(run: Run) -> Iterator[tuple[Starter, QuerySet[Any, str]]]:
    """Yield the run's starter, if it has one, with how its other runs ended, newest first."""
    ended = Q(run__ended_at__isnull=False) & ~Q(run=run)
    for schedule in Schedule.objects.filter(firings__run=run.first):
        yield schedule, schedule.firings.filter(ended).values_list("run__status", flat=True)
    for trigger in Trigger.objects.filter(deliveries__run=run.first):
        yield trigger, trigger.deliveries.filter(ended).values_list("run__status", flat=True)


def _tell_creator(starter: Starter, type: str, news: str) -> None:
    title = f"{starter.noun.capitalize()} “{starter}” {news}"
    add(starter.creator, f"{starter.noun}.{type}", title, starter.get_absolute_url())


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
