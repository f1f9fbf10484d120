"""Attributes of the current request or task, for its log lines and its span."""

from contextvars import ContextVar

from opentelemetry import trace

tracer = trace.get_tracer("aevatar-connect")
_facts: ContextVar[dict[str, str] | None] = ContextVar("facts", default=None)


def begin(request_id: str) -> None:
    _facts.set({"request_id": request_id})


def clear() -> None:
    _facts.set(None)


def note(**facts: str) -> None:
    if (known := _facts.get()) is not None:
        known.update(facts)


def facts() -> dict[str, str]:
    return _facts.get() or {}
