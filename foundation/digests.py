"""Digests over RFC 8785 JSON. They are stored, so a changed recipe needs a new name."""

import hashlib
from decimal import MAX_PREC, MIN_EMIN, Context
from typing import Any

import rfc8785

from foundation.numbers import ExactNumber

_LARGEST_EXACT_INTEGER = 2**53 - 1
_UNROUNDED = Context(prec=MAX_PREC, Emin=MIN_EMIN)


def digest(recipe: str, value: Any) -> str:
    canonical = rfc8785.dumps([recipe, _with_exact_numbers(value)])
    return f"sha256:{hashlib.sha256(canonical).hexdigest()}"


def _with_exact_numbers(value: Any) -> Any:
    """Replace each number that a double cannot represent with tagged text, for RFC 8785."""
    if isinstance(value, dict):
        return {name: _with_exact_numbers(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_exact_numbers(item) for item in value]
    if isinstance(value, int) and abs(value) > _LARGEST_EXACT_INTEGER:
        return f"\0integer:{value}"
    if isinstance(value, ExactNumber):
        double = float(value)
        return double if value == double else f"\0decimal:{value.decimal.normalize(_UNROUNDED)}"
    return value
