"""Turns an OpenAPI 3 description into the operations that NyxID would publish."""

import re
from dataclasses import dataclass
from typing import Any

from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.references import References
from nyxid_sandbox.wire import Json

METHODS = ("get", "post", "put", "patch", "delete")
PARAMETER_LOCATIONS = ("path", "query", "header", "cookie")
GENERIC_ENDPOINT_ID = "nyx_generic_proxy_v1"


@dataclass(frozen=True)
class Operation:
    # The operationId where there is one, so that an operation keeps its id when it changes.
    key: str
    contract: Json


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
    document = _mapping(description, "the document")
    if "swagger" in document:
        raise SetupError("this is Swagger 2; convert it to OpenAPI 3")
    if not str(document.get("openapi")).startswith("3"):
        raise SetupError("not an OpenAPI 3 description: it needs a field such as 'openapi: 3.0.3'")
    if "paths" not in document:
        raise SetupError("the description has no 'paths'")

    references = References(document)
    operations: dict[str, Operation] = {}
    for path, item in _mapping(document["paths"], "'paths'").items():
        if path.startswith("x-"):
            continue
        if not path.startswith("/"):
            raise SetupError(f"the path {path!r} must start with /")
        item = _mapping(references.follow(item), f"the path {path!r}")
        for method in _methods_of(path, item):
            route = f"{method.upper()} {path}"
            try:
                contract = _contract(references, method, path, item)
            except SetupError as error:
                raise SetupError(f"{route}: {error}") from error
            key = str(item[method].get("operationId") or route)
            key = route if key in operations else key
            operations[key] = Operation(key, contract)
    return list(operations.values())


def _methods_of(path: str, item: Json) -> list[str]:
    for name in item:
        if name not in METHODS and name.lower() in METHODS:
            raise SetupError(f"the path {path!r} has {name!r}; OpenAPI spells it {name.lower()!r}")
    return [name for name in item if name in METHODS]


def _contract(references: References, method: str, path: str, item: Json) -> Json:
    operation = _mapping(item[method], "the operation")
    return {
        "name": _tool_name(str(operation.get("operationId") or _name_from_route(method, path))),
        "description": operation.get("summary") or operation.get("description"),
        "method": method.upper(),
        "path": path,
        "parameters": _parameters(references, item, operation) or None,
        **_request_body(references, operation),
        **_response(references, operation),
    }


def _name_from_route(method: str, path: str) -> str:
    segments = [re.sub(r"^\{(.*)\}$", r"by_\1", segment) for segment in path.split("/") if segment]
    return "_".join([method, *segments])


def _tool_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", text).lower().lstrip("_") or "unnamed_endpoint"
    return f"op_{name}" if name[0].isdigit() else name


def _parameters(references: References, item: Json, operation: Json) -> list[Json]:
    """The path's parameters and the operation's, which replace those of the same name."""
    merged = {}
    for holder in (item, operation):
        declared = holder.get("parameters") or []
        if not isinstance(declared, list):
            raise SetupError("'parameters' must be a list")
        for entry in declared:
            parameter = _mapping(references.inline(entry), "a parameter")
            name = parameter.get("name", parameter.get("$ref"))
            merged[str(name), str(parameter.get("in"))] = parameter
    return list(merged.values())


def _request_body(references: References, operation: Json) -> Json:
    body = _mapping(references.follow(operation.get("requestBody")), "'requestBody'")
    content = _mapping(body.get("content"), "the request's 'content'")
    content_type = next(filter(_is_json, content), None) or next(iter(content), None)
    media = _mapping(content[content_type], repr(content_type)) if content_type else {}
    return {
        "request_body_schema": references.inline(media.get("schema")),
        "request_content_type": content_type,
        "request_body_required": body.get("required") is True,
    }


def _response(references: References, operation: Json) -> Json:
    successes = [
        _mapping(references.follow(response), f"response {status}")
        for status, response in _mapping(operation.get("responses"), "'responses'").items()
        if status.startswith("2")
    ]
    content_types = sorted(
        {name for each in successes for name in _mapping(each.get("content"), "'content'")}
    )
    return {
        "response_description": successes[0].get("description") if successes else None,
        "response": {
            "content_types": content_types,
            "binary_artifact": not all(map(_is_text, content_types)) if content_types else None,
        },
    }


def _is_json(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower().endswith(("/json", "+json"))


def _is_text(content_type: str) -> bool:
    return not re.match(
        r"(image|audio|video|font)/|application/(octet-stream|pdf|zip|gzip|x-tar)", content_type
    )


def _mapping(value: Any, what: str) -> Json:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise SetupError(f"{what} must be a mapping")
    return value
