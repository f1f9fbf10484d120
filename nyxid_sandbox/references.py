"""Resolves the local `$ref`s of an OpenAPI description."""

from typing import Any
from urllib.parse import unquote

from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.wire import Json

MAX_REFERENCE_DEPTH = 48
MAX_INLINED_VALUES = 20_000


class References:
    """A reference that is external, circular, too deep or too large is left as it is."""

    def __init__(self, document: Json) -> None:
        self._document = document
        # Expanding each target once keeps the work linear, however schemas refer to each other.
        self._expanded: dict[str, tuple[Any, int]] = {}
        self._expanding: set[str] = set()

    def follow(self, value: Any) -> Any:
        """What `value` refers to, with the references inside it untouched."""
        for _ in range(MAX_REFERENCE_DEPTH):
            if (reference := _local_reference(value)) is None:
                break
            value = self._target(reference)
        return value

    def inline(self, value: Any) -> Any:
        return self._expand(value)[0]

    def _expand(self, value: Any) -> tuple[Any, int]:
        """The value with its references inlined, and how many values that comes to."""
        if isinstance(value, list):
            items = [self._expand(item) for item in value]
            return [item for item, _ in items], 1 + sum(size for _, size in items)
        if not isinstance(value, dict):
            return value, 1

        fields = {name: self._expand(item) for name, item in value.items()}
        expanded = {name: item for name, (item, _) in fields.items()}
        size = 1 + sum(size for _, size in fields.values())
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


def _local_reference(value: Any) -> str | None:
    reference = value.get("$ref") if isinstance(value, dict) else None
    return reference if isinstance(reference, str) and reference.startswith("#/") else None
