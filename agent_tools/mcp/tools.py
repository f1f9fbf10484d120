"""`tools/list` and `tools/call`."""

from functools import partial
from typing import Any

from rest_framework.exceptions import APIException

from agent_tools import registry
from agent_tools.api.tools import narrowing_of
from agent_tools.mcp.calls import follow_up_in
from agent_tools.mcp.exchange import Exchange
from agent_tools.mcp.jsonrpc import INVALID_PARAMS, Json, ProtocolError, Request
from connected_services.api.errors import as_refusal
from connected_services.api.formats import usable_arguments
from foundation.refusals import Unauthorized
from foundation.text import compact_json

IDEMPOTENCY_KEY = "aevatar/idempotency_key"
DIAGNOSTICS = "aevatar/diagnostics"


def list_tools(exchange: Exchange, request: Request) -> Json:
    if request.params.get("cursor"):
        raise ProtocolError(INVALID_PARAMS, "The list has one page, so no cursor is valid.")
    offer = exchange.tool_set.offer(exchange.caller, narrowing_of(exchange.http))
    listed: Json = {"tools": [_definition(tool) for tool in offer.tools]}
    return listed | {"_meta": {DIAGNOSTICS: offer.diagnostics}} if offer.diagnostics else listed


def call_tool(exchange: Exchange, request: Request) -> Json:
    arguments = request.params.get("arguments")
    try:
        reply = registry.call_tool(
            exchange.caller,
            exchange.tool_set,
            request.text("name"),
            partial(usable_arguments, {} if arguments is None else arguments),
            idempotency_key=_idempotency_key(exchange, request),
            wait=exchange.wait(),
            follow_up=follow_up_in(exchange.tool_set),
            holds_repeats=True,
        )
    except APIException as error:
        refusal = as_refusal(error)
        # Only the host can replace a credential, and it acts on an HTTP 401.
        if refusal is None or isinstance(refusal, Unauthorized):
            raise
        return result_of(refusal.document(), is_error=True)
    return result_of(reply.document, is_error=reply.is_failure)


def _definition(tool: registry.Tool) -> Json:
    # No outputSchema: any result may be a refusal, and a client that finds a mismatch throws the
    # result away, though it may be the only receipt of a write.
    definition = {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.listed_schema,
        "annotations": {
            "readOnlyHint": tool.read_only,
            "destructiveHint": tool.may_destroy and not tool.read_only,
        },
    }
    return definition | {"title": tool.title} if tool.title else definition


def _idempotency_key(exchange: Exchange, request: Request) -> str:
    in_header = exchange.http.META.get("HTTP_IDEMPOTENCY_KEY", "")
    key = request.meta.get(IDEMPOTENCY_KEY, in_header)
    if not isinstance(key, str) or in_header not in ("", key):
        message = f"`{IDEMPOTENCY_KEY}` must be a string, the same as any Idempotency-Key header."
        raise ProtocolError(INVALID_PARAMS, message)
    return key


def result_of(document: dict[str, Any], *, is_error: bool) -> Json:
    return {
        "content": [{"type": "text", "text": compact_json(document).decode()}],
        "structuredContent": document,
        "isError": is_error,
    }
