"""Ending a run, under its lock. The caller saves it."""

from functools import partial

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from connected_services.execution import actions
from connected_services.models.call import Call
from workflows.models import Run, StepRun
from workflows.models.runs import OPEN, RunStatus, StepStatus
from workflows.runs import service_calls, values


def end(run: Run, status: RunStatus, code: str = "", error: str = "", actor: str = "") -> None:
    now = timezone.now()
    run.status, run.ended_at = status, now
    run.error_code, run.error_ref = code, values.store_error(run, error)
    run.steps.filter(status__in=OPEN).update(
        status=StepStatus.CANCELLED, pause="", due_at=None, ended_at=now, version=F("version") + 1
    )
    values.retire(run)
    if status != RunStatus.COMPLETED:
        # Afterwards, because a call locks its step and must not find it the other way round.
        # Should this be lost, the check before dispatch still holds the calls back.
        transaction.on_commit(partial(cancel_unsent_calls, run, actor))


def take_back(run: Run, row: StepRun, call: Call | None) -> None:
    """Undo what a worker began for a step while its run was ending."""
    values.drop_credential(run)
    if call:
        run.steps.filter(pk=row.pk, status=StepStatus.CANCELLED).update(call=call)
        actions.stop_call(call, actor="")


def cancel_unsent_calls(run: Run, actor: str = "") -> None:
    for call in service_calls.unsent_calls(run):
        actions.stop_call(call, actor)
