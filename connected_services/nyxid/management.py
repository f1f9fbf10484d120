"""NyxID's management routes: its own records, reached without the proxy."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from connected_services import limits, wire
from connected_services.nyxid import transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.sources import Source
from connected_services.nyxid.transport import Answer
from connected_services.proto.contracts_pb2 import ProxyRequest
from foundation.refusals import Refusal, invalid_arguments
from foundation.text import compact_json, is_identifier

NOT_FOUND = "NYXID_RECORD_NOT_FOUND"
CREDENTIAL_DENIED = "NYXID_MANAGEMENT_CREDENTIAL_DENIED"


def route(*segments: str) -> str:
    if not all(is_identifier(segment) and wire.is_safe_segment(segment) for segment in segments):
        raise invalid_arguments("`id` must be an id that NyxID gave.", argument="id")
    return "/api/v1/" + "/".join(quote(segment, "") for segment in segments)


def change(method: str, path: str, body: dict[str, Any] | None = None) -> ProxyRequest:
    request = ProxyRequest(method=method, path=path)
    if body is not None:
        request.body = compact_json(body)
    return request


def send(
    request: ProxyRequest,
    credential: Credential,
    *,
    idempotency_key: str,
    timeout: float,
    waits: bool = True,
) -> Answer:
    """Send a change to NyxID. The caller is responsible for sending it only once."""
    has_body = request.HasField("body")
    headers = {"accept": "application/json", "idempotency-key": idempotency_key}
    if has_body:
        headers["content-type"] = "application/json"
    return transport.send(
        request.method,
        request.path,
        headers=headers | credential.headers,
        content=request.body if has_body else None,
        max_bytes=limits.RESPONSE_BYTES,
        timeout=timeout,
        waits=waits,
    )


def read(credential: Credential, name: str, path: str, **query: str | int) -> dict[str, Any]:
    return _source(name, path, query).read(credential)


def read_list(
    credential: Credential, name: str, path: str, field: str, **query: str | int
) -> tuple[list[dict[str, Any]], int]:
    """The rows under `field`, and how many there are on all pages."""
    source = _source(name, path, query)
    document = source.read(credential)
    rows, total = document.get(field), document.get("total")
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise source.invalid(f"it has no list of {field}")
    return rows, total if type(total) is int else len(rows)


def not_found(name: str, next_action: str = "Take the id from a list.", **details: Any) -> Refusal:
    message = f"NyxID shows this credential no such {name}."
    return Refusal(NOT_FOUND, message, next_action, status=404, **details)


@dataclass(frozen=True)
class _Records(Source):
    def _refused(self, answer: Answer, credential: Credential | None) -> Refusal:
        # A bare 404 is a missing route or an ingress, and says nothing about the record.
        match answer.status, answer.json:
            case 404, {"error_code": 1003}:
                return not_found(self.name)
        return super()._refused(answer, credential)


def _source(name: str, path: str, query: dict[str, str | int]) -> Source:
    return _Records(
        name,
        f"{path}?{urlencode(query)}" if query else path,
        limits.INVENTORY_BYTES,
        unavailable_code="NYXID_MANAGEMENT_UNAVAILABLE",
        invalid_code="NYXID_MANAGEMENT_CONTRACT_INVALID",
        denied_code=CREDENTIAL_DENIED,
        when_denied="Use the owner's access token, or a delegation token with account:read.",
        when_unavailable="Nothing was changed. Try again shortly.",
    )
