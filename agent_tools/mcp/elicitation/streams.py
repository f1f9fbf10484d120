"""Elicitation under 2025-11-25: a request of ours, on an event stream that answers the tool call.

That revision's other way, error -32042, has the host make the call again, and gives no receipt.
"""

import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from uuid import UUID

from django.http import StreamingHttpResponse

from agent_tools import limits
from agent_tools.mcp import revisions, tools
from agent_tools.mcp.calls import follow_up_in
from agent_tools.mcp.elicitation import offers
from agent_tools.mcp.exchange import Exchange
from agent_tools.mcp.jsonrpc import INTERNAL_ERROR, Json, ProtocolError, Request, encoded
from connected_services.execution import actions, capacity
from connected_services.execution.advice import Advice
from connected_services.models.call import Status
from foundation import streams
from foundation.limits import STREAM_KEEPALIVE
from foundation.refusals import Refusal
from foundation.watching import draining

logger = logging.getLogger(__name__)

_REVISION = "2025-11-25"
# A host declares its capabilities once, and then repeats its session id. The id itself therefore
# carries the one that matters. It grants nothing, so it is neither stored nor signed.
_SESSION_PREFIX = "url-elicitation."
# Any web process may receive the answer to our request, so the request's id names the call.
_REQUEST_ID = re.compile(r"approval:([0-9a-f]{32}):[0-9a-f]{16}")


def open_session(exchange: Exchange, request: Request, revision: str) -> None:
    if revision == _REVISION and offers.is_declared_in(request.params.get("capabilities")):
        exchange.response_headers["Mcp-Session-Id"] = _SESSION_PREFIX + secrets.token_urlsafe(24)


def call_tool(exchange: Exchange, request: Request) -> Json | StreamingHttpResponse:
    result = tools.call_tool(exchange, request)
    if _can_be_asked(exchange) and (offer := offers.offer_for(exchange, request, result)):
        # If too many streams are open, the receipt and its link will do.
        with suppress(Refusal):
            frames = _frames(exchange, request, offer)
            return streams.respond(exchange.caller.identity, lambda: frames, "")
    return result


def note_response(exchange: Exchange, response: Json) -> None:
    """Take the host's answer to our request. Anything but `accept` ends the stream's wait."""
    asked, result = _REQUEST_ID.fullmatch(str(response.get("id"))), response.get("result")
    if asked and not (isinstance(result, dict) and result.get("action") == offers.ACCEPT):
        actions.dismiss_link(exchange.caller, UUID(asked[1]))


def _can_be_asked(exchange: Exchange) -> bool:
    headers = exchange.http.headers
    return (
        revisions.declared_revision(exchange.http) == _REVISION
        and headers.get("Mcp-Session-Id", "").startswith(_SESSION_PREFIX)
        and "text/event-stream" in headers.get("Accept", "")
    )


def _frames(exchange: Exchange, request: Request, offer: offers.Offer) -> Iterator[bytes]:
    call, request_id = offer.call, f"approval:{offer.call.pk.hex}:{secrets.token_hex(8)}"
    named = {"elicitationId": request_id}
    yield _frame(id=request_id, method=offers.METHOD, params=offers.params(offer.url) | named)
    deadline = time.monotonic() + exchange.wait(limits.ELICITATION_STREAM_WAIT)
    try:
        while (left := deadline - time.monotonic()) > 0 and not draining.is_set():
            seconds = min(left, STREAM_KEEPALIVE.total_seconds())
            call, is_over = offers.wait(exchange, call, offer.batch, capacity.follow_until, seconds)
            if is_over:
                break
            yield streams.KEEPALIVE
        if call.status != Status.APPROVAL_REQUIRED or call.awaits_resume:
            yield _frame(method="notifications/elicitation/complete", params=named)
        result = offers.final_result(exchange, call, offer.batch, is_replay=offer.is_replay)
        yield _frame(**request.answer(result))
    except Exception:
        # The status line has left, so the failure can only be told in the stream.
        logger.exception("An MCP stream failed")
        advice = Advice.POLL.text(follow_up_in(exchange.tool_set), call.pk)
        if offer.batch:
            advice = "Send the same request under the same idempotency key to get every result."
        error = ProtocolError(INTERNAL_ERROR, f"Call {call.pk} could not be read. {advice}")
        yield _frame(**error.answer_to({"id": request.id}))


def _frame(**message: object) -> bytes:
    return b"event: message\ndata: %b\n\n" % encoded({"jsonrpc": "2.0", **message})
