"""Ending a run, under its lock. The caller saves it."""

from functools import partial

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from connected_services.execution import actions
from connected_services.models.call import NOT_YET_SENT, Call
from connected_services.text import one_line
from workflows import limits
from workflows.models import Run
from workflows.models.runs import OPEN, RunStatus, StepStatus
from workflows.runs import values


def end(run: Run, status: RunStatus, code: str = "", error: str = "", actor: str = "") -> None:
    now = timezone.now()
    run.status, run.ended_at = status, now
    run.error_code, run.error = code, one_line(error, limits.ERROR_CHARS)
    run.steps.filter(status__in=OPEN).update(
        status=StepStatus.CANCELLED, pause="", due_at=None, ended_at=now, version=F("version") + 1
    )
    values.retire(run)
    if status != RunStatus.COMPLETED:
        # Afterwards, because a call locks its step and must not find it the other way round.
        # Should this be lost, the check before dispatch still holds the calls back.
        transaction.on_commit(partial(cancel_unsent_calls, run, actor))


def cancel_unsent_calls(run: Run, actor: str = "") -> None:
    unsent = Call.objects.filter(
        owner=run.invoker,
        caller=run.caller,
        idempotency_key__startswith=f"run:{run.pk}:",
        status__in=NOT_YET_SENT,
    )
    for call in unsent:
        actions.stop_call(call, actor)
