"""Spoils each part of each MCP message in turn. Every answer must still be JSON-RPC."""

import json
from functools import partial
from random import Random

from tests.hostile import examples, spoiling

_SELF_DESCRIBING = "2026-07-28"
_META = {
    "io.modelcontextprotocol/protocolVersion": _SELF_DESCRIBING,
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"url": {}}},
}
_HEADERS = ("MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Origin", "Prefer", "Idempotency-Key")


def fuzz_mcp(scene, tally, seed, most=None):
    """`most` is for each kind of message."""
    for path, method, params in _requests(scene):
        target = f"{path} {method} {params.get('name', '')}".strip()
        send = partial(_send, scene, tally, target, path)
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        send(message, {})
        spoilings = [*_spoilings(message, {}), *_spoilings(*_self_describing(message))]
        spoilings += [([message, value], {}) for value in spoiling.IN_A_BODY]
        for spoiled in spoiling.sample(Random(f"{seed} {target}"), spoilings, most):
            send(*spoiled)


def _requests(scene):
    client = {"clientInfo": {"name": "host", "version": "1"}, "capabilities": {}}
    yield "/mcp", "initialize", {"protocolVersion": "2025-06-18", **client}
    yield "/mcp/operations", "tools/list", {"cursor": None}
    yield "/mcp/operations", "resources/list", {}
    call_uri = f"aevatar://calls/{scene.uncertain_call['call_id']}"
    yield "/mcp/operations", "resources/read", {"uri": call_uri}
    yield "/mcp/operations", "tools/call", {"name": scene.operation_tool, "arguments": {}}
    for name in ("nyxid_invoke_operation", "nyxid_search_operations", "use_skill"):
        arguments = examples.bodies(scene, f"/{name}")[0]
        yield "/mcp", "tools/call", {"name": name, "arguments": arguments}
    answered = {"requestState": "e30:x", "inputResponses": {"approval": {"action": "accept"}}}
    yield "/mcp", "tools/call", {"name": "nyxid_get_call", "arguments": {}, **answered}


def _self_describing(message):
    params = message["params"]
    headers = {
        "MCP-Protocol-Version": _SELF_DESCRIBING,
        "Mcp-Method": message["method"],
        "Mcp-Name": params.get("name") or params.get("uri") or "none",
    }
    return message | {"params": params | {"_meta": _META}}, headers


def _spoilings(message, headers):
    for place in spoiling.places(message):
        for value in spoiling.IN_A_BODY:
            yield spoiling.replaced(message, place, value), headers
    for text in filter(spoiling.fits_a_header, spoiling.TEXTS):
        yield from ((message, headers | {name: text.encode("latin-1")}) for name in _HEADERS)


def _send(scene, tally, target, path, message, headers):
    sent = {"content": json.dumps(message), "headers": {"Prefer": "wait=0"} | headers}
    tally.send(target, (message, headers), partial(scene.agent.post, path, **sent), _not_json_rpc)


def _not_json_rpc(response):
    if response.status_code == 202 and not response.content:
        return None
    answers = response.json()
    for answer in answers if isinstance(answers, list) else [answers]:
        if answer.keys() not in ({"jsonrpc", "id", "result"}, {"jsonrpc", "id", "error"}):
            return "not JSON-RPC"
        # Inside a batch, a failure of ours has no HTTP status to show it.
        if answer.get("error", {}).get("code") == -32603:
            return "an internal error"
    return None
