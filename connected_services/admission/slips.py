"""A path, query or header value is sent as text, so "20" and 20 are one value there."""

import re
from collections.abc import Callable
from typing import Any

from connected_services.admission.validation import Mismatch, mismatch_with, validator_for
from foundation.text import json_text, parse_json

# No sign, space or leading zero that the number would not have. Its size is one a double can hold.
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")


def as_declared(value: Any, schema: Any, argument: str) -> Any | Mismatch:
    """The value as given, or with its scalars read as text or as what they spell, if that fits."""
    validator, found = validator_for(schema), []
    for read in (_as_given, _as_literal, _as_string):
        reading = _each_scalar(value, read)
        if (mismatch := mismatch_with(validator, reading, argument)) is None:
            return reading
        found.append(mismatch)
    # "500" for an integer up to 100 is too large, more than it is a string.
    return next((each for each in found if not each.is_of_type), found[0])


def _each_scalar(value: Any, read: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {name: _each_scalar(item, read) for name, item in value.items()}
    return [_each_scalar(item, read) for item in value] if isinstance(value, list) else read(value)


def _as_given(value: Any) -> Any:
    return value


def _as_literal(value: Any) -> Any:
    return parse_json(value) if isinstance(value, str) and _LITERAL.fullmatch(value) else value


def _as_string(value: Any) -> Any:
    return json_text(value) if isinstance(value, int | float) else value
