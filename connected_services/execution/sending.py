"""Sends a claimed call and saves its outcome."""

import logging
import time
from contextlib import suppress

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from connected_services import audit, limits
from connected_services.execution import (
    documents,
    downloads,
    kept_answers,
    ledger,
    management,
    payloads,
    projection,
    receipts,
)
from connected_services.execution.checkpoints import Checkpoint
from connected_services.execution.identifiers import add_identifiers, identifiers_in
from connected_services.execution.outcomes import UNAUTHORIZED, receipt_for, receipt_for_write
from connected_services.execution.projection import Outcome
from connected_services.files import storage
from connected_services.models.call import NOT_YET_SENT, Call, Status
from connected_services.nyxid import proxy
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import retry_after
from connected_services.nyxid.transport import Answer, Body, NoAnswer, NotSent, Throttled
from connected_services.proto.contracts_pb2 import Admission, Profile
from foundation.database import Outage, detect_outage, retry_through_outage

logger = logging.getLogger(__name__)

_SELECT_AGAIN = "To use this answer again, give only `from_call` (this call_id) and a `select`."


def send_and_save(
    call: Call, admission: Admission, credential: Credential, secret: str = ""
) -> Outcome:
    outcome = _send(call, admission, credential, secret)
    if call.queued_at and outcome.receipt.error_code == UNAUTHORIZED and not credential.is_key:
        outcome = Outcome(receipts.authorization_required())
    Checkpoint.BEFORE_SAVE.reach(call)
    _save_despite_outage(call, admission, outcome)
    return outcome


def _save_despite_outage(call: Call, admission: Admission, outcome: Outcome) -> None:
    """Save the outcome, retrying through a database outage: only this thread has the answer."""
    attempt = call.attempt

    def save() -> None:
        # A cancel or the sweep may have changed the call meanwhile. The answer still counts.
        while not _save(call, admission, outcome, attempt):
            call.refresh_from_db()

    def save_unless_saved() -> None:
        if not _is_saved(call, outcome, attempt):
            save()

    try:
        with detect_outage():
            save()
    except Outage:
        logger.warning("The database is down; retrying to save the answer to %s", call.pk)
        retry_for = limits.SAVE_PATIENCE if call.queued_at else limits.WATCHDOG_GRACE
        retry_through_outage(save_unless_saved, retry_for)


def _is_saved(call: Call, outcome: Outcome, attempt: int) -> bool:
    """Whether the outcome is already saved. A commit can succeed as its connection breaks."""
    call.refresh_from_db()
    fields = ledger.receipt_fields(outcome.receipt) | {"attempt": attempt, "resolved_by": ""}
    return all(getattr(call, name) == value for name, value in fields.items())


def _send(call: Call, admission: Admission, credential: Credential, secret: str) -> Outcome:
    if (timeout := _time_left(call)) <= 0:
        message = "The process that had claimed this call stalled, and did not send it."
        return Outcome(receipts.too_late(Status.ERROR, message))
    # Found out halfway through sending, a lost file would leave the write uncertain.
    if not all(map(storage.is_intact, payloads.stored_contents(admission))):
        return Outcome(receipts.file_lost())
    try:
        if call.changes_nyxid:
            answer = management.send(admission, credential, secret, call.provider_key, timeout)
            Checkpoint.AFTER_SEND.reach(call)
            return Outcome(management.receipt_for(answer, secret))
        return _send_through_proxy(call, admission, credential, timeout)
    except Throttled as error:
        return Outcome(receipts.throttled(error.retry_after), may_go_later=True)
    except NotSent:
        return Outcome(receipts.unreachable(), may_go_later=True)
    except (NoAnswer, storage.StorageFailed) as error:
        if call.is_read:
            return projection.failed("NYXID_CONNECTED_SERVICE_READ_UNVERIFIED", str(error))
        return Outcome(receipts.uncertain("NYXID_CONNECTED_SERVICE_EFFECT_UNVERIFIED", str(error)))


def _time_left(call: Call) -> float:
    """Return the seconds left to send in, before the claim's lease expires."""
    # After that the call may have been resolved, or sent again.
    now = timezone.now()
    return min(float(settings.PROXY_TIMEOUT), ((call.due_at or now) - now).total_seconds())


def _send_through_proxy(
    call: Call, admission: Admission, credential: Credential, timeout: float
) -> Outcome:
    """Send the call. Retry a read, within the timeout, after a 429 with a short Retry-After."""
    deadline = time.monotonic() + timeout
    retries_left = limits.READ_RETRIES if call.is_read else 0
    max_bytes = projection.read_limit(admission.view) if call.is_read else limits.RESPONSE_BYTES
    while True:
        with proxy.opened(
            admission.instance,
            admission.request,
            credential,
            idempotency_key=call.provider_key,
            max_bytes=max_bytes,
            timeout=timeout,
        ) as streamed:
            if downloads.is_file(streamed, call, admission):
                return downloads.download(streamed, call, admission, credential)
            answer = proxy.redacted(streamed.whole(), credential)
        pause = retry_after(answer) if answer.status == 429 and retries_left else None
        if pause is None or pause > limits.READ_RETRY_WAIT:
            break
        retries_left, timeout = retries_left - 1, deadline - time.monotonic() - pause
        if timeout <= 0:
            break
        time.sleep(pause)
    Checkpoint.AFTER_SEND.reach(call)
    return _outcome_of(answer, call, admission)


def _outcome_of(answer: Answer, call: Call, admission: Admission) -> Outcome:
    if admission.view.whole_body:
        outcome = whole_body(answer, admission, is_read=call.is_read)
    elif call.is_read and (admission.view.select or admission.view.outline):
        outcome = _select_and_keep(answer, call, admission)
    elif call.is_read:
        outcome = projection.project(answer, admission, documents.room_for_data(call))
    else:
        outcome = Outcome(receipt_for_write(answer, admission))
    if not call.is_read and outcome.receipt.status == Status.SUCCESS:
        add_identifiers(outcome.receipt, identifiers_in(answer.json, admission.profile))
    return outcome


def _select_and_keep(answer: Answer, call: Call, admission: Admission) -> Outcome:
    room = documents.room_for_data(call) - kept_answers.SUMMARY_BYTES - len(_SELECT_AGAIN)
    outcome = projection.project(answer, admission, room)
    if not projection.can_select_again(answer, outcome):
        return outcome
    # The read has its result either way.
    with suppress(Outage), detect_outage():
        if kept := kept_answers.keep(call, admission, answer):
            outcome.result["kept_answer"] = kept_answers.summary(kept)
            if admission.view.outline or outcome.receipt.status != Status.SUCCESS:
                advice = f"{outcome.receipt.next_action} {_SELECT_AGAIN}"
                outcome.receipt.next_action = advice.strip()
    return outcome


def _save(call: Call, admission: Admission, outcome: Outcome, attempt: int) -> bool:
    receipt = outcome.receipt
    if call.attempt != attempt or call.status != Status.RUNNING:
        return _save_late(call, outcome, attempt)
    if call.queued_at and outcome.may_go_later:
        return ledger.postpone(call, receipt)
    if receipt.status == Status.UNCERTAIN:
        return ledger.mark_uncertain(call, receipt, admission)
    if receipt.status in NOT_YET_SENT:
        return _park(call, admission, outcome)
    return _end(call, outcome, "ended")


def _park(call: Call, admission: Admission, outcome: Outcome) -> bool:
    if call.cancel_requested:
        return ledger.move(call, receipts.cancelled(), "cancelled")
    with transaction.atomic():
        # A read that ran in its request has stored nothing yet, and can now be resumed.
        if parked := ledger.move(call, outcome.receipt, "parked", queued_at=call.sent_at):
            payloads.keep_admission(call, admission)
    return parked


def _save_late(call: Call, outcome: Outcome, attempt: int) -> bool:
    """Save an answer that arrived after the call's state changed."""
    # The provider's own answer overrides the sweep, a read-back and a person's resolution.
    status = outcome.receipt.status
    # Any attempt's success is the call's. A refusal speaks only for the attempt that got it.
    settles_a_doubt = (
        status in (Status.ERROR, Status.DENIED)
        and call.attempt == attempt
        and (call.status in (Status.UNCERTAIN, Status.INTERRUPTED) or bool(call.resolved_by))
    )
    if status != Status.SUCCESS and not settles_a_doubt:
        audit.record_call(call, f"late_{status}")
        return True
    if ended := _end(call, outcome, "late_result"):
        ledger.withdraw_approval(call)
    return ended


def _end(call: Call, outcome: Outcome, event: str) -> bool:
    # Only a caller who is not waiting for it, or who may replay a key, comes back for a result.
    if not (outcome.result and (call.queued_at or call.idempotency_key)):
        return ledger.move(call, outcome.receipt, event)
    with transaction.atomic():
        if ended := ledger.move(call, outcome.receipt, event):
            payloads.keep_result(call, outcome.result)
    return ended


def whole_body(answer: Answer, admission: Admission, *, is_read: bool) -> Outcome:
    """Return the receipt with the body as text. An unusable body fails a read, but not a write."""
    receipt = (
        receipt_for(answer, admission.profile) if is_read else receipt_for_write(answer, admission)
    )
    if is_read and receipt.status == Status.UNCERTAIN:
        receipt = receipt_for(answer, Profile())
    if is_read and receipt.status == Status.UNCERTAIN:
        receipt.status, receipt.next_action = Status.ERROR, projection.READ_AGAIN
    if not answer.is_success:
        return Outcome(receipt)
    body = _text_of(answer)
    if isinstance(body, str):
        return Outcome(receipt, {"body": body})
    return body if is_read else Outcome(receipt)


def _text_of(answer: Answer) -> str | Outcome:
    if answer.body is Body.TOO_LARGE:
        message = f"The answer is larger than {limits.RESPONSE_BYTES} bytes."
        return projection.failed("NYXID_PROXY_RESPONSE_TOO_LARGE", message, "Ask for less.")
    if answer.body is Body.CUT_SHORT:
        code = "NYXID_CONNECTED_SERVICE_READ_UNVERIFIED"
        return projection.failed(code, "The answer was cut short.")
    return projection.not_text(answer) if answer.text is None else answer.text
