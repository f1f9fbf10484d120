"""Settling an uncertain write by reading it back."""

from contextlib import suppress

from connected_services.execution import ledger, payloads, read_back, receipts
from connected_services.execution.checkpoints import Checkpoint
from connected_services.execution.read_back import UNAVAILABLE, Finding
from connected_services.models.call import Call, ReadBack, Status
from connected_services.nyxid import delegation
from connected_services.nyxid.credentials import Credential
from connected_services.proto.contracts_pb2 import Admission
from connected_services.refusals import Refusal


def reconcile_with_kept_credential(call: Call) -> None:
    admission, kept = payloads.admission_of(call.pk), payloads.credential_of(call)
    credential = None
    with suppress(Refusal):
        credential = kept and delegation.refreshed(kept)
    if admission and credential:
        reconcile(call, admission, credential)
    else:
        conclude(call, UNAVAILABLE)


def reconcile(call: Call, admission: Admission, credential: Credential) -> None:
    deadline = ledger.watchdog_deadline()
    if not ledger.change(call, "reading_back", read_back=ReadBack.RUNNING, due_at=deadline):
        return
    Checkpoint.DURING_READ_BACK.reach(call)
    conclude(call, read_back.look(call, admission, credential))


def conclude(call: Call, finding: Finding) -> None:
    event, verdict = "read_back", finding.verdict
    if verdict == ReadBack.APPLIED:
        ledger.move(call, receipts.applied(finding.resource_id), event, read_back=verdict)
    elif verdict == ReadBack.NOT_APPLIED:
        receipt = receipts.not_applied(
            Status.ERROR,
            "READ_BACK_NOT_APPLIED",
            "The write got no clear answer, and the service has no record of it.",
            f"Send it again with POST /api/calls/{call.pk}/retry, or make the same call again.",
        )
        ledger.move(call, receipt, event, read_back=verdict)
    else:
        ledger.change(
            call, event, read_back=verdict, due_at=None, next_action=receipts.DO_NOT_REPEAT
        )
