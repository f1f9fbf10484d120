from uuid import UUID

from celery import shared_task

from connected_services.execution import capacity, dispatch, ledger, reconciliation
from connected_services.models.call import ReadBack, Status


@shared_task
def advance_call(call_id: str) -> None:
    """Dispatch or reconcile a call, by its state. A stale or repeated message does nothing."""
    if (call := ledger.calls_with_id.first(UUID(call_id))) is None:
        return
    with capacity.worker_threads.one_for((call.owner, call.caller)) as has_slot:
        if not has_slot:
            # The caller is using its whole share of this worker. The sweep requeues the call.
            return
        if call.status == Status.PENDING:
            dispatch.dispatch(call)
        elif call.read_back == ReadBack.PENDING:
            reconciliation.reconcile_with_kept_credential(call)
