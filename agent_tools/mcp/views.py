"""Streamable HTTP with no stored session. A POST gets one JSON answer, unless it elicits."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from agent_tools import limits
from agent_tools.mcp import authorization, calls, revisions, server
from agent_tools.mcp.exchange import Exchange
from agent_tools.mcp.jsonrpc import PARSE_ERROR, Json, ProtocolError, encoded, invalid_request
from agent_tools.registry import ToolSet, get_tool_set
from connected_services import rate_limits
from connected_services.api.authentication import identify
from connected_services.api.errors import missing_credential
from connected_services.api.formats import read_body
from connected_services.callers import standing
from foundation.refusals import Forbidden, Refusal
from foundation.text import parse_json

DEFAULT_SET = "services"


# Only a bearer credential is accepted here, never a cookie.
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, DELETE",
    "Access-Control-Allow-Headers": (
        "Authorization, Content-Type, Idempotency-Key, Last-Event-ID, Mcp-Method, Mcp-Name, "
        "MCP-Protocol-Version, Mcp-Session-Id, Prefer"
    ),
    "Access-Control-Max-Age": "600",
}


@csrf_exempt
def endpoint(http: HttpRequest, set_name: str = DEFAULT_SET) -> HttpResponseBase:
    origin = http.META.get("HTTP_ORIGIN")
    if origin is None:
        return _respond(http, set_name)
    if not _is_allowed_origin(origin):
        return _refuse(_origin_not_allowed())
    return _share_with(origin, _respond(http, set_name))


@csrf_exempt
@require_http_methods(["GET", "HEAD", "OPTIONS"])
def resource_metadata(http: HttpRequest, set_name: str = DEFAULT_SET) -> HttpResponseBase:
    """Serve the protected resource metadata. It is public, so any origin may read it."""
    if http.method == "OPTIONS":
        return _share_with("*", _preflight())
    try:
        tool_set_named(set_name)
    except Refusal as refusal:
        return _json(refusal.document(), refusal.status_code)
    path = http.path.removeprefix(authorization.METADATA_PATH)
    return _share_with("*", _json(authorization.metadata(path)))


def _respond(http: HttpRequest, set_name: str) -> HttpResponseBase:
    if http.method == "OPTIONS":
        return _preflight()
    try:
        response = _answer(_authenticate(http, set_name), read_body(http))
    except Refusal as refusal:
        response = _refuse(refusal)
    if response.status_code == 401:
        response["WWW-Authenticate"] = authorization.challenge(http)
    elif response.status_code == 405:
        response["Allow"] = "POST, OPTIONS"
    return response


def _authenticate(http: HttpRequest, set_name: str) -> Exchange:
    tool_set = tool_set_named(set_name)
    if (credential := http.META.get("HTTP_AUTHORIZATION")) is None:
        raise missing_credential()
    caller = identify(credential, http.path)
    if http.method != "POST":
        message = "This server has no stream to open and no session to end."
        next_action = "POST each message, as streamable HTTP."
        raise Refusal("METHOD_NOT_ALLOWED", message, next_action, status=405)
    return Exchange(http, caller, tool_set)


def tool_set_named(name: str) -> ToolSet:
    return calls.TOOL_SET if name == calls.TOOL_SET.name else get_tool_set(name)


def _answer(exchange: Exchange, body: bytes) -> HttpResponseBase:
    message = answer = None
    try:
        message = _parse(body)
        answer_to = _answer_batch if isinstance(message, list) else server.answer
        answer = answer_to(exchange, message)
    except ProtocolError as error:
        return _json(error.answer_to(message), error.status)
    if isinstance(answer, StreamingHttpResponse):
        return answer
    response = _json(answer) if answer else _empty(202)
    for name, value in exchange.response_headers.items():
        response[name] = value
    return response


def _parse(body: bytes) -> Any:
    try:
        return parse_json(body)
    except ValueError as error:
        message = f"The request body is not usable JSON: {error}."
        raise ProtocolError(PARSE_ERROR, message, status=400) from error


def _answer_batch(exchange: Exchange, messages: list[Any]) -> list[Json]:
    if not revisions.allows_batches(exchange.http):
        raise invalid_request("This revision of MCP has no batches. Send one message at a time.")
    if not 0 < len(messages) <= limits.BATCH_MESSAGES:
        raise invalid_request(f"A batch holds 1 to {limits.BATCH_MESSAGES} messages.")
    rate_limits.count_requests(exchange.caller, len(messages), counted=1)
    answers = []
    for message in messages:
        try:
            # An earlier message may have taken long, and the agent been paused meanwhile.
            standing.admit(exchange.caller)
            answers.append(server.answer(exchange, message))
        except Refusal as refusal:
            answers.append(ProtocolError.of(refusal).answer_to(message))
        except ProtocolError as error:
            answers.append(error.answer_to(message))
    # The one revision with batches has no elicitation, so no answer is a stream.
    return [answer for answer in answers if isinstance(answer, dict)]


def _refuse(refusal: Refusal) -> HttpResponse:
    response = _json(ProtocolError.of(refusal).answer_to(None), refusal.status_code)
    if "retry_after" in refusal.details:
        response["Retry-After"] = str(refusal.details["retry_after"])
    return response


def _preflight() -> HttpResponse:
    return _empty(204, _PREFLIGHT)


def _empty(status: int, headers: dict[str, str] | None = None) -> HttpResponse:
    response = HttpResponse(status=status, headers=headers)
    del response["Content-Type"]
    return response


def _json(document: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(encoded(document), status=status, content_type="application/json")


def _is_allowed_origin(origin: str) -> bool:
    # Never the request's own Host, which a page that rebinds its DNS name would match.
    origin = origin.lower()
    return origin == settings.PUBLIC_URL or origin in settings.MCP_ALLOWED_ORIGINS


def _origin_not_allowed() -> Refusal:
    message = "Pages at this origin may not call this server."
    next_action = "Ask the operator to add the origin to AEVATAR_MCP_ORIGINS."
    return Forbidden("ORIGIN_NOT_ALLOWED", message, next_action)


def _share_with(origin: str, response: HttpResponseBase) -> HttpResponseBase:
    response["Access-Control-Allow-Origin"] = origin
    response["Access-Control-Expose-Headers"] = (
        "WWW-Authenticate, Retry-After, X-Request-ID, Mcp-Session-Id"
    )
    response["Vary"] = "Origin"
    return response
