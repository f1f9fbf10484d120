"""Encoding a body as its Content-Type says."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, unquote_plus, urlencode

from connected_services import limits, wire
from connected_services.admission import request_files
from connected_services.admission.arguments import (
    BODY_INVALID,
    as_text,
    bad_argument,
    bracketed,
    is_file,
)
from connected_services.proto.contracts_pb2 import File, ProxyRequest
from connected_services.request_bodies import FILE, content_type_of
from foundation import media_types
from foundation.media_types import Kind
from foundation.refusals import Refusal
from foundation.text import compact_json, levels, parse_arguments

_AS_A_FILE = f'{{"{FILE}": …}}'
# Servers differ on how they read a part's name, so this finds more than any one of them would.
_OVERRIDE_IN_PARTS = re.compile(r"\bname\*|[=:][\s\"'\[\]]*[_.]method\b", re.IGNORECASE)


@dataclass(frozen=True)
class Lookups:
    """What a body's encoding depends on, beyond the caller's arguments."""

    find_file: request_files.FindFile = lambda file_id: None
    # By a request's method and path.
    brackets_lists: Callable[[str, str], bool] = lambda method, path: False


def attach(request: ProxyRequest, body: Any, lookups: Lookups) -> None:
    """Encode the body into the request. Content-Type defaults to a file's own, or else to JSON."""
    if is_file(body):
        _attach_file(request, request_files.file_in(body, "body", lookups.find_file))
        return
    content_type = content_type_of(request)
    kind = media_types.kind_of(content_type)
    if kind is Kind.FILE:
        raise _invalid(f"must be a file, {_AS_A_FILE}, to be sent as {content_type}")
    is_structured = kind is Kind.JSON or _is_form(content_type)
    if is_structured and media_types.charset(content_type) not in ("", "utf-8", "utf8"):
        raise _invalid(f"can be sent only in UTF-8, and not as {content_type}")
    request.headers["content-type"] = content_type
    if kind is Kind.JSON:
        request.body = _json(body)
    elif kind is Kind.TEXT or isinstance(body, str):
        request.body = _encode_text(body, content_type)
    elif kind is Kind.FORM:
        request.body = _form(_fields(request, body, lookups))
    else:
        _attach_parts(request, _fields(request, body, lookups), lookups)


def parsed_if_json_text(body: Any, content_type: str) -> Any:
    """Parse a body given as JSON text, if the content type takes fields or it names a file."""
    # A model often writes an object as a string.
    start = body.lstrip()[:1] if isinstance(body, str) else ""
    if start not in ("{", "["):
        return body
    takes_fields = media_types.kind_of(content_type) not in (Kind.TEXT, Kind.FILE)
    try:
        parsed = parse_arguments(body)
    except ValueError as error:
        if start == "[" or not takes_fields:
            return body
        problem = f"is text that starts as JSON and is not ({error}); give the object itself"
        raise _invalid(problem) from error
    return parsed if takes_fields or is_file(parsed) else body


def _attach_file(request: ProxyRequest, file: File) -> None:
    content_type = request.headers.get("content-type", file.media_type)
    # A file's content is not inspected, and one of its fields could be `_method`.
    if _is_form(content_type):
        raise _invalid(f'must be fields, such as {{"file": {_AS_A_FILE}}}, for {content_type}')
    request_files.check_total([file])
    request.headers["content-type"] = content_type
    request.file.CopyFrom(file)


def _json(body: Any) -> bytes:
    content = compact_json(body)
    if FILE.encode() in content and any(
        is_file(item) and len(item) == 1 for level in levels(body) for item in level
    ):
        raise _invalid(f"holds a {FILE}, which JSON cannot carry: it needs {media_types.MULTIPART}")
    return content


def _encode_text(body: Any, content_type: str) -> bytes:
    if not isinstance(body, str):
        raise _invalid(f"must be a string to be sent as {content_type}")
    if media_types.kind_of(content_type) is Kind.FORM:
        for pair in re.split("[&;]", body):
            _check_name(unquote_plus(pair.partition("=")[0]))
    elif _is_form(content_type):
        if "boundary=" not in content_type.lower():
            raise _invalid("must be an object of fields, or else Content-Type names its boundary")
        if _OVERRIDE_IN_PARTS.search(unquote(body).replace("\\", "")):
            raise _reserved("_method")
    return request_files.encode_in_charset(body, content_type, "body")


def _is_form(content_type: str) -> bool:
    name = media_types.essence(content_type)
    return name == media_types.FORM or name.startswith("multipart/")


def _fields(request: ProxyRequest, body: Any, lookups: Lookups) -> Iterator[tuple[str, Any]]:
    """Yield the form's fields as (name, text or file), within the limits on a form's size."""
    # Nested names repeat their parents', so a small body can expand to a huge form.
    if not isinstance(body, dict):
        raise _invalid("must be an object, with a member for each field of the form")
    _check_nested_names(body)
    brackets_lists = lookups.brackets_lists(request.method, request.path)
    count = size = 0
    for top, given in body.items():
        _check_name(top)
        for name, value in bracketed(top, given, brackets_lists=brackets_lists):
            _check_name(name)
            if value in ([], {}):
                problem = 'is empty, which a form cannot say: give null to leave it out, or ""'
                raise bad_argument(BODY_INVALID, f"body.{name}", problem)
            if not is_file(value):
                value = as_text(value, f"body.{name}", BODY_INVALID)
            count, size = count + 1, size + len(name) + len(value)
            if count > limits.FORM_FIELDS or size > limits.FORM_CHARS:
                most = f"{limits.FORM_FIELDS} fields, of {limits.FORM_CHARS} characters together"
                raise _invalid(f"must make a form of at most {most}")
            yield name, value


def _check_nested_names(body: dict[str, Any]) -> None:
    if "" in body:
        raise _invalid("has a field without a name")
    objects = (item for level in levels(list(body.values())) for item in level)
    for name in (name for item in objects if isinstance(item, dict) for name in item):
        if not name or "[" in name or "]" in name:
            raise _invalid("has a nested name that is empty or holds a bracket")


def _check_name(name: str) -> None:
    if wire.overrides_method(name):
        raise _reserved(name)


def _form(fields: Iterable[tuple[str, Any]]) -> bytes:
    pairs = list(fields)
    for name in (name for name, value in pairs if is_file(value)):
        problem = (
            f"is a file, which only a delegated or authored {media_types.MULTIPART} body takes"
        )
        raise bad_argument(BODY_INVALID, f"body.{name}", problem)
    return urlencode(pairs).encode()


def _attach_parts(
    request: ProxyRequest, fields: Iterable[tuple[str, Any]], lookups: Lookups
) -> None:
    files = []
    for name, value in fields:
        # In a part's header these would be escaped, and servers do not agree on reading them back.
        if not name.isprintable() or '"' in name or "\\" in name:
            raise _invalid("has a name that holds a quote, a backslash or a line break")
        if is_file(value):
            files.append(request_files.file_in(value, f"body.{name}", lookups.find_file))
            request_files.check_total(files)
            request.parts.add(name=name, file=files[-1])
        else:
            request.parts.add(name=name, text=value)
    if not request.parts:
        raise _invalid("must have at least one field")
    request.headers["content-type"] = media_types.MULTIPART


def _reserved(name: str) -> Refusal:
    problem = "must be left out: a server could take it for the request's method"
    return bad_argument(BODY_INVALID, f"body.{name}", problem)


def _invalid(problem: str) -> Refusal:
    return bad_argument(BODY_INVALID, "body", problem)
