"""YAML as a tree of strings that remember their place.

The tree is built from the parser's events, so no scalar is ever typed (`on` and `7` stay text), no
tag is ever constructed, and a limit stops the reading at the node that passes it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import yaml

from workflows.language import limits
from workflows.language.json_text import Verbatim
from workflows.language.places import Place
from workflows.language.problems import (
    YAML_INVALID,
    YAML_TOO_LARGE,
    InvalidWorkflow,
    Problem,
    quoted,
)
from workflows.language.reading.syntax_errors import QUOTE_IT, bad_character, explain
from workflows.language.text import byte_size

_TOO_DEEP = f"is nested more than {limits.YAML_DEPTH} levels deep"
_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_CORE_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_CORE_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map")}


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    place: Place
    key_places: dict[str, Place] = field(default_factory=dict)
    # An unquoted scalar that spells a JSON number or boolean.
    is_json_literal: bool = False

    def plain(self, *, typed: bool = False) -> Any:
        if isinstance(self.value, list):
            return [item.plain(typed=typed) for item in self.value]
        if isinstance(self.value, dict):
            return {key: item.plain(typed=typed) for key, item in self.value.items()}
        return Verbatim(str(self.value)) if typed and self.is_json_literal else self.value

    def place_with_parts(self) -> Place:
        """Return a place within which an expression can be found, once this is one JSON text."""
        if isinstance(self.value, str | None):
            return self.place
        return replace(self.place, parts=tuple(each for each in self._scalars() if "${" in each[0]))

    def _scalars(self) -> Iterator[tuple[str, Place]]:
        if isinstance(self.value, str):
            yield self.value, self.place
        elif isinstance(self.value, list):
            for item in self.value:
                yield from item._scalars()
        elif self.value:
            for key, item in self.value.items():
                yield key, self.key_places[key]
                yield from item._scalars()


@dataclass(frozen=True)
class _Anchored:
    node: Node
    nodes: int
    chars: int
    height: int


def as_read(text: str) -> str:
    """Drop the byte order mark and unify the line endings, which differ between editors."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_yaml(text: str) -> tuple[Node, list[Problem]]:
    """Return the document's root, and the problems that did not stop the reading."""
    if byte_size(text) > limits.YAML_BYTES:
        _refuse(Place(), f"is larger than {limits.YAML_BYTES // limits.MIB} MiB")
    text = as_read(text)
    if problem := bad_character(text):
        raise InvalidWorkflow([problem])
    builder = _Builder(text)
    try:
        documents = [root for root in builder.documents() if root.value is not None]
    except yaml.MarkedYAMLError as error:
        # libyaml reads ahead, and so can reach its own limit before we reach ours.
        if "nesting depth" in str(error.problem):
            _refuse(Place(), _TOO_DEEP)
        raise InvalidWorkflow([explain(error, text)]) from error
    if not documents:
        fix = "A workflow needs name: and steps:."
        raise InvalidWorkflow([Place().problem(YAML_INVALID, "The YAML is empty.", fix)])
    if len(documents) > 1:
        builder.note(documents[1].place, "A second YAML document starts here.", "Keep only one.")
    return documents[0], builder.problems


def _refuse(place: Place, excess: str) -> NoReturn:
    fix = "Move some steps into a workflow of their own, and use workflow_call."
    raise InvalidWorkflow([place.problem(YAML_TOO_LARGE, f"The YAML {excess}.", fix)])


class _Builder:
    def __init__(self, text: str) -> None:
        self.problems: list[Problem] = []
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self._anchors: dict[str, _Anchored] = {}
        self._nodes = self._chars = self._deepest = 0

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._node(event, depth=1)

    def note(self, place: Place, message: str, fix: str) -> None:
        self.problems.append(place.problem(YAML_INVALID, message, fix))

    def _node(self, event: Any, depth: int) -> Node:
        start, end = event.start_mark, event.end_mark
        source = self._text[start.index : end.index]
        place = Place(start.line + 1, start.column + 1, source, start.index)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), place, depth)
        if event.tag and event.tag not in _PLAIN_TAGS:
            self.note(place, f"The YAML tag {quoted(event.tag)} is not supported.", QUOTE_IT)
        nodes, chars, deepest = self._nodes, self._chars, self._deepest
        self._deepest = 0
        node = self._content(event, place, depth)
        if event.anchor:
            size = (self._nodes - nodes, self._chars - chars, self._deepest - depth)
            self._anchors[event.anchor] = _Anchored(node, *size)
        self._deepest = max(self._deepest, deepest)
        return node

    def _content(self, event: Any, place: Place, depth: int) -> Node:
        if isinstance(event, yaml.ScalarEvent):
            self._count(place, 1, len(event.value), depth - 1)
            is_null = event.implicit[0] and event.value in _NULLS
            is_literal = bool(event.implicit[0] and _JSON_LITERAL.fullmatch(event.value))
            return Node(None if is_null else event.value, place, is_json_literal=is_literal)
        self._count(place, 1, 0, depth)
        items = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            items.append(self._node(child, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return Node(items, place)
        return self._mapping(items, place)

    def _alias(self, name: str, place: Place, depth: int) -> Node:
        if name not in self._anchors:
            message = f"The alias {quoted('*' + name)} names no finished anchor above it."
            self._count(place, 1, 0, depth - 1)
            self.note(place, message, QUOTE_IT)
            return Node(None, place)
        anchored = self._anchors[name]
        self._count(place, anchored.nodes, anchored.chars, depth + anchored.height)
        return anchored.node

    def _count(self, place: Place, nodes: int, chars: int, depth: int) -> None:
        self._nodes += nodes
        self._chars += chars
        self._deepest = max(self._deepest, depth)
        if self._nodes > limits.YAML_NODES:
            _refuse(place, f"has more than {limits.YAML_NODES:,} nodes, with aliases expanded")
        if self._chars > limits.YAML_EXPANDED_CHARS:
            limit = limits.YAML_EXPANDED_CHARS
            _refuse(place, f"has more than {limit:,} characters, with aliases expanded")
        if depth > limits.YAML_DEPTH:
            _refuse(place, _TOO_DEEP)

    def _mapping(self, items: list[Node], place: Place) -> Node:
        values: dict[str, Node] = {}
        places: dict[str, Place] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            name = key.place.source if key.value is None else key.value
            if not isinstance(name, str):
                self.note(key.place, "YAML reads this as a mapping used as a key.", QUOTE_IT)
            elif name in values:
                fix = f"It is also on line {places[name].line}. Keep one, or start an item with -."
                self.note(key.place, f"The key {quoted(name)} is repeated.", fix)
            else:
                values[name], places[name] = value, key.place
        if merged := values.pop("<<", None):
            for source in merged.value if isinstance(merged.value, list) else [merged]:
                if isinstance(source.value, dict):
                    values, places = source.value | values, source.key_places | places
                else:
                    self.note(source.place, "Only a mapping can be merged with <<.", "")
        return Node(values, place, places)
