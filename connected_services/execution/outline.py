"""The shape of a large answer: keys, types and lengths, and no values."""

from itertools import islice
from typing import Any

from foundation.limits import IDENTIFIER_CHARS
from foundation.text import compact_json

_SAMPLED_ITEMS = 20
# Depth and keys per object, from the most detailed outline to one that always fits.
_DETAIL = ((8, 200), (5, 100), (4, 60), (3, 60), (2, 60), (1, 100), (1, 20), (0, 0))
_TYPE_NAMES = {bool: "boolean", int: "integer", type(None): "null"}


def outline(data: Any, room: int) -> Any:
    shapes = (_shape(data, depth, width) for depth, width in _DETAIL)
    return next(shape for shape in shapes if len(compact_json(shape)) <= room)


def _shape(value: Any, depth: int, width: int) -> Any:
    if isinstance(value, str):
        return {"type": "string", "length": len(value)}
    if not isinstance(value, dict | list):
        return _TYPE_NAMES.get(type(value), "number")
    kind = "object" if isinstance(value, dict) else "array"
    shape: dict[str, Any] = {"type": kind, "length": len(value)}
    if depth and isinstance(value, dict):
        shape["keys"] = {
            key[:IDENTIFIER_CHARS]: _shape(item, depth - 1, width)
            for key, item in islice(value.items(), width)
        }
    elif depth and value:
        shape["items"] = _shape(_typical(value[:_SAMPLED_ITEMS]), depth - 1, width)
    return shape


def _typical(items: list[Any]) -> Any:
    """Return a representative item. For objects, merge the keys that any of them fills."""
    objects = [item for item in items if isinstance(item, dict)]
    if not objects:
        return next((item for item in items if item is not None), None)
    merged: dict[str, Any] = {}
    for item in objects:
        merged |= {key: value for key, value in item.items() if merged.get(key) in (None, [], {})}
    return merged
