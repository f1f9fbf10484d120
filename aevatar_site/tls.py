"""Behind a proxy that ends TLS."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse


def assume_https(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Only a request that the proxy marks as plain HTTP is redirected.

    Otherwise a probe would be sent to the public URL, and a proxy that marks nothing would loop.
    """
    if not settings.SECURE_PROXY_SSL_HEADER:
        raise MiddlewareNotUsed
    header, secure = settings.SECURE_PROXY_SSL_HEADER

    def with_scheme(request: HttpRequest) -> HttpResponse:
        request.META.setdefault(header, secure)
        return get_response(request)

    return with_scheme
