"""Reading numbers, lists and separators out of parameters, which are all strings."""

import re
from collections.abc import Mapping

from workflows.language import json_text

Parameters = Mapping[str, str]

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}


def first(parameters: Parameters, *names: str) -> str:
    """The first of these parameters that is not blank, trimmed."""
    return next(filter(None, (parameters.get(name, "").strip() for name in names)), "")


def integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text.strip()) else None


def count(text: str, *, default: int, most: int) -> int:
    number = integer(text)
    return default if number is None else min(max(number, 1), most)


def separator(parameters: Parameters, *names: str, default: str) -> str:
    written = next(filter(None, map(parameters.get, names)), "")
    return re.sub(r"\\[nrt]", lambda match: _ESCAPES[match[0]], _unquoted(written)) or default


def listed(text: str) -> list[str]:
    """The items of a JSON array, or of a list with commas, semicolons or newlines."""
    elements = json_text.elements(text)
    return _tidied(re.split(r"[,;\n]", text) if elements is None else elements)


def split(text: str, delimiter: str) -> list[str]:
    """The items of a JSON array that has some, or else the text cut at the delimiter."""
    if items := _tidied(json_text.elements(text) or []):
        return items
    return list(filter(None, map(str.strip, text.split(delimiter))))


def _tidied(items: list[str]) -> list[str]:
    return [
        _unquoted(item.lstrip("[").rstrip("]")).strip() for item in map(str.strip, items) if item
    ]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
