"""The code that confirms a link. Its format is recognisable, so it can be kept from the model."""

import re
from secrets import randbelow

from django.utils.crypto import salted_hmac

_DIGITS = r"(?<![0-9])([0-9]{4})\W{0,3}([0-9]{4})(?![0-9])"
_WHOLE = re.compile(rf"\bLINK\W{{0,3}}{_DIGITS}", re.IGNORECASE)
_BARE = re.compile(_DIGITS)
_EXACT = re.compile(r"\bLINK-[0-9]{4}-[0-9]{4}(?![0-9])")


def new() -> str:
    return f"LINK-{randbelow(10_000):04}-{randbelow(10_000):04}"


def find(text: str, *, is_expected: bool = False) -> str:
    """Return the first code in the text, or "". While one is expected, its digits alone match."""
    if not is_expected:
        return exact[0] if (exact := _EXACT.search(text)) else ""
    match = _WHOLE.search(text) or _BARE.search(text)
    return _written(match) if match else ""


def possible_in(text: str) -> set[str]:
    """Return every code that a reader could take from the text."""
    return {_written(match) for each in (_WHOLE, _BARE) for match in each.finditer(text)}


def digest(secret: str) -> str:
    # Keyed, because eight digits could be recovered from a plain hash.
    return salted_hmac("aevatar.link.v1", secret, algorithm="sha256").hexdigest()


def _written(match: re.Match[str]) -> str:
    return f"LINK-{match[1]}-{match[2]}"
