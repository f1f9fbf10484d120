"""Which revision of MCP a request speaks.

Up to 2025-11-25 a client opens with `initialize`. Since then each request describes itself in
`_meta`. Nothing is remembered under either, so any web process can answer any request.
"""

from base64 import b64encode

from django.http import HttpRequest

from agent_tools.mcp.jsonrpc import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    UNSUPPORTED_REVISION,
    ProtocolError,
    Request,
)

WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
SELF_DESCRIBING = ("2026-07-28",)
SUPPORTED = (*SELF_DESCRIBING, *WITH_HANDSHAKE)
# The version header came later, so its absence means this revision. It alone has batches.
_BEFORE_THE_HEADER = "2025-03-26"

_VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
_NAMED_BY = {"tools/call": "name", "resources/read": "uri"}


def negotiate(offered: str) -> str:
    return offered if offered in WITH_HANDSHAKE else WITH_HANDSHAKE[0]


def allows_batches(http: HttpRequest) -> bool:
    return declared_revision(http) == _BEFORE_THE_HEADER


def is_self_describing(http: HttpRequest, request: Request) -> bool:
    """Return whether the request uses a revision without a handshake.

    Raise a ProtocolError if the revision is unknown, or the request breaks its rules.
    """
    if request.method == "initialize":
        return False
    revision = declared_revision(http)
    if request.meta.get(_VERSION, revision) != revision:
        raise _mismatch("MCP-Protocol-Version")
    if revision in WITH_HANDSHAKE:
        return False
    if revision not in SELF_DESCRIBING:
        versions = {"supported": SUPPORTED, "requested": revision}
        message = f"This server speaks MCP {', '.join(SUPPORTED)}."
        raise ProtocolError(UNSUPPORTED_REVISION, message, versions, status=400)
    for key in (_VERSION, CAPABILITIES):
        if key not in request.meta:
            raise ProtocolError(INVALID_PARAMS, f"`params._meta` needs `{key}`.", status=400)
    _require_headers_match_body(http, request)
    return True


def declared_revision(http: HttpRequest) -> str:
    return str(http.META.get("HTTP_MCP_PROTOCOL_VERSION", _BEFORE_THE_HEADER))


def _require_headers_match_body(http: HttpRequest, request: Request) -> None:
    # A proxy in front may have authorised the request by these headers, so they must match its
    # body.
    if http.META.get("HTTP_MCP_METHOD") != request.method:
        raise _mismatch("Mcp-Method")
    if request.method in _NAMED_BY:
        name = request.text(_NAMED_BY[request.method])
        encoded = b64encode(name.encode(errors="replace")).decode()
        if http.META.get("HTTP_MCP_NAME") not in (name, f"=?base64?{encoded}?="):
            raise _mismatch("Mcp-Name")


def _mismatch(header: str) -> ProtocolError:
    message = f"The {header} header is missing, or differs from the request's body."
    return ProtocolError(HEADER_MISMATCH, message, status=400)
