"""Turns an OpenAPI 3 or Swagger 2 description into the operations that NyxID would publish."""

import re
from dataclasses import dataclass
from typing import Any

from nyxid_sandbox import request_bodies
from nyxid_sandbox.documents import mapping
from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.media_types import is_binary_schema
from nyxid_sandbox.references import References
from nyxid_sandbox.wire import Json

METHODS = ("get", "post", "put", "patch", "delete")
PARAMETER_LOCATIONS: tuple[str, ...] = ("path", "query", "header", "cookie")
GENERIC_ENDPOINT_ID = "nyx_generic_proxy_v1"


@dataclass(frozen=True)
class Operation:
    # The operationId where there is one, so that an operation keeps its id when it changes.
    key: str
    contract: Json
    # Parameters that are in no place that NyxID knows, and so are not published.
    misplaced: tuple[Json, ...] = ()


def generic_endpoint(label: str) -> Json:
    """The placeholder published for a service that has no description."""
    return {
        "endpoint_id": GENERIC_ENDPOINT_ID,
        "name": "request",
        "description": f"Make an HTTP request to {label}.",
        "method": "POST",
        "path": "",
        "parameters": None,
        "request_body_schema": None,
        "request_content_type": "application/json",
        "request_body_required": False,
        "response_description": None,
        "response": {"content_types": [], "binary_artifact": None},
    }


def operations_of(description: object) -> list[Operation]:
    """Parse a description's operations.

    Each one's `contract` is its entry in /mcp/config, without the id and the digest.
    """
    document = mapping(description, "the document")
    if "openapi" not in document and "swagger" not in document:
        raise SetupError("not an API description: it needs 'openapi: 3.0.3' or 'swagger: \"2.0\"'")
    if "paths" not in document:
        raise SetupError("the description has no 'paths'")

    references = References(document)
    operations: dict[str, Operation] = {}
    for path, item in mapping(document["paths"], "'paths'").items():
        if path.startswith("x-"):
            continue
        if not path.startswith("/"):
            raise SetupError(f"the path {path!r} must start with /")
        item = mapping(item, f"the path {path!r}")
        for method in _methods_of(path, item):
            route = f"{method.upper()} {path}"
            try:
                contract, misplaced = _read(document, references, method, path, item)
            except SetupError as error:
                raise SetupError(f"{route}: {error}") from error
            key = str(item[method].get("operationId") or route)
            key = route if key in operations else key
            operations[key] = Operation(key, contract, misplaced)
    return list(operations.values())


def _methods_of(path: str, item: Json) -> list[str]:
    for name in item:
        if name not in METHODS and name.lower() in METHODS:
            raise SetupError(f"the path {path!r} has {name!r}; OpenAPI spells it {name.lower()!r}")
    return [name for name in item if name in METHODS]


def _read(
    document: Json, references: References, method: str, path: str, item: Json
) -> tuple[Json, tuple[Json, ...]]:
    operation = mapping(item[method], "the operation")
    shared, own = (
        _declared_parameters(references, item),
        _declared_parameters(references, operation),
    )
    if "openapi" in document:
        body = request_bodies.of_openapi_3(references, operation)
        places, produces = PARAMETER_LOCATIONS, None
    else:
        consumes = [_media_types(holder, "consumes") for holder in (operation, document)]
        body = request_bodies.of_swagger_2(references, own, shared, consumes)
        places = (*PARAMETER_LOCATIONS, "body", "formData")
        produces = _media_types(operation, "produces") or _media_types(document, "produces")
    words = [operation.get("summary"), operation.get("description")]
    contract = {
        "name": _tool_name(str(operation.get("operationId") or _name_from_route(method, path))),
        "description": "\n\n".join(each for each in words if isinstance(each, str)) or None,
        "method": method.upper(),
        "path": path,
        "parameters": _merged(shared + own) or None,
        **body._asdict(),
        **_response(references, operation, produces),
    }
    return contract, tuple(each for each in shared + own if each.get("in") not in places)


def _name_from_route(method: str, path: str) -> str:
    segments = [re.sub(r"^\{(.*)\}$", r"by_\1", segment) for segment in path.split("/") if segment]
    return "_".join([method, *segments])


def _tool_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", text).lower().lstrip("_") or "unnamed_endpoint"
    return f"op_{name}" if name[0].isdigit() else name


def _declared_parameters(references: References, holder: Json) -> list[Json]:
    declared = holder.get("parameters") or []
    if not isinstance(declared, list):
        raise SetupError("'parameters' must be a list")
    parameters = [mapping(references.follow(entry), "a parameter") for entry in declared]
    return [
        each | {"schema": references.inline(each["schema"])} if "schema" in each else each
        for each in parameters
    ]


def _merged(parameters: list[Json]) -> list[Json]:
    """Merge parameters, so that a later one replaces an earlier one of the same name and place."""
    merged: dict[tuple[str, str], Json] = {}
    for parameter in parameters:
        name, place = parameter.get("name"), parameter.get("in")
        if name and isinstance(name, str) and place in PARAMETER_LOCATIONS:
            identity = (name.strip().lower() if place == "header" else name, place)
            merged.pop(identity, None)
            merged[identity] = parameter
    return list(merged.values())


def _media_types(holder: Json, field: str) -> list[str]:
    listed = holder.get(field)
    return [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []


def _response(references: References, operation: Json, produces: list[str] | None) -> Json:
    """Describe an operation's successful responses. `produces` is None in OpenAPI 3."""
    successes = [
        mapping(references.follow(response), f"response {status}")
        for status, response in mapping(operation.get("responses"), "'responses'").items()
        if status.startswith("2")
    ]
    contents = [mapping(each.get("content"), "'content'") for each in successes]
    content_types = sorted({*(produces or ()), *(name for each in contents for name in each)})
    holders = [*successes, *(media for each in contents for media in each.values())]
    is_file = any(map(_is_file_type, content_types)) or any(
        _is_file_schema(references.follow(each.get("schema")))
        for each in holders
        if isinstance(each, dict)
    )
    return {
        "response_description": successes[0].get("description") if successes else None,
        "response": {
            "content_types": content_types,
            "binary_artifact": is_file if is_file or content_types else None,
        },
    }


def _is_file_type(content_type: str) -> bool:
    kinds = r"(image|audio|video|font)/|application/(octet-stream|pdf|zip|gzip|x-tar)"
    return re.match(kinds, content_type) is not None


def _is_file_schema(schema: Any) -> bool:
    return is_binary_schema(schema) or (isinstance(schema, dict) and schema.get("type") == "file")
