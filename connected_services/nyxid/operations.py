"""The contract checks that turn one catalog endpoint into an Operation."""

import pickle
import re
from typing import Any

from connected_services import limits, wire
from connected_services.nyxid.schemas import ContractError, admitted_schema_json
from connected_services.proto.contracts_pb2 import DESTRUCTIVE, READ_ONLY, WRITE, Operation, Risk
from connected_services.risks import RISK_OF_METHOD
from foundation import media_types
from foundation.digests import digest
from foundation.text import is_identifier, one_line

_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_DECLARED_RISKS = {"read_only": READ_ONLY, "write": WRITE, "destructive": DESTRUCTIVE}
_DELIMITERS = {
    "simple": ",",
    "form": ",",
    "spaceDelimited": " ",
    "pipeDelimited": "|",
    "deepObject": "",
}
# The first is the default.
_STYLES = {
    "path": ("simple",),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple", "form"),
}
_SWAGGER_2_STYLES = {"csv": None, "multi": None, "ssv": "spaceDelimited", "pipes": "pipeDelimited"}
_SWAGGER_2_KEYWORDS = (
    *("type", "format", "items", "enum", "default", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)


class Parameters:
    """Caches checked parameters, since a large API repeats a few of them thousands of times."""

    def __init__(self) -> None:
        self._checked: dict[bytes, Operation.Parameter | None] = {}

    def check(self, entry: Any) -> Operation.Parameter | None:
        try:
            # A quick key that tells 1 from true.
            key = pickle.dumps(entry)
        except RecursionError as error:
            raise _unsupported_parameter("a parameter is nested too deeply") from error
        if key not in self._checked:
            self._checked[key] = _parameter(entry)
        return self._checked[key]


def parse_operation(endpoint: dict[str, Any], seen: Parameters | None = None) -> Operation:
    method, path = _method_and_path(endpoint)
    content_types, is_binary = _response(endpoint.get("response"), method)
    operation = Operation(
        operation_id=endpoint["endpoint_id"],
        name=one_line(endpoint.get("name"), limits.LABEL_CHARS),
        description=one_line(endpoint.get("description"), limits.DESCRIPTION_CHARS),
        method=method,
        path=path,
        risk=_risk(endpoint.get("execution_policy"), method),
        parameters=_parameters(endpoint.get("parameters") or [], path, seen or Parameters()),
        body=_body(endpoint, method),
        response_content_types=content_types,
        binary_response=is_binary,
    )
    operation.digest = _published_digest(endpoint) or _contract_digest(operation)
    return operation


def _method_and_path(endpoint: dict[str, Any]) -> tuple[str, str]:
    method, path = endpoint.get("method"), endpoint.get("path")
    if not isinstance(method, str) or method.upper() not in RISK_OF_METHOD:
        raise ContractError(
            "INVALID_ENDPOINT_IDENTITY", "its method is not supported", can_be_delegated=False
        )
    if not isinstance(path, str) or not wire.is_path_template(path):
        raise ContractError("INVALID_ENDPOINT_IDENTITY", "its path is not a safe template")
    return method.upper(), path


def _risk(policy: Any, method: str) -> Risk:
    by_method = RISK_OF_METHOD[method]
    if policy is None:
        return by_method
    declared = policy.get("risk") if isinstance(policy, dict) else None
    risk = _DECLARED_RISKS.get(str(declared).lower())
    if risk is None or risk < by_method:
        raise ContractError("UNSUPPORTED_SCHEMA", "its declared risk does not fit its method")
    return risk


def _parameters(declared: Any, path: str, seen: Parameters) -> list[Operation.Parameter]:
    if not isinstance(declared, list):
        raise _unsupported_parameter("its parameters are not a list")
    parameters = [parameter for entry in declared if (parameter := seen.check(entry))]
    names = {(p.location, p.name.lower() if p.location == "header" else p.name) for p in parameters}
    if len(names) < len(parameters):
        raise _unsupported_parameter("it declares one parameter twice")
    if {p.name for p in parameters if p.location == "path"} != set(wire.PLACEHOLDER.findall(path)):
        raise ContractError("INVALID_ENDPOINT_IDENTITY", "its path and path parameters differ")
    return parameters


def _parameter(entry: Any) -> Operation.Parameter | None:
    """Parse a parameter. Return None for a header that a caller may not send and need not."""
    if not isinstance(entry, dict) or not is_identifier(entry.get("name")):
        raise _unsupported_parameter("a parameter has no usable name")
    name, location = entry["name"], entry.get("in")
    # Slack, among others, declares the credential that NyxID adds as a required `token`.
    required = location == "path" or (entry.get("required") is True and name != "token")
    if location not in ("path", "query", "header"):
        raise _unsupported_parameter(f"parameter `{name}` is not in the path, query or headers")
    if location == "query" and wire.is_reserved_parameter(name):
        raise _unsupported_parameter(f"query parameter `{name}` is reserved")
    if location == "header" and not wire.caller_may_send(name):
        if required and name.lower() not in wire.ALWAYS_SENT_HEADERS:
            reason = f"it requires header `{name}`, which cannot be sent"
            raise ContractError("UNSUPPORTED_PARAMETER", reason, can_be_delegated=False)
        return None

    if "schema" not in entry and "type" in entry:
        entry = _as_openapi_3(entry)
    style = entry.get("style") or _STYLES[location][0]
    if style not in _STYLES[location]:
        raise _unsupported_parameter(f"parameter `{name}` has a style that is not supported")
    exploded = style == "form" if entry.get("explode") is None else entry["explode"]
    delimiter = "" if location == "query" and exploded else _DELIMITERS[style]
    return Operation.Parameter(
        name=name,
        location=location,
        required=required,
        description=one_line(entry.get("description"), limits.DESCRIPTION_CHARS),
        schema_json=admitted_schema_json(_parameter_schema(entry)),
        delimiter=delimiter,
        deep_object=style == "deepObject",
    )


def _as_openapi_3(entry: dict[str, Any]) -> dict[str, Any]:
    """Convert a Swagger 2 parameter, which NyxID publishes unchanged, to OpenAPI 3."""
    schema = {name: entry[name] for name in _SWAGGER_2_KEYWORDS if name in entry}
    if entry["type"] != "array":
        return entry | {"schema": schema}
    joined = str(entry.get("collectionFormat") or "csv")
    style = _SWAGGER_2_STYLES.get(joined, joined)
    return entry | {"schema": schema, "style": style, "explode": joined == "multi"}


def _parameter_schema(entry: dict[str, Any]) -> Any:
    # With `content`, the value is a whole document in one parameter, which the caller writes out.
    if isinstance(content := entry.get("content"), dict) and content:
        return {"type": "string", "contentMediaType": next(iter(content))}
    return entry.get("schema") or {}


def _body(endpoint: dict[str, Any], method: str) -> Operation.Body | None:
    schema, required = endpoint.get("request_body_schema"), endpoint.get("request_body_required")
    content_type = endpoint.get("request_content_type")
    if not isinstance(required, bool):
        raise _unsupported_body("it does not say whether a body is required")
    is_read = RISK_OF_METHOD[method] == READ_ONLY
    if not required and (is_read or (schema is None and content_type is None)):
        return None
    if is_read:
        reason = f"it requires a body on a {method} request"
        raise ContractError("UNSUPPORTED_REQUEST_BODY", reason, can_be_delegated=False)
    content_type = media_types.JSON if content_type is None else content_type
    if not is_identifier(content_type) or not media_types.is_well_formed(
        content_type.replace("*", "x")
    ):
        raise _unsupported_body("its body has no usable media type")
    return Operation.Body(
        schema_json=admitted_schema_json({} if schema is None else schema),
        content_type=content_type,
        required=required,
    )


def _response(response: Any, method: str) -> tuple[list[str], bool]:
    match response:
        case {"content_types": list(content_types)} if all(map(is_identifier, content_types)):
            binary = response.get("binary_artifact")
            if binary is None or binary is False or (binary is True and method == "GET"):
                return content_types, bool(binary)
    raise ContractError("UNSUPPORTED_RESPONSE", "its response is malformed, or a file from a write")


def _published_digest(endpoint: dict[str, Any]) -> str | None:
    published = endpoint.get("operation_digest")
    return published if isinstance(published, str) and _DIGEST.fullmatch(published) else None


def _contract_digest(operation: Operation) -> str:
    """Digest an operation's checked contract, for a NyxID that publishes no digest."""
    body = operation.body
    return digest(
        "aevatar.operation.v1",
        [
            [operation.operation_id, operation.method, operation.path, operation.risk],
            sorted(
                [p.location, p.name, p.required, p.schema_json, p.delimiter, p.deep_object]
                for p in operation.parameters
            ),
            [body.schema_json, body.content_type, body.required],
            [sorted(operation.response_content_types), operation.binary_response],
        ],
    )


def _unsupported_parameter(reason: str) -> ContractError:
    return ContractError("UNSUPPORTED_PARAMETER", reason)


def _unsupported_body(reason: str) -> ContractError:
    return ContractError("UNSUPPORTED_REQUEST_BODY", reason)
