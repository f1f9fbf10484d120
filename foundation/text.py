"""Sanitises untrusted text, and reads and writes JSON without losing digits."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from foundation import limits
from foundation.numbers import ExactNumber, parse_fraction

# Stands in for an account's label that is missing, or that a model may not see.
UNNAMED_SERVICE = "Connected service"

# Control characters, lone surrogates and the marks that reorder text on screen.
_UNPRINTABLE = r"\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069"
_GAP = re.compile(rf"[\s{_UNPRINTABLE}]+")
_IDENTIFIER = re.compile(rf"[^{_UNPRINTABLE}]{{1,{limits.IDENTIFIER_CHARS}}}")
_CONTAINERS = (dict, list, tuple)
_COMPACT = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def one_line(value: object, limit: int) -> str:
    """Return a string as one printable line of at most `limit` characters, and "" otherwise."""
    if not isinstance(value, str):
        return ""
    line = _GAP.sub(" ", value[: limit * 8]).strip()
    return line if len(line) <= limit else line[: limit - 1] + "…"


def is_identifier(value: object) -> bool:
    return isinstance(value, str) and value == value.strip() and bool(_IDENTIFIER.fullmatch(value))


def json_text(value: Any, indent: int = 0) -> str:
    """Serialise to JSON, keeping every digit. It is compact unless `indent` is given."""
    # The standard encoder is far quicker, but writes any float as the nearest double.
    if indent or any(ExactNumber in map(type, level) for level in levels(value)):
        return "".join(_pieces(value, " " * indent, "\n" if indent else ""))
    return _COMPACT.encode(value)


def compact_json(value: Any) -> bytes:
    """Serialise to UTF-8 JSON. A lone surrogate becomes its JSON escape."""
    return json_text(value).encode(errors="backslashreplace")


def json_fits(value: Any, max_bytes: int) -> bool:
    """Return whether `compact_json` would fit, stopping as soon as it would not."""
    size = 0
    for piece in _pieces(value):
        size += len(piece.encode(errors="backslashreplace"))
        if size > max_bytes:
            return False
    return True


def parse_json(content: bytes | str) -> Any:
    """Parse JSON. Raise ValueError for anything that could not be serialised again."""
    try:
        return json.loads(content, parse_float=parse_fraction, parse_constant=parse_fraction)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def parse_arguments(content: bytes | str) -> Any:
    """Parse JSON that will be hashed and sent on. It must be valid Unicode of bounded depth."""
    value = parse_json(content)
    if is_deeper_than(value, limits.ARGUMENT_DEPTH):
        raise ValueError(f"it is nested deeper than {limits.ARGUMENT_DEPTH} levels")
    _COMPACT.encode(value).encode()
    return value


def is_deeper_than(value: Any, depth: int) -> bool:
    beyond = next(islice(levels(value), depth, None), [])
    return any(isinstance(item, _CONTAINERS) for item in beyond)


def levels(value: Any) -> Iterator[list[Any]]:
    """Yield the value's contents breadth first, as one list for each depth."""
    level = [value]
    while level:
        yield level
        containers, level = [item for item in level if isinstance(item, _CONTAINERS)], []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container


def _pieces(value: Any, indent: str = "", margin: str = "") -> Iterator[str]:
    if not (value and isinstance(value, _CONTAINERS)):
        yield value.text if isinstance(value, ExactNumber) else _COMPACT.encode(value)
        return
    is_object, inner = isinstance(value, dict), margin + indent
    before = "{" if is_object else "["
    for item in value:
        yield before + inner
        if is_object:
            yield _COMPACT.encode(str(item)) + (": " if indent else ":")
        yield from _pieces(value[item] if is_object else item, indent, inner)
        before = ","
    yield margin + ("}" if is_object else "]")


def account_title(label: str, slug: str) -> str:
    """Name an account as the pages do. The slug tells apart accounts that share a label."""
    if not (label and slug):
        return label or slug
    return slug if label in (slug, UNNAMED_SERVICE) else f"{label} ({slug})"
