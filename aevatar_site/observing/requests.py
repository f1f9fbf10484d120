"""Logs, traces and metrics of requests, by route pattern, since a path may hold callers' data."""

from collections.abc import Callable
from functools import cache
from http import HTTPMethod

from django.contrib.admindocs.views import simplify_regex
from django.http import HttpRequest, HttpResponse
from opentelemetry.trace import SpanKind
from prometheus_client import Histogram

from aevatar_site.observing.work import Work
from connected_services.nyxid.metrics import LATENCIES, status_class
from foundation import telemetry

_readable = cache(simplify_regex)
_METHODS = frozenset(HTTPMethod)
_durations = Histogram(
    "aevatar_http_request_seconds",
    "From a request's arrival until its answer, or its stream, began.",
    ["route", "status"],
    buckets=LATENCIES,
)


def middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def observe(request: HttpRequest) -> HttpResponse:
        # Probes come every few seconds, and would drown the rest.
        if request.path in ("/healthz", "/readyz"):
            telemetry.clear()
            return get_response(request)
        meta = request.META
        work = Work(
            SpanKind.SERVER, meta.get("HTTP_X_REQUEST_ID", ""), meta.get("HTTP_TRACEPARENT", "")
        )
        response = get_response(request)
        response["X-Request-ID"] = work.request_id

        method = request.method if request.method in _METHODS else "_OTHER"
        route = _readable(request.resolver_match.route) if request.resolver_match else "other"
        status = response.status_code
        attributes = {
            "http.request.method": method,
            "http.route": route,
            "http.response.status_code": status,
        }
        name = f"{method} {route}"
        seconds = work.finish(name, attributes, outcome=str(status), failed=status >= 500)
        _durations.labels(route, status_class(status)).observe(seconds)
        return response

    return observe
