import re
from typing import Any, cast

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from connected_services import rate_limits
from connected_services.callers.bearer import SECRET, identify_bearer
from connected_services.callers.caller import Caller
from foundation.refusals import unauthorized

_BEARER = re.compile(rf"bearer +({SECRET.pattern}) *", re.ASCII | re.IGNORECASE)


def identify(authorization: str, path: str = "") -> Caller:
    """Identify the caller from an Authorization header, and apply its rate limit.

    A host's access token is valid only for the request paths that it is bound to.
    """
    bearer = _BEARER.fullmatch(authorization)
    if not bearer:
        raise unauthorized("The Authorization header is not `Bearer <token>`.")
    caller = identify_bearer(bearer[1], path)
    rate_limits.count_requests(caller)
    return caller


def caller_of(request: Request) -> Caller:
    return cast(Caller, request.user)


class BearerAuthentication(BaseAuthentication):
    """Authenticates by the Authorization header. A bad header never falls back to a session."""

    def authenticate(self, request: Request) -> tuple[Caller, None] | None:
        authorization = request.META.get("HTTP_AUTHORIZATION")
        return None if authorization is None else (identify(authorization, request.path), None)

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "nyxid"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        description = "An agent's token, or a NyxID Agent Key or access token."
        return {"type": "http", "scheme": "bearer", "description": description}
