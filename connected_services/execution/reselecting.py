"""A further `select` on a kept answer. Nothing is sent, but the read must still be allowed."""

from copy import copy
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from connected_services import audit
from connected_services.admission.admit import admit_again
from connected_services.admission.targets import resolve_instance
from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.execution import (
    capacity,
    documents,
    kept_answers,
    ledger,
    policy,
    projection,
    repeats,
)
from connected_services.execution.asking import Need
from connected_services.execution.kept_answers import Kept
from connected_services.models import Call
from connected_services.proto.contracts_pb2 import Admission, View
from foundation.refusals import Forbidden, Refusal

_READ_AFRESH = "Make the read again, without `from_call`."
_NOT_FRESH = "Nothing was read now: this is from the answer at kept_answer.read_at."


@dataclass(frozen=True)
class Reselection:
    # The read that got the answer.
    call: Call
    kept: Kept
    # That read as it would be admitted now, with the new view.
    admission: Admission


def admit(caller: Caller, call_id: UUID, view: View) -> Reselection:
    standing.require_may_act(*caller.identity)
    # Not `visible_calls`: a person sees their agents' calls, but not what those have read.
    if (call := repeats.calls_of(caller).filter(pk=call_id).first()) is None:
        message = "`from_call` names no call of this caller."
        raise Refusal("CALL_NOT_FOUND", message, "Use the call_id you were given.", status=404)
    if (kept := kept_answers.find(call)) is None:
        message = "That call's answer is not kept. One is, for a while, if it shows `kept_answer`."
        raise Refusal("ANSWER_NOT_KEPT", message, _READ_AFRESH, status=409)
    # The caller may have lost the account since.
    instance = resolve_instance(caller.inventory, call.user_service_id)
    return Reselection(call, kept, admit_again(caller, instance, kept.admission, view))


def select(caller: Caller, reselection: Reselection) -> dict[str, Any]:
    """Return the first read's projection under the new view, marked as a replay."""
    call, kept, admission = reselection.call, reselection.kept, reselection.admission
    _require_permitted(call, admission)
    shown = copy(call)
    room = documents.room_for_reselection(call) - kept_answers.SUMMARY_BYTES - len(_NOT_FRESH)
    with capacity.read_slot(caller.identity):
        outcome = projection.project(kept.answer, admission, room)
    for name, value in ledger.receipt_fields(outcome.receipt).items():
        setattr(shown, name, value)
    shown.idempotency_key = ""
    shown.next_action = f"{_NOT_FRESH} {shown.next_action}".strip()
    audit.record_action(
        caller,
        "answer_reused",
        call.tool_set,
        call_id=call.pk,
        user_service_id=call.user_service_id,
        service_slug=call.service_slug,
        method=call.method,
        digest=call.request_digest,
    )
    result = outcome.result | {"kept_answer": kept_answers.summary(kept.row), "replayed": True}
    return documents.document(shown, result)


def _require_permitted(call: Call, admission: Admission) -> None:
    # Budgets count requests to a service, and this makes none.
    verdict = policy.verdict_on(call, admission, is_free=True)
    if denial := policy.denial(verdict, call):
        raise denial
    need = Need(call, admission, verdict)
    is_approved = call.approval is not None and need.is_met_by(call.approval)
    if need.why and not (is_approved or need.has_standing_approval()):
        message = "That read now needs an approval that it did not have."
        raise Forbidden("ANSWER_NEEDS_APPROVAL", message, _READ_AFRESH)
