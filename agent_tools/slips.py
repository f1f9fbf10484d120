"""A model's slips in a tool's own arguments, where they have only one meaning."""

import re
from typing import Any

_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.[0-9]{1,9})?")


def corrected(value: Any, schema: dict[str, Any]) -> Any:
    """Anything else is left for the schema to refuse.

    Each maximum is on a page or a wait, and the result says whether there is more to come.
    """
    if schema.get("type") not in ("integer", "number"):
        return value
    if isinstance(value, str) and (match := _NUMBER.fullmatch(value)):
        value = float(value) if match[2] else int(value)
    if isinstance(value, int | float) and "maximum" in schema:
        return min(value, schema["maximum"])
    return value
