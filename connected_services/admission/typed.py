"""Builds a typed call's request from a published operation and a caller's arguments."""

import json
from typing import Any

from connected_services.admission import bodies, paths
from connected_services.admission.arguments import as_text, bad_argument, is_file
from connected_services.admission.bodies import Lookups
from connected_services.admission.builder import (
    NO_LOOKUPS,
    Pairs,
    build_request,
    check_header_name,
    deep_object_pairs,
    query_pairs,
    refuse_reserved_parameters,
)
from connected_services.admission.request_files import for_validation, require_files
from connected_services.admission.validation import Mismatch, coerce, find_mismatch
from connected_services.proto.contracts_pb2 import Operation, ProxyRequest
from foundation import media_types
from foundation.limits import KIB
from foundation.media_types import Kind
from foundation.refusals import Refusal
from foundation.text import one_line

SLOT_OF_LOCATION = {"path": "path_params", "query": "query", "header": "headers"}
_SLOTS = (*SLOT_OF_LOCATION.values(), "body", "response_mode")
# For an argument that is undeclared, missing or of the wrong shape.
_CODES = {
    "path": ("PATH_PARAMETER_UNKNOWN", "PATH_PARAMETER_MISSING", "PATH_PARAMETER_INVALID"),
    "query": ("QUERY_PARAMETER_UNKNOWN", "QUERY_PARAMETER_MISSING", "QUERY_PARAMETER_INVALID"),
    "header": ("HEADER_NOT_DECLARED", "HEADER_MISSING", "HEADER_INVALID"),
}


def build_typed(
    operation: Operation, arguments: dict[str, Any], lookups: Lookups = NO_LOOKUPS
) -> ProxyRequest:
    for name in arguments:
        if name not in _SLOTS:
            problem = "is not a slot; use path_params, query, headers and body"
            raise _bad("ARGUMENT_NOT_SUPPORTED", f"operation_arguments.{name}", problem)
    _check_response_mode(operation, arguments)
    headers = {
        parameter.name: _joined(parameter, value)
        for parameter, value in _checked_arguments(operation, arguments, "header")
    }
    request = build_request(
        operation.method,
        _path(operation, arguments),
        [
            pair
            for each in _checked_arguments(operation, arguments, "query")
            for pair in _pairs(*each)
        ],
        headers,
        accept="*/*" if returns_file(operation, arguments) else _accept(operation),
    )
    if arguments.get("body") is not None:
        _attach_body(request, operation, arguments["body"], lookups)
    elif operation.body.required:
        raise _bad("BODY_MISSING", "body", "must be given")
    return request


def returns_file(operation: Operation, arguments: dict[str, Any]) -> bool:
    return operation.binary_response or arguments.get("response_mode") == "file_artifact"


def _checked_arguments(
    operation: Operation, arguments: dict[str, Any], location: str
) -> list[tuple[Operation.Parameter, Any]]:
    """Validate one location's arguments, and pair each with its declared parameter."""
    slot = SLOT_OF_LOCATION[location]
    unknown, missing, invalid = _CODES[location]
    given = _slot(arguments, location)
    declared = {_key(p.name, location): p for p in operation.parameters if p.location == location}
    for name in given:
        if name not in declared:
            known = one_line(", ".join(declared), KIB) or "none"
            raise _bad(unknown, f"{slot}.{name}", f"is not declared (known here: {known})")

    valid = []
    for name, parameter in declared.items():
        # An empty list or object would put nothing in the request.
        if given.get(name) not in (None, [], {}):
            schema, argument = json.loads(parameter.schema_json), f"{slot}.{parameter.name}"
            if isinstance(value := coerce(given[name], schema, argument), Mismatch):
                _refuse(value, invalid)
            valid.append((parameter, value))
        elif parameter.required:
            raise _bad(missing, f"{slot}.{parameter.name}", "must be given, and not empty")
    return valid


def _slot(arguments: dict[str, Any], location: str) -> dict[str, Any]:
    slot = SLOT_OF_LOCATION[location]
    given = {} if arguments.get(slot) is None else arguments[slot]
    if not isinstance(given, dict):
        raise _bad("ARGUMENTS_INVALID", slot, "must be an object")
    if location == "query":
        refuse_reserved_parameters(given)
    if location == "header":
        given = {name: value for name, value in given.items() if value is not None}
        for name in given:
            check_header_name(name)
        if len({name.lower() for name in given}) < len(given):
            raise _bad("HEADER_INVALID", slot, "must give each header once")
    return {_key(name, location): value for name, value in given.items()}


def _key(name: str, location: str) -> str:
    return name.lower() if location == "header" else name


def _path(operation: Operation, arguments: dict[str, Any]) -> str:
    values = {
        p.name: _joined(p, value) for p, value in _checked_arguments(operation, arguments, "path")
    }
    for name, value in values.items():
        if not paths.is_slot_value(value):
            problem = "must be one path segment: not empty, `.` or `..`, and without / \\ ? # or ${"
            raise _bad("PATH_PARAMETER_INVALID", f"path_params.{name}", problem)
    try:
        return paths.fill_template(operation.path, values)
    except paths.UnsafePath as error:
        raise _bad("PATH_PARAMETER_INVALID", "path_params", str(error)) from error


def _joined(parameter: Operation.Parameter, value: Any) -> str:
    argument = f"{SLOT_OF_LOCATION[parameter.location]}.{parameter.name}"
    code = f"NYXID_OPERATION_{_CODES[parameter.location][2]}"
    items = value if isinstance(value, list) else [value]
    return parameter.delimiter.join(as_text(item, argument, code) for item in items)


def _pairs(parameter: Operation.Parameter, value: Any) -> Pairs:
    if parameter.deep_object:
        return deep_object_pairs(parameter.name, value)
    if not isinstance(value, dict):
        return query_pairs(parameter.name, value, parameter.delimiter)
    if parameter.delimiter:
        flat = [part for entry in value.items() for part in entry]
        return query_pairs(parameter.name, flat, parameter.delimiter)
    return [pair for key, item in value.items() for pair in query_pairs(key, item)]


def _attach_body(request: ProxyRequest, operation: Operation, body: Any, lookups: Lookups) -> None:
    if not operation.HasField("body"):
        raise _bad("BODY_NOT_SUPPORTED", "body", "must be left out: this operation takes none")
    schema, declared = json.loads(operation.body.schema_json), operation.body.content_type
    # For a range such as image/*, the body says which: a file has its own type.
    content_type = declared if media_types.is_well_formed(declared) else ""
    kind = media_types.kind_of(content_type or media_types.JSON)
    if kind is not Kind.JSON or not _is_of_strings(schema):
        body = bodies.parsed_if_json_text(body, content_type or media_types.JSON)
    if kind in (Kind.TEXT, Kind.FILE) or (is_file(body) and not content_type):
        # The schema of a document describes what it holds, which is the provider's to check.
        schema = {}
    checked = for_validation(body) if kind is not Kind.JSON or is_file(body) else body
    _refuse(find_mismatch(checked, schema, "body"), "BODY_INVALID")
    if kind is Kind.MULTIPART:
        require_files(body, schema)
    if content_type:
        request.headers["content-type"] = content_type
    bodies.attach(request, body, lookups)


def _is_of_strings(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type") in ("string", ["string", "null"])


def _accept(operation: Operation) -> str:
    offered = operation.response_content_types
    if not offered or media_types.JSON in offered:
        return media_types.JSON
    is_json = (t for t in offered if media_types.kind_of(t) is Kind.JSON)
    return next(filter(media_types.is_well_formed, is_json), "*/*")


def _check_response_mode(operation: Operation, arguments: dict[str, Any]) -> None:
    if arguments.get("response_mode") not in (None, "text", "file_artifact"):
        raise _bad("RESPONSE_MODE_INVALID", "response_mode", "must be text or file_artifact")
    if not returns_file(operation, arguments):
        return
    if operation.method != "GET":
        raise _bad("RESPONSE_MODE_REJECTED", "response_mode", "can give a file only for a GET")
    if arguments.get("response_mode") == "text":
        raise _bad("RESPONSE_MODE_REJECTED", "response_mode", "cannot be text: this returns a file")


def _refuse(mismatch: Mismatch | None, suffix: str) -> None:
    if mismatch:
        problem = f"must be {mismatch.expected}"
        raise _bad(suffix, mismatch.argument, problem, expected=mismatch.expected)


def _bad(suffix: str, argument: str, problem: str, **details: Any) -> Refusal:
    return bad_argument(f"NYXID_OPERATION_{suffix}", argument, problem, **details)
