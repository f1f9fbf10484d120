"""The next actions that tell a caller to read, resume or make a call, worded for each surface."""

from dataclasses import dataclass
from enum import Enum
from typing import Any
from uuid import UUID

from connected_services.models.call import Call, Status
from foundation.refusals import Refusal
from foundation.text import json_text

GET_CALL = "nyxid_get_call"
SEARCH = "nyxid_search_operations"
NYXID_APPROVAL_REQUIRED = "NYXID_APPROVAL_REQUIRED"


def spelt_out(tool: str, arguments: dict[str, Any]) -> str:
    """A small model copies a call that is spelt out, but only repeats a description of one."""
    # Spaced as models write their calls: they miscopy compact JSON. No digit is lost this way.
    lines = json_text({"name": tool, "arguments": arguments}, indent=1).split("\n")
    call = "".join(f"{line.strip()} " if line.endswith(",") else line.strip() for line in lines)
    return f"this call next: {call}"


START_WITH_SEARCH = f"Make {spelt_out(SEARCH, {'user_request': '<what the person asked you>'})}"


@dataclass(frozen=True)
class FollowUp:
    """How a caller reads and resumes a call on one surface. Both may contain `{call_id}`."""

    read: str
    resume: str


WITH_TOOL = FollowUp(GET_CALL, f"{GET_CALL} with resume: true")
OVER_REST = FollowUp("GET /api/calls/{call_id}", "POST /api/calls/{call_id}/resume")


class Advice(Enum):
    POLL = "Ask again with {read}. Do not send the call again."
    AWAIT_READ_BACK = f"The gateway is checking with the service. {POLL}"
    AWAIT_APPROVAL = (
        "Show the person approval_url, then wait with {read}. Do not send the call again."
    )
    AWAIT_NYXID_APPROVAL = "Ask the owner to approve it in NyxID, then call {resume}."
    RENEW_CREDENTIAL = "Call {resume} and a fresh credential. Any approval still stands."
    USE_NEW_KEY = "Use a new key for a new request, or read the first call with {read}."
    READ_DUPLICATE = "Follow the first with {read}. Do not send it again."
    READ_OR_REPEAT_DUPLICATE = (
        "Read that call with {read}. If a second one is really wanted, "
        "send it again with `repeat_of` set to details.call_id, and a person will be asked."
    )

    def text(self, follow_up: FollowUp = WITH_TOOL, call_id: UUID | None = None) -> str:
        template: str = self.value.format(read=follow_up.read, resume=follow_up.resume)
        return template.format(call_id=call_id)


class ConflictsWithCall(Refusal):
    """A request was refused because of an earlier call, which its caller can read."""

    def __init__(self, code: str, message: str, advice: Advice, call_id: UUID) -> None:
        super().__init__(code, message, advice.text(), status=409, call_id=str(call_id))
        self.advice, self.call_id = advice, call_id


def next_action(call: Call, follow_up: FollowUp) -> str:
    advice = _while_unfinished(call)
    return advice.text(follow_up, call.pk) if advice else call.next_action


def _while_unfinished(call: Call) -> Advice | None:
    match call.status:
        case Status.PENDING | Status.RUNNING:
            return Advice.POLL
        case Status.APPROVAL_REQUIRED if call.error_code == NYXID_APPROVAL_REQUIRED:
            return Advice.AWAIT_NYXID_APPROVAL
        case Status.APPROVAL_REQUIRED:
            return Advice.AWAIT_APPROVAL
        case Status.AUTHORIZATION_REQUIRED:
            return Advice.RENEW_CREDENTIAL
        case Status.UNCERTAIN if call.is_being_read_back:
            return Advice.AWAIT_READ_BACK
    return None
