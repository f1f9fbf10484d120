"""The functions that workflow runs register with the executor's hooks."""

from django.db.models import QuerySet
from django.utils import timezone

from connected_services.models.call import Call, Status
from foundation import statements
from foundation.prepared import prepared
from foundation.refusals import Forbidden, Refusal
from workflows import scopes
from workflows.binding import proofs
from workflows.models import Role, Run, StepRun
from workflows.models.runs import OPEN, RunMode
from workflows.runs import fan_outs, frames
from workflows.runs.service_calls import idempotency_key_of, step_id_of


def may_send(call: Call) -> bool:
    """Return False to defer a run's call, or raise a Refusal to end it."""
    if (step_id := step_id_of(call)) is None:
        return True
    (row,) = _with_its_binding(step_id)
    run = row.run
    if row.status not in OPEN or call.idempotency_key != idempotency_key_of(row):
        message = "The run has ended, or has moved past this call."
        raise Refusal("WORKFLOW_RUN_ENDED", message, "Start a new run.", status=409)
    role = Role.BINDER if run.mode == RunMode.DURABLE and not call.is_read else Role.RUNNER
    if not scopes.has_role(run.invoker, run.binding.revision.workflow.scope_id, role):
        message = f"The invoker no longer has the {role} role in the scope."
        raise Forbidden("ROLE_REQUIRED", message, "Ask an admin of the scope.")
    proofs.live_grant(run.binding, frames.call_site_of(run, row))
    return not row.nesting or fan_outs.is_within_concurrency(row)


def wake_step(call: Call) -> None:
    """Make the call's step due, in the transaction that changes the call."""
    if call.status == Status.RUNNING or (step_id := step_id_of(call)) is None:
        return
    for row in _lock_open_step(step_id):
        if call.idempotency_key == idempotency_key_of(row):
            due = {"due_at": timezone.now(), "claims": 0}
            statements.update(StepRun, {"id": step_id}, due, counter="version")
            Run.enqueue(row.run_id)


@prepared
def _with_its_binding(step_id: int) -> QuerySet[StepRun]:
    return StepRun.objects.select_related("run__binding__revision__workflow").filter(pk=step_id)


@prepared
def _lock_open_step(step_id: int) -> QuerySet[StepRun]:
    return StepRun.objects.select_for_update(no_key=True).filter(pk=step_id, status__in=OPEN)
