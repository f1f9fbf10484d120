"""A request's query and body as plain values, which are the same in every encoding."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from connected_services import request_bodies
from connected_services.proto.contracts_pb2 import ProxyRequest
from foundation.limits import ARGUMENT_DEPTH
from foundation.media_types import Kind
from foundation.text import parse_json

# In place of what servers could read in more than one way.
UNREADABLE = object()

_NUMBER_OR_BOOLEAN = re.compile(r"true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?", re.ASCII)
_BRACKETED = re.compile(r"([^\[\]]+)((?:\[[^\[\]]+\])*)(\[\])?")
_INDEX = re.compile(r"\d{1,9}", re.ASCII)


class FormText(str):
    """A value from a form or a query, where a number, a boolean and a list of one are all text."""

    __slots__ = ()

    @property
    def typed(self) -> Any:
        return parse_json(self) if _NUMBER_OR_BOOLEAN.fullmatch(self) else str(self)


def query_of(request: ProxyRequest) -> Any:
    return _from_urlencoded(request.query)


def body_of(request: ProxyRequest) -> Any:
    kind, text = request_bodies.kind_of(request), request_bodies.text_of(request)
    if request.parts:
        return _nested(request_bodies.fields_of(request))
    if text is None or kind is Kind.JSON:
        return request_bodies.value_of(request)
    # Many servers read JSON whatever the Content-Type says. As a form it can hold other fields.
    if text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        return _from_json_text(text.lstrip("\ufeff")) if kind is Kind.TEXT else UNREADABLE
    return _from_urlencoded(text) if kind is Kind.FORM else text


def _from_json_text(text: str) -> Any:
    repeats = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> None:
        repeats.append(len(dict(pairs)) < len(pairs))

    try:
        value = parse_json(text)
        json.loads(text, object_pairs_hook=note_repeats)
    except (ValueError, RecursionError):
        return text
    # Of a repeated name, some parsers take the first value and some the last.
    return UNREADABLE if any(repeats) else value


def _from_urlencoded(text: str) -> Any:
    # Some servers split at a semicolon too.
    if ";" in text:
        return UNREADABLE
    return _nested(parse_qsl(text, keep_blank_values=True, errors="backslashreplace"))


def _nested(fields: Iterable[tuple[str, Any]]) -> Any:
    """Undo names such as `items[0][price]` and `labels[]`. A repeated name is a list."""
    root: dict[str, Any] = {}
    for name, value in fields:
        if not (parts := _BRACKETED.fullmatch(name)):
            return UNREADABLE
        *parents, last = [parts[1], *filter(None, parts[2][1:-1].split("]["))]
        if len(parents) >= ARGUMENT_DEPTH:
            return UNREADABLE
        holder = root
        for parent in parents:
            if not isinstance(holder := holder.setdefault(parent, {}), dict):
                return UNREADABLE
        if not isinstance(given := holder.setdefault(last, []), list):
            return UNREADABLE
        given.append((FormText(value) if isinstance(value, str) else value, bool(parts[3])))
    return {name: _finished(value) for name, value in root.items()}


def _finished(node: Any) -> Any:
    if isinstance(node, list):
        values = [value for value, _ in node]
        return values if len(node) > 1 or node[0][1] else values[0]
    if all(map(_INDEX.fullmatch, node)):
        return [_finished(node[index]) for index in sorted(node, key=int)]
    return {name: _finished(value) for name, value in node.items()}
