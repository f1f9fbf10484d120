"""`timeout_ms` measures the machine. While a run waits for a person, its clocks are stopped."""

from datetime import timedelta

from django.utils import timezone

from workflows.models import Run, StepRun
from workflows.models.runs import StepStatus


def start(row: StepRun) -> None:
    if row.timeout_ms and row.timeout_at is None and not _is_paused(row):
        row.timeout_at = timezone.now() + timedelta(milliseconds=row.timeout_ms)


def follow_pauses(run: Run) -> None:
    timed = run.steps.filter(status=StepStatus.WAITING, timeout_ms__isnull=False)
    if run.steps.exclude(pause="").exists():
        timed.update(timeout_at=None)
        return
    for row in timed.filter(timeout_at=None):
        start(row)
        timed.filter(pk=row.pk).update(timeout_at=row.timeout_at)
        timed.filter(pk=row.pk, due_at=None).update(due_at=row.timeout_at)


def _is_paused(row: StepRun) -> bool:
    paused = StepRun.objects.filter(run=row.run_id).exclude(pause="")
    return bool(row.pause) or paused.exclude(pk=row.pk).exists()
