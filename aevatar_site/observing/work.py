"""One request or one task, from start to finish: its request id, its span and its log line."""

import logging
import re
import secrets
import time
from typing import Any

from django.conf import settings
from opentelemetry import context as ambient
from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from foundation import telemetry

logger = logging.getLogger("aevatar_site.work")
propagator = TraceContextTextMapPropagator()

# A UUID, or what nginx makes. Anything else could be a caller's own text.
_REQUEST_ID = re.compile(r"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")


class Work:
    def __init__(self, kind: trace.SpanKind, request_id: str, traceparent: str) -> None:
        self.request_id = request_id if _REQUEST_ID.fullmatch(request_id) else secrets.token_hex(16)
        telemetry.begin(self.request_id)
        # `tracestate` and baggage are free text, so they are not taken.
        parent = propagator.extract({"traceparent": traceparent}) if traceparent else None
        self._span = telemetry.tracer.start_span(kind.name, parent, kind)
        self._outer = ambient.attach(trace.set_span_in_context(self._span))
        if (ids := self._span.get_span_context()).is_valid:
            telemetry.note(trace_id=trace.format_trace_id(ids.trace_id))
        self._started = time.perf_counter()

    def finish(self, name: str, attributes: dict[str, Any], *, outcome: str, failed: bool) -> float:
        """End the span, write the access log line, and return the elapsed seconds."""
        seconds = time.perf_counter() - self._started
        if self._span.is_recording():
            facts = {f"aevatar.{fact}": value for fact, value in telemetry.facts().items()}
            self._span.update_name(name)
            self._span.set_attributes(attributes | facts)
            self._span.set_status(trace.StatusCode.ERROR if failed else trace.StatusCode.UNSET)
        self._span.end()
        ambient.detach(self._outer)
        if settings.ACCESS_LOG:
            fields = attributes | {"duration_ms": round(seconds * 1000, 1)}
            logger.info("%s %s", name, outcome, extra={"fields": fields})
        return seconds
