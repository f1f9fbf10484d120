"""Ending a run or some of its steps, under its lock. The caller saves the run."""

from functools import partial

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from connected_services.execution import actions
from connected_services.models.call import Call
from workflows import notices
from workflows.models import Run, StepRun, Trigger, values
from workflows.models.runs import OPEN, RunMode, RunStatus, StepStatus
from workflows.runs import clocks, frames, service_calls


def end(run: Run, status: RunStatus, code: str = "", error: str = "", actor: str = "") -> None:
    run.status, run.ended_at = status, timezone.now()
    run.error_code, run.error_ref = code, values.store_error(run, error)
    _cancel(run.steps.filter(status__in=OPEN))
    values.start_retention(run)
    if run.mode == RunMode.DURABLE:
        if status == RunStatus.FAILED:
            notices.notify_run_failed(run)
        # A delivery may be waiting for this run's place.
        triggers = Trigger.objects.filter(deliveries__run=run.origin_id or run.pk)
        for trigger_id in triggers.values_list("pk", flat=True):
            Trigger.enqueue(trigger_id)
    if status != RunStatus.COMPLETED:
        # After the commit, because a call is always locked before its step.
        # Should this be lost, the check before dispatch still stops the calls.
        transaction.on_commit(partial(cancel_unsent_calls, run, actor))


def cancel_steps_inside(run: Run, parent: StepRun) -> None:
    """Cancel a step's unfinished descendants. A write in flight still gets its receipt."""
    cancelled: set[int] = set()
    level = [parent.pk]
    while level:
        rows = StepRun.objects.filter(parent__in=level, status__in=OPEN)
        level = list(rows.values_list("pk", flat=True))
        cancelled.update(level)
        if rows.filter(call__is_read=False).exists():
            frames.mark_as_written(parent)
        _cancel(rows)
    clocks.sync_with_pauses(run)
    transaction.on_commit(partial(_cancel_calls_of, run, cancelled))


def undo_for_cancelled_step(run: Run, row: StepRun, call: Call | None) -> None:
    """Cancel the call, and drop the credential, that a worker added to a cancelled step."""
    has_ended = Run.objects.filter(pk=run.pk).exclude(status=RunStatus.RUNNING).exists()
    if has_ended:
        values.credential(run).drop()
    cancelled = run.steps.filter(pk=row.pk, status=StepStatus.CANCELLED)
    if call and (cancelled.update(call=call) or has_ended):
        actions.stop_call(call, actor="")


def cancel_unsent_calls(run: Run, actor: str = "") -> None:
    for call in service_calls.unsent_calls(run):
        actions.stop_call(call, actor)


def _cancel_calls_of(run: Run, step_ids: set[int]) -> None:
    for call in service_calls.unsent_calls(run):
        if service_calls.step_id_of(call) in step_ids:
            actions.stop_call(call, actor="")


def _cancel(rows: QuerySet[StepRun]) -> None:
    rows.update(
        status=StepStatus.CANCELLED,
        pause="",
        due_at=None,
        ended_at=timezone.now(),
        version=F("version") + 1,
    )
