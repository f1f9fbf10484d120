"""Reads values out of JSON by dotted path, where digits index an array, and converts them."""

from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any

from workflows.language import decimals, json_text
from workflows.language.parameters import integer
from workflows.language.problems import StepError, quoted

MISSING = object()
INDENT = "  "


class Path:
    def __init__(self, text: str) -> None:
        self.text = text
        self.segments = list(filter(None, map(str.strip, text.split("."))))

    def find(self, value: Any) -> Any:
        for segment in self.segments:
            if isinstance(value, dict) and segment in value:
                value = value[segment]
            elif isinstance(value, list) and (index := _index(segment, value)) is not None:
                value = value[index]
            else:
                return MISSING
        return value

    def require(self, value: Any, what: str) -> Any:
        if (found := self.find(value)) is MISSING:
            raise StepError(f"{what} {quoted(self.text)} was not found")
        return found


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json_text.write(value)


def as_decimal(value: Any) -> Decimal | None:
    """Return a JSON number, or a string that spells one."""
    text = value.text if isinstance(value, json_text.Number) else value
    return decimals.read(text) if isinstance(text, str) else None


def _index(segment: str, items: list[Any]) -> int | None:
    index = integer(segment)
    return index if index is not None and 0 <= index < len(items) else None


def read_time(text: str) -> datetime | None:
    """Parse an ISO 8601 or RFC 822 time into UTC. One without a zone is taken as UTC."""
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError, IndexError):
            moment = read(text.strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return None
