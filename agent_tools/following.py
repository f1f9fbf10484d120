"""Advice for a set that lacks the tool which the usual advice names."""

from dataclasses import dataclass
from typing import Any

from connected_services.nyxid.catalog import USE_DELEGATED
from foundation.refusals import Refusal

GET_CALL = "nyxid_get_call"
INVOKE = "nyxid_invoke_operation"


@dataclass(frozen=True)
class Following:
    """What one surface offers in that tool's place. Both may hold `{call_id}`."""

    read: str
    resume: str

    def reword(self, advice: str, call_id: str) -> str:
        resuming = f"{GET_CALL} with resume: true"
        usual, ours = (resuming, self.resume) if resuming in advice else (GET_CALL, self.read)
        return advice.replace(usual, ours.format(call_id=call_id))

    def applied_to(self, document: dict[str, Any]) -> dict[str, Any]:
        if not (document.get("call_id") and document.get("next_action")):
            return document
        return document | {"next_action": self.reword(document["next_action"], document["call_id"])}


OVER_REST = Following("GET /api/calls/{call_id}", "POST /api/calls/{call_id}/resume")


def without_delegated_requests(refusal: Refusal) -> str:
    """Its next action, for a caller who cannot do without the catalog."""
    if refusal.next_action != USE_DELEGATED:
        return refusal.next_action
    if refusal.status_code == 403:
        return "Use an Agent Key or an access token: this credential may not read the catalog."
    return "Try again shortly. If it goes on, ask an operator to run `aevatar doctor`."
