"""Resolves the local `$ref`s of an OpenAPI description."""

from typing import Any
from urllib.parse import unquote

from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.wire import Json

MAX_REFERENCE_DEPTH = 48
MAX_INLINED_VALUES = 20_000

# NyxID looks for references under these keywords only.
_ONE_SCHEMA = ("items", "additionalProperties")
_SEVERAL_SCHEMAS = ("allOf", "anyOf", "oneOf")


class References:
    """Resolves `$ref`s, leaving alone any that is external, circular, too deep or too large."""

    def __init__(self, document: Json) -> None:
        self._document = document
        # Expanding each target once keeps the work linear, however schemas refer to each other.
        self._expanded: dict[str, tuple[Any, int]] = {}
        self._expanding: set[str] = set()

    def follow(self, value: Any) -> Any:
        """Return what `value` refers to, without resolving the references inside it."""
        for _ in range(MAX_REFERENCE_DEPTH):
            if (reference := _local_reference(value)) is None:
                break
            target = self._target(reference)
            siblings = {name: item for name, item in value.items() if name != "$ref"}
            value = target | siblings if isinstance(target, dict) else target
        return value

    def inline(self, schema: Any) -> Any:
        return self._expand(schema)[0]

    def _expand(self, value: Any) -> tuple[Any, int]:
        """Return the schema with its references inlined, and its number of values."""
        if not isinstance(value, dict):
            return value, 1
        expanded, size = dict(value), 1 + len(value)

        def expand(schema: Any) -> Any:
            nonlocal size
            result, its_size = self._expand(schema)
            size += its_size
            return result

        for name, item in value.items():
            if name in _ONE_SCHEMA:
                expanded[name] = expand(item)
            elif name in _SEVERAL_SCHEMAS and isinstance(item, list):
                expanded[name] = [expand(each) for each in item]
            elif name == "properties" and isinstance(item, dict):
                expanded[name] = {field: expand(each) for field, each in item.items()}
        if reference := _local_reference(value):
            target, target_size = self._expand_target(reference)
            if isinstance(target, dict) and target_size <= MAX_INLINED_VALUES:
                del expanded["$ref"]
                return target | expanded, size + target_size
        return expanded, size

    def _expand_target(self, reference: str) -> tuple[Any, int]:
        if reference not in self._expanded:
            if reference in self._expanding or len(self._expanding) >= MAX_REFERENCE_DEPTH:
                return None, 0
            self._expanding.add(reference)
            self._expanded[reference] = self._expand(self._target(reference))
            self._expanding.remove(reference)
        return self._expanded[reference]

    def _target(self, reference: str) -> Any:
        target: Any = self._document
        for token in unquote(reference).split("/")[1:]:
            name = token.replace("~1", "/").replace("~0", "~")
            try:
                target = target[int(name) if isinstance(target, list) else name]
            except (LookupError, TypeError, ValueError) as error:
                raise SetupError(f"$ref {reference!r} points at nothing") from error
        return target


def subschemas(schema: Any) -> list[Any]:
    if not isinstance(schema, dict):
        return []
    found = [schema[name] for name in _ONE_SCHEMA if name in schema]
    for name in _SEVERAL_SCHEMAS:
        found += schema[name] if isinstance(schema.get(name), list) else []
    properties = schema.get("properties")
    return [*found, *properties.values()] if isinstance(properties, dict) else found


def _local_reference(value: Any) -> str | None:
    reference = value.get("$ref") if isinstance(value, dict) else None
    return reference if isinstance(reference, str) and reference.startswith("#/") else None
