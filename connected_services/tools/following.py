"""Advice on following a call, for a set that has no `nyxid_get_call`."""

from dataclasses import dataclass
from typing import Any

GET_CALL = "nyxid_get_call"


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
