"""Expands a tool call's `arguments` so that each inserted value stays a single JSON value."""

import re
from typing import Any

from workflows.language import json_text
from workflows.language.expressions import Expander, has_expression
from workflows.language.model import Step
from workflows.language.problems import StepError, quoted
from workflows.language.text import check_size

ARGUMENTS = ("arguments", "args")

# A JSON string, or an expression outside any. Neither need be closed, so the scan is linear.
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?<!\$)\$\{[^}]++\}?', re.DOTALL)
_STARTS_AS_JSON = re.compile(r'\s*[\[{][\s\[{]*"')


def fill(step: Step, parameter: str, expander: Expander) -> str:
    written = step.parameters[parameter]
    if parameter in step.mappings:
        return json_text.write(_typed(json_text.read(written, parameter), expander))
    return _json_text(written, expander, depth=0)


def with_bare_values_as_null(written: str) -> str:
    return _TOKEN.sub(lambda token: token[0] if token[0].startswith('"') else "null", written)


def _json_text(written: str, expander: Expander, depth: int) -> str:
    """Expand the expressions in JSON text that is nested inside `depth` JSON strings."""
    size = len(written)

    def filled(token: re.Match[str]) -> str:
        nonlocal size
        text = _token(token[0], expander, depth) if "${" in token[0] else token[0]
        size += len(text) - len(token[0])
        check_size(size, "arguments")
        return text

    return _TOKEN.sub(filled, written)


def _token(token: str, expander: Expander, depth: int) -> str:
    if token.startswith('"'):
        return json_text.quote(_string(json_text.read(token, "arguments"), expander, depth))
    value = expander.expand(token, escapes_to_come=depth)
    # Anything but one whole value could add arguments of its own.
    json_text.read(value, f"the value of {quoted(token)}, which is outside a string,", number=str)
    return value


def _typed(value: Any, expander: Expander, slot: str = "") -> Any:
    if isinstance(value, list):
        return [_typed(item, expander, slot) for item in value]
    if isinstance(value, dict):
        filled = {_string(k, expander): _typed(v, expander, slot or k) for k, v in value.items()}
        if len(filled) < len(value):
            raise StepError("a name that was filled in repeats another in arguments")
        return filled
    if not isinstance(value, str):
        return value
    field = expander.json_of(value) if has_expression(value) else None
    # Null would be left out of these, and a filter would quietly vanish.
    if field is None or (field == "null" and slot in ("path_params", "query", "headers")):
        return _string(value, expander)
    return json_text.Verbatim(field)


def _string(text: str, expander: Expander, depth: int = 0) -> str:
    """Expand a string. If it contains JSON, inserted values are escaped for that JSON too."""
    if _STARTS_AS_JSON.match(text) and json_text.members(with_bare_values_as_null(text)):
        return _json_text(text, expander, depth + 1)
    return expander.expand(text, escapes_to_come=depth + 1)
