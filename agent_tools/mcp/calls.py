"""Reading a call from a set without `nyxid_get_call`: MCP's counterpart of /api/calls.

A set's own tools stay as they are. Its calls are resources, and for a host that reads no
resources there is a second server with that one tool, which can start nothing.
"""

from agent_tools import limits, registry
from agent_tools.mcp.exchange import Exchange
from agent_tools.mcp.jsonrpc import INVALID_PARAMS, Json, ProtocolError, Request
from agent_tools.services import get_call
from connected_services.execution.advice import GET_CALL, WITH_TOOL, FollowUp
from connected_services.execution.repeats import calls_of
from foundation.refusals import Refusal
from foundation.text import compact_json

TOOL_SET = registry.ToolSet("calls", (get_call.TOOL,))

_PREFIX = "aevatar://calls/"
_JSON = "application/json"
URI_TEMPLATE = _PREFIX + "{call_id}"
# The advice names a wait, because a model left to choose picks one that outlasts its host.
_WITH_TOOL = FollowUp(f"{GET_CALL} (wait: {limits.MCP_WAIT})", WITH_TOOL.resume)
_WITH_RESOURCE = FollowUp(
    read=f"the MCP resource {URI_TEMPLATE} or, if you have that tool, {_WITH_TOOL.read}",
    resume=f"{GET_CALL} (on the MCP server at /mcp/{TOOL_SET.name}) with resume: true",
)


def follow_up_in(tool_set: registry.ToolSet) -> FollowUp:
    return _WITH_TOOL if tool_set.has(GET_CALL) else _WITH_RESOURCE


def list_templates(exchange: Exchange, request: Request) -> Json:
    description = "A call as it stands now. Reading it waits a few seconds for the call to end."
    template = {"uriTemplate": URI_TEMPLATE, "name": "call", "description": description}
    return {"resourceTemplates": [template | {"mimeType": _JSON}]}


def list_resources(exchange: Exchange, request: Request) -> Json:
    """List the latest calls that needed approval, since some hosts read only listed resources."""
    asked = calls_of(exchange.caller).filter(tool_set=exchange.tool_set.name).exclude(approval=None)
    return {
        "resources": [
            {
                "uri": f"{_PREFIX}{call.pk}",
                "name": f"{call.service_label}: {call.operation_label}",
                "description": f"Made at {call.created_at:%Y-%m-%d %H:%M:%S} UTC.",
                "mimeType": _JSON,
            }
            for call in asked[: limits.LISTED_CALLS]
        ]
    }


def read_resource(exchange: Exchange, request: Request) -> Json:
    uri = request.text("uri")
    if not uri.startswith(_PREFIX):
        raise ProtocolError(INVALID_PARAMS, f"The only resources here are {URI_TEMPLATE}.")
    arguments = {"call_id": uri.removeprefix(_PREFIX), "wait": exchange.wait()}
    try:
        reply = registry.call_tool(
            exchange.caller, TOOL_SET, GET_CALL, lambda: arguments, follow_up=_WITH_RESOURCE
        )
    except Refusal as refusal:
        raise ProtocolError(INVALID_PARAMS, refusal.message, refusal.document()) from refusal
    text = compact_json(reply.document).decode()
    return {"contents": [{"uri": uri, "mimeType": _JSON, "text": text}]}
