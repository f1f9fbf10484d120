"""The functions that only a caller's `select` has.

They are lenient about spelling and letter case, which suits a reader and not a rule's condition.
"""

import base64
import re
from contextlib import suppress
from typing import Any

from jmespath.functions import signature

from connected_services import limits
from connected_services.expression_functions import Functions
from foundation.text import json_text, levels

_URL_SAFE = str.maketrans("-_", "+/", " \t\r\n")
_PADDING = re.compile(r"={1,2}\Z")


class SelectFunctions(Functions):
    @signature({"types": ["string"]})
    def _func_from_base64(self, encoded: str) -> str:
        return _from_base64(encoded)

    @signature({"types": ["string"]}, {"types": ["string"]})
    def _func_find_text(self, text: str, wanted: str) -> list[dict[str, Any]]:
        return _Finder("find_text", wanted).matches_in(text)

    @signature({"types": []}, {"types": ["string"]})
    def _func_find(self, value: Any, wanted: str) -> Any:
        return _Finder("find", wanted).pruned(value) or []


class _Finder:
    """Looks for one text, with one allowance of matches wherever it looks."""

    def __init__(self, function: str, wanted: str) -> None:
        if not 0 < len(wanted) <= limits.FOUND_TEXT_CHARS:
            raise ValueError(f"{function}() looks for 1 to {limits.FOUND_TEXT_CHARS} characters")
        self._function, self._wanted, self._count = function, _folded(wanted), 0

    def matches_in(self, text: str) -> list[dict[str, Any]]:
        folded = _folded(text)
        self._count += (count := folded.count(self._wanted))
        if self._count > limits.TEXT_MATCHES:
            raise ValueError(
                f"{self._function}() has {self._count} matches, more than {limits.TEXT_MATCHES}; "
                "look for a longer text"
            )
        matches, line, start, end = [], 1, 0, 0
        for _ in range(count):
            previous, start = start, folded.index(self._wanted, end)
            line, end = line + text.count("\n", previous, start), start + len(self._wanted)
            matches.append({"line": line, "offset": start, "text": _excerpt(text, start, end)})
        return matches

    def pruned(self, value: Any) -> Any:
        """Return the parts that hold the text: a list's items, a text's lines, or members."""
        if isinstance(value, list):
            return [item for item in value if self._is_in(item)]
        if isinstance(value, str):
            return self.matches_in(value)
        if not isinstance(value, dict):
            return None
        kept = {}
        for name, member in _decoded(value).items():
            if isinstance(member, list) and all(isinstance(item, dict) for item in member):
                # Records are found by what they hold, and not by the name of their list.
                kept[name] = self.pruned(member)
            elif self._is_in(name) or (_is_short(member) and self._is_in(member)):
                kept[name] = member
            elif part := self.pruned(member):
                kept[name] = part
        return kept

    def _is_in(self, value: Any) -> bool:
        return any(
            self._wanted in _folded(_searched_text(each))
            for level in levels(value)
            for each in level
        )


def _searched_text(value: Any) -> str:
    if isinstance(value, dict):
        return _file_text(value) or ""
    if value is None or isinstance(value, list):
        return ""
    return value if isinstance(value, str) else json_text(value)


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= limits.MATCH_CONTEXT_CHARS
    return not isinstance(value, dict | list)


def _decoded(record: dict[str, Any]) -> dict[str, Any]:
    return record if (text := _file_text(record)) is None else record | {"content": text}


def _file_text(record: dict[str, Any]) -> str | None:
    """Return the text of a file in the form that Git hosts send."""
    if record.get("encoding") == "base64" and isinstance(record.get("content"), str):
        with suppress(ValueError):
            return _from_base64(record["content"])
    return None


def _from_base64(encoded: str) -> str:
    # Services wrap it in lines, use either alphabet, and may leave the padding out.
    digits = _PADDING.sub("", encoded.translate(_URL_SAFE))
    try:
        content = base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError as error:
        raise ValueError("from_base64() was given text that is not base64") from error
    try:
        return content.decode("utf-8-sig")
    except UnicodeError as error:
        raise ValueError("from_base64() found bytes that are not UTF-8 text") from error


def _folded(text: str) -> str:
    """Lower the case and keep every offset. Of all letters, only a dotted I would grow."""
    return text.replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")


def _excerpt(text: str, start: int, end: int) -> str:
    """Return the match's line, with an ellipsis on each side where that goes on."""
    most = limits.MATCH_CONTEXT_CHARS
    before = text[max(start - most - 1, 0) : start].rpartition("\n")[2]
    after = text[end : end + most + 2].partition("\n")[0].removesuffix("\r")
    before = f"…{before[-most:]}" if len(before) > most else before
    after = f"{after[:most]}…" if len(after) > most else after
    return before + text[start:end] + after
