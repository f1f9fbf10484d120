"""The functions that only a caller's `select` has.

They are lenient about spelling and letter case, which suits a reader and not a rule's condition.
"""

import base64
import re
from typing import Any

from jmespath.functions import signature

from connected_services import limits
from connected_services.expression_functions import Functions

_URL_SAFE = str.maketrans("-_", "+/", " \t\r\n")
_PADDING = re.compile(r"={1,2}\Z")


class SelectFunctions(Functions):
    @signature({"types": ["string"]})
    def _func_from_base64(self, encoded: str) -> str:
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

    @signature({"types": ["string"]}, {"types": ["string"]})
    def _func_find_text(self, text: str, wanted: str) -> list[dict[str, Any]]:
        if not 0 < len(wanted) <= limits.FOUND_TEXT_CHARS:
            raise ValueError(f"find_text() looks for 1 to {limits.FOUND_TEXT_CHARS} characters")
        folded, wanted = _folded(text), _folded(wanted)
        if (count := folded.count(wanted)) > limits.TEXT_MATCHES:
            raise ValueError(
                f"find_text() has {count} matches, more than {limits.TEXT_MATCHES}; "
                "look for a longer text"
            )
        matches, line, start, end = [], 1, 0, 0
        for _ in range(count):
            previous, start = start, folded.index(wanted, end)
            line, end = line + text.count("\n", previous, start), start + len(wanted)
            matches.append({"line": line, "offset": start, "text": _excerpt(text, start, end)})
        return matches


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
