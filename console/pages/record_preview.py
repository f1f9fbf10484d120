"""Reads the record that a waiting write will change, as a call of the approver's own."""

from dataclasses import dataclass
from typing import Any

from approvals.models import Approval, Rule
from connected_services import audit
from connected_services.admission.admit import admit_delegated
from connected_services.admission.builder import build_request
from connected_services.callers.caller import Caller
from connected_services.execution import executor, payloads, policy
from connected_services.models import Call
from connected_services.proto.contracts_pb2 import Admission, View
from console.framework.readable import OUTLINE_CHARS
from foundation.refusals import Refusal
from foundation.text import parse_json

_OUT_OF_REACH = (
    "Your own sign-in cannot use this account, and the agent's credential is not used for this. "
    "If the account is yours, sign in again and tick it."
)


@dataclass(frozen=True)
class Record:
    call: Call | None = None
    content: Any = None
    problem: str = ""


def read(person: Caller, approval: Approval) -> Record:
    if (write := payloads.admission_of(approval.call_id)) is None:
        return Record(problem="The request is no longer kept.")
    try:
        with audit.recording_refusals(person, audit.Attempt(f"preview {approval.call_id}")):
            return _read(person, write)
    except Refusal as refusal:
        return Record(problem=f"It was not read. {refusal.wording.message}")


def _read(person: Caller, write: Admission) -> Record:
    usable = {e.instance.user_service_id: e for e in person.inventory.listings if not e.obstacle}
    if (listing := usable.get(write.instance.user_service_id)) is None:
        return Record(problem=_OUT_OF_REACH)
    request = build_request("GET", write.request.path, [], {})
    # It may be what names the record, as in DELETE /items?id=4.
    request.query = write.request.query
    admission = admit_delegated(person, listing.instance, request, View(whole_body=True))
    submission = executor.Submission(person, "services", admission, arguments_digest="")
    call = executor.draft(submission)
    if not call.is_read:
        return Record(problem="It was not read, because a profile says that this GET changes data.")
    if policy.verdict_on(call, admission).decision == Rule.Decision.ASK:
        return Record(problem="It was not read, because the rules ask for approval of that read.")
    accepted = executor.submit(call, submission)
    text = (accepted.result or {}).get("body", "")
    if len(text) > OUTLINE_CHARS:
        return Record(problem=f"It is too long to show: over {OUTLINE_CHARS:,} characters.")
    try:
        return Record(accepted.call, parse_json(text))
    except ValueError:
        return Record(accepted.call, text)
