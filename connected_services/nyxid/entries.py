"""Reads a catalog entry's searchable text, without validating its contract.

That is enough to rank it, and much cheaper. An entry must be admitted before it is shown or called.
"""

from dataclasses import dataclass
from typing import Any

from connected_services import limits


@dataclass(slots=True, eq=False)
class Entry:
    # More than one if the catalog uses an id twice.
    endpoints: list[dict[str, Any]]
    name: str
    description: str
    method: str
    path: str
    # The names of its query parameters and body fields, and the values that they offer.
    inputs: list[str]
    required_query: list[str]


def read_entry(endpoints: list[dict[str, Any]]) -> Entry:
    endpoint = endpoints[0]
    inputs, required_query = _body_inputs(endpoint.get("request_body_schema")), []
    if isinstance(parameters := endpoint.get("parameters"), list):
        for parameter in parameters:
            if isinstance(parameter, dict) and isinstance(name := parameter.get("name"), str):
                inputs += _choices(parameter.get("schema"))
                if parameter.get("in") == "query":
                    inputs.append(name)
                    if parameter.get("required") is True:
                        required_query.append(name)
    return Entry(
        endpoints,
        _text(endpoint.get("name"), limits.LABEL_CHARS),
        _text(endpoint.get("description"), limits.DESCRIPTION_CHARS),
        _text(endpoint.get("method"), limits.LABEL_CHARS).upper(),
        _text(endpoint.get("path"), limits.PATH_CHARS),
        inputs,
        required_query,
    )


def _body_inputs(schema: Any) -> list[str]:
    if not isinstance(schema, dict):
        return []
    shapes = [schema]
    for keyword in ("allOf", "anyOf", "oneOf"):
        if isinstance(branches := schema.get(keyword), list):
            shapes += branches
    inputs: list[str] = []
    for shape in shapes:
        if isinstance(shape, dict) and isinstance(fields := shape.get("properties"), dict):
            inputs += fields
            for field in fields.values():
                inputs += _choices(field)
    return inputs


def _choices(schema: Any) -> list[str]:
    if not isinstance(schema, dict):
        return []
    if isinstance(items := schema.get("items"), dict):
        schema = items
    if not isinstance(values := schema.get("enum"), list):
        return []
    return [value for value in values if isinstance(value, str)]


def _text(value: Any, limit: int) -> str:
    return value[:limit] if isinstance(value, str) else ""
