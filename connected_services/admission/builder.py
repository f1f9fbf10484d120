"""Builds the request for every mode of call. It does no I/O."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from connected_services import limits, wire
from connected_services.admission import bodies, paths
from connected_services.admission.arguments import as_text, bad_argument, bracketed
from connected_services.admission.bodies import Lookups
from connected_services.proto.contracts_pb2 import READ_ONLY, ProxyRequest
from connected_services.request_bodies import content_type_of
from connected_services.risks import RISK_OF_METHOD
from foundation import media_types
from foundation.refusals import InvalidArguments, Refusal
from foundation.text import one_line

# A value that is a list is sent with commas between its items.
Pairs = Sequence[tuple[str, str | list[str]]]

RAW_REQUEST_INVALID = "raw_request_invalid"
NO_LOOKUPS = Lookups()
_QUERY_INVALID = "NYXID_OPERATION_QUERY_PARAMETER_INVALID"
_HEADER_VALUE = re.compile(rf"[ -~]{{1,{limits.HEADER_VALUE_CHARS}}}")


def build_delegated(
    method: str,
    relative_path: str,
    query: Mapping[str, Any] | None = None,
    headers: Mapping[str, Any] | None = None,
    body: Any = None,
    *,
    lookups: Lookups = NO_LOOKUPS,
) -> ProxyRequest:
    method = method.upper()
    if method not in RISK_OF_METHOD:
        methods = ", ".join(RISK_OF_METHOD)
        raise bad_argument(RAW_REQUEST_INVALID, "method", f"must be one of {methods}")
    if body is not None and RISK_OF_METHOD[method] == READ_ONLY:
        raise bad_argument(RAW_REQUEST_INVALID, "body", f"must be left out of a {method} request")
    try:
        path = paths.relative_path(relative_path)
    except paths.UnsafePath as error:
        raise bad_argument(RAW_REQUEST_INVALID, "relative_path", str(error)) from error
    for name in headers or {}:
        refuse_credential_header(name, RAW_REQUEST_INVALID)
    pairs = [pair for name, value in (query or {}).items() for pair in query_pairs(name, value)]
    request = build_request(method, path, pairs, headers or {})
    if body is not None:
        bodies.attach(request, bodies.parsed_if_json_text(body, content_type_of(request)), lookups)
    return request


def build_request(
    method: str,
    path: str,
    query: Pairs,
    headers: Mapping[str, Any],
    *,
    accept: str = media_types.JSON,
) -> ProxyRequest:
    """Build a request without its body, which `bodies.attach` adds."""
    request = ProxyRequest(method=method, path=path, query=_encode_query(query))
    request.headers.update({"accept": accept} | _checked_headers(headers))
    return request


def query_pairs(name: str, value: Any, delimiter: str = "") -> Pairs:
    """Convert a value to query pairs. A list repeats its key, unless there is a delimiter."""
    if value is None or value == []:
        return []
    if isinstance(value, dict):
        problem = f"must not be an object: give each field its own name, such as {name}[field]"
        raise bad_argument(_QUERY_INVALID, f"query.{name}", one_line(problem, limits.MESSAGE_CHARS))
    items = [
        as_text(item, f"query.{name}", _QUERY_INVALID)
        for item in (value if isinstance(value, list) else [value])
    ]
    if delimiter == ",":
        return [(name, items)]
    return [(name, delimiter.join(items))] if delimiter else [(name, item) for item in items]


def deep_object_pairs(name: str, value: Any) -> Pairs:
    pairs, size = [], 0
    for key, item in bracketed(name, value, brackets_lists=True):
        if item not in ([], {}):
            pairs.append((key, as_text(item, f"query.{key}", _QUERY_INVALID)))
            if (size := size + len(key)) > limits.QUERY_CHARS:
                raise _query_too_long()
    return pairs


def refuse_credential_header(name: str, code: str = "NYXID_OPERATION_HEADER_FORBIDDEN") -> None:
    if wire.is_credential_header(name):
        raise bad_argument(code, f"headers.{name}", "must be left out: NyxID adds the credentials")


def refuse_reserved_parameters(names: Iterable[str]) -> None:
    for name in names:
        if wire.is_reserved_parameter(name):
            code = "NYXID_OPERATION_QUERY_PARAMETER_FORBIDDEN"
            raise bad_argument(code, f"query.{name}", "must be left out: the name is reserved")


def _encode_query(pairs: Pairs) -> str:
    refuse_reserved_parameters(name for name, _ in pairs)
    # The sort is stable, so the items of a list keep their order.
    query = "&".join(_encode_pair(*pair) for pair in sorted(pairs, key=lambda pair: pair[0]))
    if len(query) > limits.QUERY_CHARS:
        raise _query_too_long()
    return query


def _query_too_long() -> Refusal:
    problem = f"must be at most {limits.QUERY_CHARS} characters once encoded"
    return bad_argument(_QUERY_INVALID, "query", problem)


def _encode_pair(name: str, value: str | list[str]) -> str:
    # Only a comma inside an item is encoded, which is how a server tells it from a separator.
    items = [value] if isinstance(value, str) else value
    return f"{quote(name, safe='')}={','.join(quote(item, safe='') for item in items)}"


def _checked_headers(headers: Mapping[str, Any]) -> dict[str, str]:
    invalid = "NYXID_OPERATION_HEADER_INVALID"
    if len(headers) > limits.HEADER_COUNT:
        raise bad_argument(invalid, "headers", f"must hold at most {limits.HEADER_COUNT} headers")
    checked: dict[str, str] = {}
    for name, value in headers.items():
        check_header_name(name)
        argument = f"headers.{name}"
        text = as_text(value, argument, invalid).strip(" ")
        if not _HEADER_VALUE.fullmatch(text):
            problem = f"must be 1 to {limits.HEADER_VALUE_CHARS} printable ASCII characters"
            raise bad_argument(invalid, argument, problem)
        if name.lower() == "content-type" and not media_types.is_well_formed(text):
            raise bad_argument(invalid, argument, "must be one media type, such as text/csv")
        if name.lower() in checked:
            raise bad_argument(invalid, argument, "must be given once")
        checked[name.lower()] = text
    return checked


def check_header_name(name: str) -> None:
    refuse_credential_header(name)
    if wire.is_transport_header(name):
        problem = "must be left out: the gateway sets routing, transport and idempotency headers"
        raise bad_argument("NYXID_OPERATION_HEADER_FORBIDDEN", f"headers.{name}", problem)
    if not wire.is_forwarded_header(name):
        raise InvalidArguments(
            "HEADER_NOT_FORWARDED",
            f"NyxID would silently drop the {name} header, which could change what the call does.",
            "Leave it out. If NyxID does forward it, name it in NYXID_EXTRA_FORWARDED_HEADERS.",
            argument=f"headers.{name}",
        )
