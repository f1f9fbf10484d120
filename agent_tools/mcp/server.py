"""Answering one JSON-RPC message."""

import logging
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from django.http import StreamingHttpResponse

from agent_tools.mcp import calls, revisions, tools
from agent_tools.mcp.elicitation import rounds, streams
from agent_tools.mcp.exchange import Exchange
from agent_tools.mcp.instructions import instructions_for
from agent_tools.mcp.jsonrpc import METHOD_NOT_FOUND, Json, ProtocolError, Request, read_request
from connected_services.api.errors import as_refusal, internal_error
from connected_services.execution.advice import GET_CALL
from foundation.refusals import Unauthorized

logger = logging.getLogger(__name__)

Answer = Json | StreamingHttpResponse
Handler = Callable[[Exchange, Request], Answer]

_SERVER = {
    "name": "aevatar-connect",
    "title": "Aevatar Connect",
    "version": version("aevatar-connect"),
}
# What a caller is offered can change at any moment, and differs from caller to caller.
_DO_NOT_CACHE = {"ttlMs": 0, "cacheScope": "private"}


def answer(exchange: Exchange, message: Any) -> Answer | None:
    """Handle one message and return its response, if any. Every failure is a ProtocolError."""
    try:
        if (request := read_request(message)) is None:
            if "method" not in message:
                streams.note_response(exchange, message)
            return None
        result = _result_of(exchange, request)
        return request.answer(result) if isinstance(result, dict) else result
    except ProtocolError:
        raise
    except Exception as error:
        refusal = as_refusal(error)
        if refusal is None:
            logger.exception("An MCP request failed")
            raise ProtocolError.of(internal_error(), status=500) from error
        status = 401 if isinstance(refusal, Unauthorized) else 200
        raise ProtocolError.of(refusal, status=status) from error


def _result_of(exchange: Exchange, request: Request) -> Answer:
    is_self_describing = revisions.is_self_describing(exchange.http, request)
    handler = (_SELF_DESCRIBING if is_self_describing else _WITH_HANDSHAKE).get(request.method)
    if handler is None:
        # After a handshake, a 404 would tell the client that its session has ended.
        status = 404 if is_self_describing else 200
        raise ProtocolError(METHOD_NOT_FOUND, "This server has no such method.", status=status)
    result = handler(exchange, request)
    if not (is_self_describing and isinstance(result, dict)):
        return result
    meta = result.get("_meta", {}) | {"io.modelcontextprotocol/serverInfo": _SERVER}
    result = {"resultType": "complete", **result, "_meta": meta}
    return result if handler is rounds.call_tool else result | _DO_NOT_CACHE


def _initialize(exchange: Exchange, request: Request) -> Json:
    revision = revisions.negotiate(request.text("protocolVersion"))
    streams.open_session(exchange, request, revision)
    return {"protocolVersion": revision, "serverInfo": _SERVER, **_introduction(exchange)}


def _discover(exchange: Exchange, request: Request) -> Json:
    return {"supportedVersions": revisions.SUPPORTED, **_introduction(exchange)}


def _introduction(exchange: Exchange) -> Json:
    offered = ["tools"] if exchange.tool_set.has(GET_CALL) else ["tools", "resources"]
    capabilities: Json = {name: {} for name in offered}
    return {"capabilities": capabilities, "instructions": instructions_for(exchange)}


def _ping(exchange: Exchange, request: Request) -> Json:
    return {}


_SHARED: dict[str, Handler] = {
    "tools/list": tools.list_tools,
    "resources/list": calls.list_resources,
    "resources/templates/list": calls.list_templates,
    "resources/read": calls.read_resource,
}
_WITH_HANDSHAKE = _SHARED | {
    "initialize": _initialize,
    "ping": _ping,
    "tools/call": streams.call_tool,
}
_SELF_DESCRIBING = _SHARED | {"server/discover": _discover, "tools/call": rounds.call_tool}
