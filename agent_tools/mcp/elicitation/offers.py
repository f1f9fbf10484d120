"""What both revisions share: when to offer the page, in which words, and the final result."""

from dataclasses import dataclass
from typing import Any

from agent_tools.mcp import tools
from agent_tools.mcp.calls import follow_up_in
from agent_tools.mcp.exchange import Exchange
from agent_tools.mcp.jsonrpc import Json, Request
from agent_tools.registry import Reply
from agent_tools.services.get_call import has_ended_or_is_parked
from approvals.models import Approval
from connected_services.execution import documents, repeats
from connected_services.execution.advice import GET_CALL
from connected_services.models.call import Call, Status

METHOD = "elicitation/create"
ACCEPT = "accept"
ACTIONS = (ACCEPT, "decline", "cancel")

# Fixed words: a host may render them as markup, and the page shows the call itself.
_MESSAGE = (
    "This call needs your approval. Open the page to see it, and approve or deny it there. "
    "Your answer here only opens the page."
)


@dataclass(frozen=True)
class Offer:
    call: Call
    url: str
    # The request that is being answered matched an earlier idempotency key.
    is_replay: bool


def is_declared_in(capabilities: Any) -> bool:
    """Whether a client takes URLs. A bare `elicitation` means forms only."""
    modes = capabilities.get("elicitation") if isinstance(capabilities, dict) else None
    return isinstance(modes, dict) and isinstance(modes.get("url"), dict)


def offer_for(exchange: Exchange, request: Request, result: Json) -> Offer | None:
    """Return an offer if the tool's result is a call that waits for the host's person."""
    document = result["structuredContent"]
    # A model follows a call with many requests, and the person is asked once.
    if request.params["name"] == GET_CALL or document.get("status") != Status.APPROVAL_REQUIRED:
        return None
    call = repeats.calls_of(exchange.caller).filter(pk=document.get("call_id")).first()
    if call is None or call.approval is None or call.awaits_resume or call.link_dismissed:
        return None
    # Who sits at the host of an organisation's key is unknown, and may well be an approver.
    theirs = Approval.objects.awaiting(call.owner).filter(pk=call.approval.pk)
    if call.approval.owner_decides and not theirs.exists():
        return None
    return Offer(call, call.approval.url, document["replayed"])


def params(url: str) -> Json:
    return {"mode": "url", "message": _MESSAGE, "url": url}


def is_over(call: Call) -> bool:
    """Whether there is nothing left to wait for."""
    is_dismissed = call.link_dismissed and call.status == Status.APPROVAL_REQUIRED
    return is_dismissed or has_ended_or_is_parked(call)


def final_result(exchange: Exchange, call: Call, *, is_replay: bool) -> Json:
    shown = documents.document(call, follow_up=follow_up_in(exchange.tool_set))
    reply = Reply(documents.as_replay(shown) if is_replay else shown)
    return tools.result_of(reply.document, is_error=reply.is_failure)
