"""Measuring and bounding the strings that steps pass to each other."""

import re
from collections.abc import Sequence

from workflows.language import limits
from workflows.language.problems import StepError

_SURROGATE = re.compile("[\ud800-\udfff]")


def byte_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def utf16(text: str) -> bytes:
    """Encode as UTF-16, whose bytes sort in the ordinal order of .NET."""
    return text.encode("utf-16-be", "surrogatepass")


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(utf16(text)) // 2


def well_formed(text: str) -> str:
    """Replace each lone surrogate, which a JSON escape can produce, with U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return utf16(text).decode("utf-16-be", "replace")


def is_static(text: str) -> bool:
    """Return whether the text is fixed, with no ${...} in it."""
    return "${" not in text


def is_name(text: str) -> bool:
    return 0 < len(text) <= limits.NAME_CHARS and text.isprintable()


def check_size(size: int, what: str) -> None:
    if size > limits.VALUE_BYTES:
        raise StepError(f"{what} is larger than {limits.VALUE_BYTES // limits.MIB} MiB")


def bounded(text: str, what: str) -> str:
    check_size(byte_size(text), what)
    return well_formed(text)


def joined(parts: Sequence[str], separator: str, what: str) -> str:
    """Join the parts. The size is checked first, so an oversize result is never built."""
    check_size(sum(map(byte_size, parts)) + byte_size(separator) * (len(parts) - 1), what)
    return separator.join(parts)


class TextBudget:
    """Limits the total amount of text that one step processes."""

    def __init__(self) -> None:
        self._left = limits.TEXT_WORK_BYTES

    def spend(self, text: str) -> str:
        size = byte_size(text)
        check_size(size, "a value")
        self._left -= size
        if self._left < 0:
            limit = limits.TEXT_WORK_BYTES // limits.MIB
            raise StepError(f"the step handles more than {limit} MiB of text in all")
        return text
