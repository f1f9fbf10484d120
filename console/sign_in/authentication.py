from typing import Any

from django.conf import settings
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request

from connected_services import rate_limits
from connected_services.callers.caller import Caller
from console.sign_in.person import person_of


class BrowserAuthentication(SessionAuthentication):
    """Authenticates a signed-in browser by its session cookie.

    It is listed after BearerAuthentication, so it never sees an Authorization header.
    """

    def authenticate(self, request: Request) -> tuple[Caller, None] | None:
        person = person_of(request)
        if not person:
            return None
        self.enforce_csrf(request)
        rate_limits.count_requests(person)
        return person, None


class BrowserScheme(OpenApiAuthenticationExtension):
    target_class = BrowserAuthentication
    name = "browser"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {
            "type": "apiKey",
            "in": "cookie",
            "name": settings.SESSION_COOKIE_NAME,
            "description": "Set by signing in at /admin/. Changes need the X-CSRFToken header too.",
        }
