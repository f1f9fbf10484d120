"""The site's own middleware: a security policy, a TLS proxy's scheme, and a short cut for MCP."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse
from django.urls import get_resolver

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


def serve_mcp(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Answer MCP here. It takes no cookie and serves no page, so it needs no later middleware."""
    resolver = get_resolver("agent_tools.mcp.urls")

    def with_short_cut(request: HttpRequest) -> HttpResponse:
        if not f"{request.path_info}/".startswith("/mcp/"):
            return get_response(request)
        # This checks ALLOWED_HOSTS, as CommonMiddleware would have.
        request.get_host()
        view, args, kwargs = request.resolver_match = resolver.resolve(request.path_info)
        response: HttpResponse = view(request, *args, **kwargs)
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        return response

    return with_short_cut
