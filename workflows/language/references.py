"""Finds the services and operations that a text names, and rewrites them in place."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from workflows.language.places import Place
from workflows.language.problems import DEFINITION_INVALID, InvalidWorkflow
from workflows.language.reading.nodes import Node, as_read, read_yaml
from workflows.language.selectors import FIELDS_OF_SELECTOR, NAME_FIELDS

_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+)*")
_PLAIN = re.compile(r"(?!(?i:null|true|false)$)\w([\w./ -]*\w)?")
_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Reference:
    """A selector's service or operation, as an id or as a name."""

    # From the root to its selector.
    path: Path
    field: str
    value: str
    field_place: Place
    place: Place

    @property
    def is_name(self) -> bool:
        return self.field not in NAME_FIELDS


@dataclass(frozen=True)
class Target:
    service: Reference
    operation: Reference | None

    @property
    def references(self) -> list[Reference]:
        return [self.service, *filter(None, [self.operation])]


# The field and the value to write in place of each reference.
Changes = Mapping[Reference, tuple[str, str]]


def targets_in(text: str) -> list[Target]:
    """Return what each selector names. Text that is not YAML names nothing."""
    try:
        root, _ = read_yaml(text)
    except InvalidWorkflow:
        return []
    return [
        Target(service, _reference(path, selector, "endpoint_id"))
        for path, selector in _selectors(root, "steps", ())
        if (service := _reference(path, selector, "user_service_id"))
    ]


def rewrite(text: str, changes: Changes) -> str:
    """Make the changes, and keep every comment and line. Raises InvalidWorkflow if it cannot."""
    text = as_read(text)
    if not changes:
        return text
    edits: dict[Place, str] = {}
    for reference, (field, value) in changes.items():
        if _LINE_BREAK.search(reference.place.source):
            raise _refused(reference, "is not on one line", "Write it after its colon.")
        edits[reference.field_place] = _spelt_like(reference.field_place.source, field)
        edits[reference.place] = _spelt_like(reference.place.source, value)
    pieces, end = [], 0
    for place in sorted(edits, key=lambda place: place.offset):
        pieces += [text[end : place.offset], edits[place]]
        end = place.offset + len(place.source)
    rewritten = "".join([*pieces, text[end:]])
    with suppress(InvalidWorkflow):
        if read_yaml(rewritten)[0].plain() == _changed(text, changes):
            return rewritten
    anchored = (each for each in changes if each.place.source.startswith("&"))
    fix = "Write it out in each place that uses it."
    raise _refused(next(anchored, next(iter(changes))), "is shared by an alias or a merge", fix)


def is_same(text: str, other: str) -> bool:
    """Return whether two texts differ at most in line endings and in the quotes round ids."""
    return as_read(text) == as_read(other) or _without_quotes(text) == _without_quotes(other)


def _selectors(parent: Node, name: str, path: Path) -> Iterator[tuple[Path, Node]]:
    steps = _field(parent, name).value
    for index, step in enumerate(steps if isinstance(steps, list) else ()):
        for kind in FIELDS_OF_SELECTOR:
            yield (*path, name, index, "capability", kind), _field(_field(step, "capability"), kind)
        yield from _selectors(step, "children", (*path, name, index))


def _field(node: Node, name: str) -> Node:
    found = node.value.get(name) if isinstance(node.value, dict) else None
    return found or Node(None, node.place)


def _reference(path: Path, selector: Node, id_field: str) -> Reference | None:
    for field in (id_field, NAME_FIELDS[id_field]):
        if isinstance((node := _field(selector, field)).value, str):
            value = str(node.value).strip()
            return Reference(path, field, value, selector.key_places[field], node.place)
    return None


def _spelt_like(source: str, value: str) -> str:
    """Spell a value with the anchor and the quotes of the scalar that it replaces."""
    opening = match[0] if (match := _ANCHOR_AND_TAG.match(source)) else ""
    quote = source[len(opening) :][:1]
    if quote == "'":
        return opening + "'" + value.replace("'", "''") + "'"
    is_plain = quote != '"' and _PLAIN.fullmatch(value)
    return opening + (value if is_plain else json.dumps(value, ensure_ascii=False))


def _changed(text: str, changes: Changes) -> Any:
    document = read_yaml(text)[0].plain()
    for reference, (field, value) in changes.items():
        selector = document
        for key in reference.path:
            selector = selector[key]
        del selector[reference.field]
        selector[field] = value
    return document


def _without_quotes(text: str) -> list[str]:
    text, pieces, end = as_read(text), [], 0
    found = {each.place: each.value for target in targets_in(text) for each in target.references}
    for place in sorted(found, key=lambda place: place.offset):
        opening = match[0] if (match := _ANCHOR_AND_TAG.match(place.source)) else ""
        pieces += [text[end : place.offset] + opening, found[place]]
        end = place.offset + len(place.source)
    return [*pieces, text[end:]]


def _refused(reference: Reference, why: str, fix: str) -> InvalidWorkflow:
    message = f"This {reference.field} cannot be replaced by its id, because it {why}."
    return InvalidWorkflow([reference.place.problem(DEFINITION_INVALID, message, fix)])
