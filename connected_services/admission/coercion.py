"""Coerces a path, query or header value to its schema's type: on the wire, "20" equals 20."""

import re
from collections.abc import Callable
from typing import Any

from connected_services.admission.validation import Mismatch, mismatch_with, validator_for
from foundation.text import json_text, parse_json

# No sign, space or leading zero that the number would not have. Its size is one a double can hold.
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")


def coerce(value: Any, schema: Any, argument: str) -> Any | Mismatch:
    """Return the value as it is, or with its scalars coerced, whichever fits the schema."""
    validator, found = validator_for(schema), []
    for read in (_as_given, _as_literal, _as_string):
        reading = _each_scalar(value, read)
        if (mismatch := mismatch_with(validator, reading, argument)) is None:
            return reading
        found.append(mismatch)
    # For "500" and an integer of at most 100, report "too large" rather than "wrong type".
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
