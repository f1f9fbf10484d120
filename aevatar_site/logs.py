"""Log formats, both of which keep callers' data out."""

import json
import logging
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError as DatabaseUnavailable
from kombu.exceptions import OperationalError as BrokerUnavailable

from foundation import telemetry

# These describe the program or its servers. Any other message may quote a value.
QUOTABLE_ERRORS = (
    AttributeError,
    BrokerUnavailable,
    DatabaseUnavailable,
    ImportError,
    ImproperlyConfigured,
    NameError,
)


class DiscreetFormatter(logging.Formatter):
    """Print a traceback's frames and types, but not messages, which quote URLs and values."""

    def format(self, record: logging.LogRecord) -> str:
        # Other handlers share the record, and one may have cached the full traceback on it.
        discreet = {"msg": _message(record), "args": None, "exc_text": None}
        return super().format(logging.makeLogRecord(vars(record) | discreet))

    def formatException(self, ei: Any) -> str:
        described = [_describe(error) for error in _with_causes(ei[1])]
        return "\nwhich led to:\n".join(reversed(described))


class JSONFormatter(DiscreetFormatter):
    """Print one JSON object per line, with the fields of the current request or task."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
            **telemetry.facts(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def _message(record: logging.LogRecord) -> str:
    # Django quotes the request's path or its headers.
    if record.name == "django.request":
        return f"A request was answered with {getattr(record, 'status_code', 'an error')}"
    if record.name.startswith("django.security."):
        return "A request was refused"
    if record.name == "celery.app.trace" and isinstance(record.args, dict):
        # Celery repeats a failed task's exception in the message itself.
        return str(record.msg) % {**record.args, "exc": "see the traceback"}
    return record.getMessage()


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def _describe(error: BaseException) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    message = f": {error}" if isinstance(error, QUOTABLE_ERRORS) else ""
    return f"Traceback (most recent call last):\n{frames}{name}{message}"
