"""What both revisions share: when to offer the page, in which words, and the final result."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent_tools.mcp import tools
from agent_tools.mcp.calls import follow_up_in
from agent_tools.mcp.exchange import Exchange
from agent_tools.mcp.jsonrpc import Json, Request
from agent_tools.registry import Reply
from agent_tools.services import batches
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
    # The results so far, if the call came with others. Its page lists theirs too.
    batch: list[Json] | None = None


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
    batch = document["results"] if document.get("kind") == batches.KIND else None
    asking = (each for each in batch or [document] if each.get("status") == document["status"])
    for shown in asking:
        call = repeats.calls_of(exchange.caller).filter(pk=shown.get("call_id")).first()
        if call is None or call.approval is None or call.awaits_resume:
            continue
        if call.link_dismissed:
            return None
        # Who sits at the host of an organisation's key is unknown, and may well be an approver.
        theirs = Approval.objects.awaiting(call.owner).filter(pk=call.approval.pk)
        if not call.approval.owner_decides or theirs.exists():
            return Offer(call, call.approval.url, shown["replayed"], batch)
    return None


def params(url: str) -> Json:
    return {"mode": "url", "message": _MESSAGE, "url": url}


def wait(
    exchange: Exchange,
    call: Call,
    batch: list[Json] | None,
    until: Callable[[Callable[[Call], bool], Call, float], Call],
    seconds: float,
) -> tuple[Call, bool]:
    """Wait for the offered call, then for the rest. Return it, and whether the wait is over."""
    deadline = time.monotonic() + seconds
    call = until(_is_over, call, seconds)
    if batch is None or _is_dismissed(call) or not _is_over(call):
        return call, _is_over(call)
    others = batches.open_calls(exchange.caller, batch)
    return call, all(
        _is_over(until(_is_over, each, deadline - time.monotonic())) for each in others
    )


def _is_over(call: Call) -> bool:
    return _is_dismissed(call) or has_ended_or_is_parked(call)


def _is_dismissed(call: Call) -> bool:
    return call.link_dismissed and call.status == Status.APPROVAL_REQUIRED


def final_result(
    exchange: Exchange, call: Call, batch: list[Json] | None, *, is_replay: bool
) -> Json:
    follow_up = follow_up_in(exchange.tool_set)
    if batch:
        reply = batches.reply_now(exchange.caller, batch, follow_up)
    else:
        shown = documents.document(call, follow_up=follow_up)
        reply = Reply(documents.as_replay(shown) if is_replay else shown)
    return tools.result_of(reply.document, is_error=reply.is_failure)
