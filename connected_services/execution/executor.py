"""Accepts every call: applies the rules and idempotency checks, then queues or sends it."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.utils import timezone

from approvals import lifecycle
from approvals.policy import Charge
from connected_services import audit, digests, metrics
from connected_services.admission.admit import only_reads
from connected_services.callers.caller import Caller
from connected_services.execution import (
    blocked,
    budgets,
    capacity,
    hooks,
    ledger,
    management,
    payloads,
    policy,
    receipts,
    repeats,
)
from connected_services.execution.asking import Need
from connected_services.execution.sending import send_and_save
from connected_services.models.call import Call
from connected_services.nyxid.catalog import Catalog
from connected_services.proto.contracts_pb2 import Admission, Receipt
from connected_services.risks import risk_name
from foundation import statements
from foundation.database import without_flushing
from foundation.limits import REDELIVERY


@dataclass(frozen=True)
class Submission:
    caller: Caller
    tool_set: str
    admission: Admission
    arguments_digest: str
    idempotency_key: str = ""
    repeat_of: UUID | None = None
    # The ids of failed writes, of another origin, whose place this one takes.
    retry_of: tuple[str, ...] = ()
    # For a change to NyxID: what the approver is told, and a credential that it is to store.
    explanation: list[str] = field(default_factory=list)
    secret: str = field(default="", repr=False)
    # A read goes to a worker too, so that its request can start others meanwhile.
    is_queued: bool = False
    # The catalog, if the request shares one read of it among its calls.
    catalog: Callable[[], Catalog] | None = None


@dataclass(frozen=True)
class Accepted:
    call: Call
    # Set for a read that has just run.
    result: dict[str, Any] | None = None
    # The call is an earlier one, found by its key.
    is_replay: bool = False


def draft(submission: Submission) -> Call:
    """Build the unsaved ledger row for a submission."""
    caller, admission = submission.caller, submission.admission
    kind = admission.selector.WhichOneof("kind") or "delegated"
    call = Call(
        owner=caller.subject,
        caller=caller.agent,
        tool_set=submission.tool_set,
        origin=admission.origin.id,
        user_service_id=admission.instance.user_service_id,
        service_slug=admission.instance.service_slug,
        service_label=admission.instance.label,
        operation_label=admission.selector.published.name,
        mode="typed" if kind == "published" else kind,
        method=admission.request.method,
        path=admission.request.path,
        risk=risk_name(admission.risk),
        is_read=only_reads(admission),
        selector_digest=digests.selector_digest(admission),
        request_digest=management.request_digest(admission, caller.subject),
        arguments_digest=submission.arguments_digest,
        idempotency_key=submission.idempotency_key,
    )
    if submission.repeat_of:
        call.repeat_of = repeats.original_of(caller, call, submission.repeat_of)
    return call


def submit(call: Call, submission: Submission) -> Accepted:
    """Accept a drafted call, or return the earlier call with the same idempotency key."""
    while True:
        with suppress(budgets.Overtaken):
            return _judge_and_accept(call, submission)


def _judge_and_accept(call: Call, submission: Submission) -> Accepted:
    caller, admission = submission.caller, submission.admission
    # In this order, a duplicate that commits meanwhile is found by its key, and is not taken for
    # another call that blocks this one or has used up its budget.
    verdict = policy.verdict_on(call, admission)
    blocker = None if call.is_read else repeats.blocker_of(call)
    if first := repeats.earlier_with_key(caller, call):
        return Accepted(first, is_replay=True)
    if denial := policy.denial(verdict, call):
        blocked.record(call, denial)
    if refusal := denial or (blocker and repeats.duplicate(caller, blocker)):
        metrics.count_decision(call, blocks=True)
        raise refusal
    if not call.is_read:
        hooks.accepting_write.run(call)

    need = Need(call, admission, verdict)
    try:
        if call.is_read and not (need.why or call.origin or submission.is_queued):
            return _read_now(call, submission, verdict.charges)
        capacity.require_room_to_queue(caller, call)
        return _commit(call, submission, need, verdict.charges)
    except IntegrityError as error:
        if first := repeats.earlier_with_key(caller, call):
            return Accepted(first, is_replay=True)
        raise repeats.duplicate(caller, repeats.identical_writes(call).first()) from error


def _read_now(call: Call, submission: Submission, charges: tuple[Charge, ...]) -> Accepted:
    with capacity.read_slot(submission.caller.identity):
        # The commit that ends the call, before any answer, takes this one to the disk too.
        with without_flushing(), transaction.atomic() if charges else nullcontext():
            budgets.take(call, charges)
            call.attempt, call.sent_at, call.due_at = 1, timezone.now(), ledger.watchdog_deadline()
            _insert(call, receipts.running())
        metrics.count_decision(call)
        outcome = send_and_save(call, submission.admission, submission.caller.credential)
    return Accepted(call, outcome.result)


def _commit(
    call: Call, submission: Submission, need: Need, charges: tuple[Charge, ...]
) -> Accepted:
    admission, credential = submission.admission, submission.caller.credential
    admission.origin.label = admission.origin.label or submission.caller.through
    # The worker counts a standing approval's use, and asks after all if none is left.
    must_ask = need.why and not need.has_standing_approval()
    question = need.question(credential, submission.catalog) if must_ask else None
    call.provider_key = "" if call.is_read else repeats.provider_key_for(call, submission.retry_of)
    with transaction.atomic():
        budgets.take(call, () if question else charges)
        call.queued_at = timezone.now()
        if question:
            call.approval = lifecycle.ask(question)
            _insert(call, receipts.approval_required())
        else:
            call.due_at = call.queued_at + REDELIVERY
            _insert(call, receipts.pending())
            ledger.enqueue(call.pk)
        payloads.keep_admission(call, admission)
        payloads.credential(call).keep(credential)
        if submission.explanation:
            payloads.keep_explanation(call, submission.explanation)
        if submission.secret:
            payloads.keep_secret(call, submission.secret)
        audit.record_call(call, "accepted")
    metrics.count_decision(call, asks=bool(question))
    return Accepted(call)


def _insert(call: Call, receipt: Receipt) -> None:
    for name, value in ledger.receipt_fields(receipt).items():
        setattr(call, name, value)
    statements.insert(call)
    metrics.note_call(call)
