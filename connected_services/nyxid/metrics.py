"""Records a span and a timing for each request to NyxID. The URL is private, and is left out."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from opentelemetry.trace import SpanKind, StatusCode
from prometheus_client import Histogram

from foundation.telemetry import tracer

LATENCIES = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)
_DESTINATIONS = {
    "/api/v1/proxy/": "proxy",
    "/api/v1/keys": "inventory",
    "/api/v1/mcp/config": "catalog",
    "/oauth/": "identity",
    "/.well-known/": "identity",
}
_waits = Histogram(
    "aevatar_nyxid_request_seconds",
    "From sending a request to NyxID, or to the model, until its status came.",
    ["destination", "status"],
    buckets=LATENCIES,
)


def status_class(status: int) -> str:
    """Return a label such as "2xx". 429 has its own, since a setting can fix it."""
    return "429" if status == 429 else f"{status // 100}xx"


def destination_of(target: str) -> str:
    for start, destination in _DESTINATIONS.items():
        if target.startswith(start):
            return destination
    return "model" if target.endswith(("/chat/completions", "/responses")) else "other"


@contextmanager
def observing(method: str, target: str) -> Iterator[Callable[[int], None]]:
    """Time and trace a request. Yield a callback that records the response's status."""
    destination, statuses = destination_of(target), list[int]()
    span = tracer.start_span(f"{method} {destination}", kind=SpanKind.CLIENT)
    span.set_attribute("http.request.method", method)
    started = time.perf_counter()
    try:
        yield statuses.append
    finally:
        outcome = status_class(statuses[0]) if statuses else "none"
        _waits.labels(destination, outcome).observe(time.perf_counter() - started)
        if statuses:
            span.set_attribute("http.response.status_code", statuses[0])
        if not statuses or statuses[0] >= 400:
            span.set_status(StatusCode.ERROR)
        span.end()
