"""Pages run no inline script and load nothing from another site."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; style-src 'self'"
)
# Swagger UI styles its elements inline.
_REFERENCE_POLICY = f"{_POLICY} 'unsafe-inline'"


def content_security_policy(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def with_policy(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.get("Content-Type", "").startswith("text/html"):
            is_reference = request.path == reverse("reference")
            response["Content-Security-Policy"] = _REFERENCE_POLICY if is_reference else _POLICY
        return response

    return with_policy
