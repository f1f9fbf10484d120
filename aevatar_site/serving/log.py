"""The supervisor's own log lines, in the formats of `aevatar_site.logs`, which needs Django."""

import json
import logging
from datetime import UTC, datetime


class JSONFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        return json.dumps(line)


def configure(text_format: str | None) -> None:
    """Log to stderr in this format, or else as JSON."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(text_format) if text_format else JSONFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
