"""Describes in plain sentences how two contracts of one operation differ."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from connected_services.admission.typed import SLOT_OF_LOCATION
from connected_services.proto.contracts_pb2 import Operation
from connected_services.risks import risk_name
from foundation.text import one_line
from workflows import limits

_UNSEEN = "NyxID gives it a new digest, though the request that it takes is the same."
_QUOTED_CHARS = 120


def changes_between(old: Operation, new: Operation) -> list[str]:
    found = list(islice(_changes(old, new), limits.DRIFT_CHANGES + 1))
    if len(found) > limits.DRIFT_CHANGES:
        found[-1] = "And more."
    return [one_line(change, limits.PREVIEW_CHARS * 2) for change in found] or [_UNSEEN]


def _changes(old: Operation, new: Operation) -> Iterator[str]:
    if (old.method, old.path) != (new.method, new.path):
        yield f"It is now {new.method} {new.path}, not {old.method} {old.path}."
    # A bound risk above the catalog's may be a profile's doing, and no change at all.
    if new.risk > old.risk:
        yield f"Its risk is now {risk_name(new.risk)}, not {risk_name(old.risk)}."
    yield from _members(_inputs(old), _inputs(new))
    styles = {_name(before): _style(before) for before in old.parameters}
    for after in new.parameters:
        if styles.get(_name(after), _style(after)) != _style(after):
            yield f"{_name(after)} is now written in another style."
    if old.HasField("body") and new.HasField("body"):
        yield from _value("The body's media type", old.body.content_type, new.body.content_type)
    types = (sorted(each.response_content_types) for each in (old, new))
    yield from _value("What it answers with", *types)
    yield from _value("Whether it answers with a file", old.binary_response, new.binary_response)
    yield from _value("Its name", old.name, new.name)
    yield from _value("Its description", old.description, new.description)


def _inputs(operation: Operation) -> dict[str, tuple[bool, Any]]:
    """Return, by name, whether each input is required and its schema."""
    inputs = {_name(p): (p.required, json.loads(p.schema_json)) for p in operation.parameters}
    if operation.HasField("body"):
        inputs["body"] = (operation.body.required, json.loads(operation.body.schema_json or "{}"))
    return inputs


def _members(old: dict[str, tuple[bool, Any]], new: dict[str, tuple[bool, Any]]) -> Iterator[str]:
    yield from (f"{name} is gone." for name in old if name not in new)
    for name, (is_required, schema) in new.items():
        need = "required" if is_required else "optional"
        if name not in old:
            yield f"{name} is new, and {need}."
            continue
        was_required, earlier = old[name]
        if is_required != was_required:
            yield f"{name} is now {need}."
        yield from _schemas(name, earlier, schema)


def _schemas(name: str, old: Any, new: Any) -> Iterator[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        yield from _value(name, old, new)
        return
    yield from _members(_properties(name, old), _properties(name, new))
    for keyword in sorted((old.keys() | new.keys()) - {"properties", "required"}):
        if keyword == "items" and old.get("type") != new.get("type"):
            continue
        if keyword == "items":
            yield from _schemas(f"{name}[]", old.get(keyword), new.get(keyword))
        else:
            yield from _value(f"The {keyword} of {name}", old.get(keyword), new.get(keyword))


def _properties(name: str, schema: dict[str, Any]) -> dict[str, tuple[bool, Any]]:
    required = schema.get("required", [])
    properties = {key: {} for key in required} | schema.get("properties", {})
    return {f"{name}.{key}": (key in required, value) for key, value in properties.items()}


def _value(what: str, old: Any, new: Any) -> Iterator[str]:
    if old != new:
        yield f"{what} is now {_shown(new)}. It was {_shown(old)}."


def _shown(value: Any) -> str:
    return (
        "unset" if value is None else one_line(json.dumps(value, ensure_ascii=False), _QUOTED_CHARS)
    )


def _name(parameter: Operation.Parameter) -> str:
    return f"{SLOT_OF_LOCATION[parameter.location]}.{parameter.name}"


def _style(parameter: Operation.Parameter) -> tuple[str, bool]:
    return parameter.delimiter, parameter.deep_object
