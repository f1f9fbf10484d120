"""Decodes a frozen request's body, for display, digests and profiles."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any
from urllib.parse import parse_qsl

from connected_services.proto.contracts_pb2 import File, ProxyRequest
from foundation import media_types
from foundation.media_types import Kind
from foundation.text import parse_json

FILE = "$file"


def content_type_of(request: ProxyRequest) -> str:
    return request.headers.get("content-type", media_types.JSON)


def kind_of(request: ProxyRequest) -> Kind:
    return media_types.kind_of(content_type_of(request))


def value_of(request: ProxyRequest) -> Any:
    """The body as JSON: a form by its fields' names, and a file by its name, size and hash."""
    if request.HasField("file"):
        return _summary(request.file)
    if request.parts:
        return _by_name(fields_of(request))
    if (text := text_of(request)) is None:
        return None
    match kind_of(request):
        case Kind.JSON:
            return parse_json(text)
        case Kind.FORM:
            return _by_name(parse_qsl(text, keep_blank_values=True, errors="backslashreplace"))
    return text


def fields_of(request: ProxyRequest) -> list[tuple[str, Any]]:
    """Return a multipart body's parts in order, each as its name with its text or its file."""
    return [
        (part.name, _summary(part.file) if part.HasField("file") else part.text)
        for part in request.parts
    ]


def text_of(request: ProxyRequest) -> str | None:
    """Return the body as text, or None if it is multipart, a file or absent."""
    charset = media_types.charset(content_type_of(request)) or "utf-8"
    return request.body.decode(charset) if request.HasField("body") else None


def files_in(request: ProxyRequest) -> list[File]:
    whole = [request.file] if request.HasField("file") else []
    return whole + [part.file for part in request.parts if part.HasField("file")]


def _by_name(pairs: Iterable[tuple[str, Any]]) -> Any:
    runs = [(name, [value for _, value in run]) for name, run in groupby(pairs, itemgetter(0))]
    fields = [{name: values if len(values) > 1 else values[0]} for name, values in runs]
    # Where names alternate, as in `item[][id]` and `item[][count]`, their order matters.
    if len(dict(runs)) < len(runs):
        return fields
    return {name: value for field in fields for name, value in field.items()}


def _summary(file: File) -> dict[str, Any]:
    facts = {"name": file.name, "media_type": file.media_type}
    return {FILE: facts | {"size_bytes": file.size, "sha256": file.sha256}}
