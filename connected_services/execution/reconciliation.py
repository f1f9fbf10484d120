"""Reconciles an uncertain write by reading it back."""

from copy import copy
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from connected_services import limits
from connected_services.callers.standing import AgentPaused
from connected_services.execution import ledger, payloads, read_back, receipts
from connected_services.execution.checkpoints import Checkpoint
from connected_services.execution.identifiers import add_identifiers
from connected_services.execution.read_back import UNAVAILABLE, Finding
from connected_services.models.call import Call, ReadBack, Status
from connected_services.nyxid import delegation
from connected_services.nyxid.credentials import Credential
from connected_services.proto.contracts_pb2 import Admission, Receipt
from connected_services.vault import VaultKeyMissing
from foundation.database import Outage, detect_outage, retry_through_outage
from foundation.refusals import Refusal
from foundation.text import json_text


def reconcile_with_kept_credential(call: Call) -> None:
    admission = payloads.admission_of(call.pk)
    if admission and _is_settling(call, admission):
        return
    try:
        kept = payloads.credential(call).usable()
        credential = kept and delegation.refreshed(kept)
    except (AgentPaused, VaultKeyMissing):
        # The sweep requeues it, until it has waited too long.
        return
    except Refusal:
        credential = None
    if admission and credential:
        reconcile(call, admission, credential, limits.SAVE_PATIENCE)
    else:
        conclude(call, UNAVAILABLE)


def _is_settling(call: Call, admission: Admission) -> bool:
    """Whether it is too early for the read-back. The sweep requeues the call when it is due."""
    # A repeated queue message must not use up the only read-back early.
    delay = ledger.read_back_delay(admission)
    return bool(delay and call.unclear_at and timezone.now() < call.unclear_at + delay)


def reconcile(
    call: Call, admission: Admission, credential: Credential, retry_for: timedelta
) -> None:
    """Read a write back and save the finding, retrying for `retry_for` if the database is down."""
    deadline = ledger.watchdog_deadline()
    if not ledger.change(call, "reading_back", read_back=ReadBack.RUNNING, due_at=deadline):
        return
    Checkpoint.DURING_READ_BACK.reach(call)
    finding = read_back.find_write(call, admission, credential)

    def save() -> None:
        # A commit that fails has already changed the object that it was given.
        conclude(copy(call), finding, keeps_record=admission.view.whole_body)

    try:
        with detect_outage():
            save()
    except Outage:
        retry_through_outage(save, retry_for)


def conclude(call: Call, finding: Finding, *, keeps_record: bool = False) -> None:
    verdict = finding.verdict
    if verdict == ReadBack.APPLIED:
        _record_applied(call, finding, keeps_record=keeps_record)
    elif verdict == ReadBack.NOT_APPLIED:
        ledger.move(call, _not_found(call), "read_back", read_back=verdict)
    else:
        # Before a retry, the call may be one that was settled earlier. It stays settled.
        advice = receipts.DO_NOT_REPEAT if call.status == Status.UNCERTAIN else call.next_action
        ledger.change(call, "read_back", read_back=verdict, due_at=None, next_action=advice)


def _record_applied(call: Call, finding: Finding, *, keeps_record: bool) -> None:
    """Mark the call as applied, overriding any concurrent change by the sweep or a person."""
    receipt = receipts.applied(finding.resource_id)
    add_identifiers(receipt, finding.identifiers)
    while call.status != Status.SUCCESS:
        with transaction.atomic():
            if not ledger.move(call, receipt, "read_back", read_back=ReadBack.APPLIED):
                call.refresh_from_db()
            elif keeps_record:
                # It stands in for the answer that was lost.
                payloads.keep_result(call, {"body": json_text(finding.record)})
    ledger.withdraw_approval(call)


def _not_found(call: Call) -> Receipt:
    code = "READ_BACK_NOT_APPLIED"
    message = "The write got no clear answer, and the service has no record of it."
    if call.cancel_requested:
        return receipts.not_applied(Status.CANCELLED, code, message, "")
    advice = f"Send it again with POST /api/calls/{call.pk}/retry, or make the same call again."
    return receipts.not_applied(Status.ERROR, code, message, advice)
