"""Puts a typed call's values where its operation declares them, if that leaves nothing to guess.

Whatever could mean two things is left as it came, for admission to refuse.
"""

import json
from contextlib import suppress
from typing import Any

from agent_tools.registry import Arguments
from connected_services.admission import paths
from connected_services.admission.typed import SLOT_OF_LOCATION
from connected_services.proto.contracts_pb2 import Operation
from foundation.limits import KIB
from foundation.refusals import invalid_arguments
from foundation.text import one_line

_SLOTS = (*SLOT_OF_LOCATION.values(), "body", "response_mode")


def operation_arguments(operation: Operation, arguments: Arguments) -> Arguments:
    """Return `operation_arguments`, with the values that were given beside it or outside a slot."""
    given = dict(arguments.get("operation_arguments", {}))
    for slot in ("query", "headers", "body"):
        if (
            arguments.get(slot, {}) != {}
            and given.setdefault(slot, arguments[slot]) != arguments[slot]
        ):
            message = f"`{slot}` is given twice. Give it only inside `operation_arguments`."
            raise invalid_arguments(message, argument=slot)
    homes = _homes(operation)
    # A comment's text is often a field named `body`. Text that starts like JSON is the whole body.
    text = given.get("body")
    if homes.get("body") == ["body"] and isinstance(text, str) and text.lstrip()[:1] not in "{[":
        given["body"] = {"body": text}
    for name in [name for name in given if name not in _SLOTS and len(homes.get(name, ())) == 1]:
        (slot,) = homes[name]
        if isinstance(values := given.get(slot, {}), dict) and name not in values:
            given[slot] = values | {name: given.pop(name)}
    _require_same_route(operation, arguments, given.get("path_params"))
    return given


def refuse_empty_update(operation: Operation, given: Arguments) -> None:
    """Services accept a PATCH of nothing, and its receipt would pass for the wanted change."""
    if operation.method != "PATCH" or not operation.HasField("body") or given.get("query"):
        return
    schema = json.loads(operation.body.schema_json)
    body = {} if given.get("body") in (None, "{}") else given["body"]
    if not ((fields := _fields(schema)) and isinstance(body, dict)):
        return
    if fields.isdisjoint(body) and not (body and schema.get("additionalProperties")):
        known = one_line(", ".join(sorted(fields)), KIB)
        message = f"This update would change nothing. Give `body` the fields to change: {known}."
        raise invalid_arguments(message, argument="body")


def without_empty_body(request: Arguments) -> Arguments:
    """Drop the `{}` that a model gives a GET because it fills in every argument."""
    if request.get("body") == {} and request["method"].upper() == "GET":
        return request | {"body": None}
    return request


def _homes(operation: Operation) -> dict[str, list[str]]:
    """Return the slots in which each name is declared."""
    homes: dict[str, list[str]] = {}
    for parameter in operation.parameters:
        if slot := SLOT_OF_LOCATION.get(parameter.location):
            homes.setdefault(parameter.name, []).append(slot)
    if operation.HasField("body"):
        for name in _fields(json.loads(operation.body.schema_json)):
            homes.setdefault(name, []).append("body")
    return homes


def _fields(schema: Any) -> set[str]:
    if not isinstance(schema, dict):
        return set()
    branches = (each for word in ("allOf", "anyOf", "oneOf") for each in schema.get(word, []))
    return set(schema.get("properties", {})).union(*map(_fields, branches))


def _require_same_route(operation: Operation, arguments: Arguments, path_params: Any) -> None:
    """Search shows an operation's method and path, and models copy them into the call."""
    routes = [operation.path]
    if isinstance(path_params, dict):
        with suppress(KeyError, paths.UnsafePath):
            values = {name: str(value) for name, value in path_params.items()}
            routes.append(paths.fill_template(operation.path, values))
    method, path = arguments.get("method", operation.method), arguments.get("relative_path")
    if method.upper() != operation.method or path not in (None, *routes):
        raise invalid_arguments(
            f"This operation is {operation.method} {operation.path}. A typed call takes its values "
            "inside `operation_arguments`; leave out method and relative_path."
        )
