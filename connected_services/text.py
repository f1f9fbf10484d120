"""Other people's text, made safe to store and show."""

import json
import math
import re
from typing import Any

from connected_services import limits

# Stands in for an account's label that is missing, or that a model may not see.
UNNAMED_SERVICE = "Connected service"

# Control characters, lone surrogates and the marks that reorder text on screen.
_UNPRINTABLE = r"\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069"
_GAP = re.compile(rf"[\s{_UNPRINTABLE}]+")
_IDENTIFIER = re.compile(rf"[^{_UNPRINTABLE}]{{1,{limits.IDENTIFIER_CHARS}}}")
_COMPACT = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def one_line(value: object, limit: int) -> str:
    """A string as one printable line of at most `limit` characters. Anything else is empty."""
    if not isinstance(value, str):
        return ""
    line = _GAP.sub(" ", value[: limit * 8]).strip()
    return line if len(line) <= limit else line[: limit - 1] + "…"


def is_identifier(value: object) -> bool:
    return isinstance(value, str) and value == value.strip() and bool(_IDENTIFIER.fullmatch(value))


def compact_json(value: Any) -> bytes:
    """A lone surrogate, which UTF-8 cannot hold, becomes its JSON escape."""
    return _COMPACT.encode(value).encode(errors="backslashreplace")


def json_fits(value: Any, max_bytes: int) -> bool:
    """Whether `compact_json` would fit, found out without writing much more than that."""
    size = 0
    for piece in _COMPACT.iterencode(value):
        size += len(piece.encode(errors="backslashreplace"))
        if size > max_bytes:
            return False
    return True


def parse_json(content: bytes) -> Any:
    """Raises ValueError for anything that could not be written out as JSON again."""
    try:
        return json.loads(content, parse_float=_finite, parse_constant=_finite)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def parse_arguments(content: bytes) -> Any:
    """As `parse_json`, for what will be hashed and sent on: bounded in depth, and valid Unicode."""
    value = parse_json(content)
    if is_deeper_than(value, limits.ARGUMENT_DEPTH):
        raise ValueError(f"it is nested deeper than {limits.ARGUMENT_DEPTH} levels")
    _COMPACT.encode(value).encode()
    return value


def is_deeper_than(value: Any, depth: int) -> bool:
    level = [value]
    for _ in range(depth + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [child for c in containers for child in (c.values() if isinstance(c, dict) else c)]
    return True


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{number[:32]} is not a finite number")
    return value
