"""What a host calls by itself: metadata (RFC 8414), registration, tokens and revocation."""

from collections.abc import Callable
from functools import wraps

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidRequestError
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt

from agent_tools.mcp.authorization import SCOPE
from host_sign_in import clients, limits
from host_sign_in.models import AUTH_METHODS, GRANT_TYPES
from host_sign_in.server import server

View = Callable[[HttpRequest], HttpResponse]

_FORM = "application/x-www-form-urlencoded"


def _endpoint(method: str) -> Callable[[View], View]:
    """Open a view to every origin, which is safe because none of these reads a cookie."""
    preflight = {
        "Access-Control-Allow-Methods": method,
        "Access-Control-Allow-Headers": "Authorization, Content-Type, MCP-Protocol-Version",
    }

    def decorate(view: View) -> View:
        @wraps(view)
        def shared(request: HttpRequest) -> HttpResponse:
            if request.method == "OPTIONS":
                response = HttpResponse(status=204, headers=preflight)
            elif request.method != method:
                response = HttpResponseNotAllowed([method, "OPTIONS"])
            else:
                try:
                    response = view(request)
                except OAuth2Error as error:
                    response = server.handle_error_response(request, error)
            response["Access-Control-Allow-Origin"] = "*"
            response["Cache-Control"] = "no-store"
            return response

        return csrf_exempt(shared)

    return decorate


@_endpoint("GET")
def metadata(request: HttpRequest) -> HttpResponse:
    endpoints = ("authorization", "token", "registration", "revocation")
    return JsonResponse(
        {
            "issuer": settings.PUBLIC_URL,
            **{
                f"{name}_endpoint": settings.PUBLIC_URL + reverse(f"host_sign_in:{name}")
                for name in endpoints
            },
            "scopes_supported": [SCOPE],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": settings.MCP_METADATA_DOCUMENTS,
        }
    )


@_endpoint("POST")
def register(request: HttpRequest) -> HttpResponse:
    body = request.read(limits.CLIENT_METADATA_BYTES + 1)
    return JsonResponse(clients.register(body), status=201)


@_endpoint("POST")
def token(request: HttpRequest) -> HttpResponse:
    _require_form(request)
    return server.create_token_response(request)


@_endpoint("POST")
def revoke(request: HttpRequest) -> HttpResponse:
    _require_form(request)
    return server.create_endpoint_response("revocation", request)


def _require_form(request: HttpRequest) -> None:
    if request.content_type != _FORM:
        raise InvalidRequestError(f"The body must be {_FORM}.")
    if any(len(values) > 1 for name, values in request.POST.lists() if name != "resource"):
        raise InvalidRequestError("A parameter is repeated.")
