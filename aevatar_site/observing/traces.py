"""Sending spans to an OpenTelemetry collector. Imported only if there is one: the SDK is large."""

from importlib.metadata import version

from django.conf import settings
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def export() -> None:
    """Start exporting spans. The OTEL_ variables give the endpoint, headers and sampler."""
    service = {"service.name": settings.SERVICE_NAME, "service.version": version("aevatar-connect")}
    provider = TracerProvider(resource=Resource.create(service))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
