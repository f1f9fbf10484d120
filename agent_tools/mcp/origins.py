"""Which web pages may call an MCP server."""

from django.conf import settings
from django.http import HttpResponse

from foundation.refusals import Forbidden, Refusal

PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, DELETE",
    "Access-Control-Allow-Headers": (
        "Authorization, Content-Type, Idempotency-Key, Last-Event-ID, Mcp-Method, Mcp-Name, "
        "MCP-Protocol-Version, Mcp-Session-Id, Prefer"
    ),
    "Access-Control-Max-Age": "600",
}


def is_allowed(origin: str) -> bool:
    # Never the request's own Host, which a page that rebinds its DNS name would match.
    origin = origin.lower()
    return origin == settings.PUBLIC_URL or origin in settings.MCP_ALLOWED_ORIGINS


def not_allowed() -> Refusal:
    message = "Pages at this origin may not call this server."
    next_action = "Ask the operator to add the origin to AEVATAR_MCP_ORIGINS."
    return Forbidden("ORIGIN_NOT_ALLOWED", message, next_action)


def share_with(origin: str, response: HttpResponse) -> HttpResponse:
    response["Access-Control-Allow-Origin"] = origin
    response["Access-Control-Expose-Headers"] = "WWW-Authenticate, Retry-After, X-Request-ID"
    response["Vary"] = "Origin"
    return response
