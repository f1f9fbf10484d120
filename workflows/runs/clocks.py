"""Tracks each step's `timeout_ms`, which does not count the time spent waiting for a person."""

from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from workflows.models import Run, StepRun
from workflows.models.runs import Pause, StepStatus


def start(row: StepRun) -> None:
    if row.timeout_ms and row.timeout_at is None and not _is_paused(row):
        row.timeout_at = timezone.now() + timedelta(milliseconds=row.timeout_ms)


def sync_with_pauses(run: Run) -> None:
    """Stop the run's timeouts while it waits for a person, and restart them afterwards."""
    timed = run.steps.filter(status=StepStatus.WAITING, timeout_ms__isnull=False)
    if _awaiting_people(run.pk).exists():
        timed.update(timeout_at=None)
        return
    for row in timed.filter(timeout_at=None):
        start(row)
        timed.filter(pk=row.pk).update(timeout_at=row.timeout_at)
        timed.filter(pk=row.pk, due_at=None).update(due_at=row.timeout_at)


def _is_paused(row: StepRun) -> bool:
    return bool(row.pause) or _awaiting_people(row.run_id).exclude(pk=row.pk).exists()


def _awaiting_people(run_id: UUID) -> QuerySet[StepRun]:
    return StepRun.objects.filter(run=run_id).exclude(pause="").exclude(pause=Pause.SIGNAL)
