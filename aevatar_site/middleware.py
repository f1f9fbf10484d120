"""Middleware for the Content-Security-Policy header, and for a proxy that terminates TLS."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse

# Pages run no inline script or style, and load nothing from another site.
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; style-src 'self'"
)
_DOCUMENTS = ("text/html", "image/svg+xml")


def content_security_policy(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def with_policy(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.get("Content-Type", "").startswith(_DOCUMENTS):
            response["Content-Security-Policy"] = _POLICY
        return response

    return with_policy


def assume_https(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Treat a request as HTTPS unless the proxy marks it as plain HTTP.

    Otherwise a health probe would be redirected to the public URL, and a proxy that marks nothing
    would cause a redirect loop.
    """
    if not settings.SECURE_PROXY_SSL_HEADER:
        raise MiddlewareNotUsed
    header, secure = settings.SECURE_PROXY_SSL_HEADER

    def with_scheme(request: HttpRequest) -> HttpResponse:
        request.META.setdefault(header, secure)
        return get_response(request)

    return with_scheme
