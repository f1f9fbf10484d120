"""Sending one request to one exact instance through NyxID's proxy."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from urllib.parse import quote

from connected_services.nyxid import transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.transport import Answer, Kept
from connected_services.proto.contracts_pb2 import ProxyRequest, ServiceInstance


def target(instance: ServiceInstance, request: ProxyRequest) -> str:
    slug, instance_id = quote(instance.service_slug, ""), quote(instance.user_service_id, "")
    # NyxID honours only the first `_nyxid_via`, so ours goes first.
    query = "&".join(filter(None, [f"_nyxid_via={instance_id}", request.query]))
    return f"/api/v1/proxy/s/{slug}{request.path}?{query}"


def send(
    instance: ServiceInstance,
    request: ProxyRequest,
    credential: Credential,
    *,
    idempotency_key: str | None = None,
    max_bytes: int,
    timeout: float,
) -> Answer:
    identity = credential.forwardable_headers if request.forwards_credential else credential.headers
    headers = {**request.headers, **identity}
    if idempotency_key:
        headers["idempotency-key"] = idempotency_key
    answer = transport.send(
        request.method,
        target(instance, request),
        headers=headers,
        content=request.body if request.HasField("body") else None,
        max_bytes=max_bytes,
        timeout=timeout,
    )
    return _redacted(answer, credential)


def download(
    instance: ServiceInstance,
    request: ProxyRequest,
    credential: Credential,
    *,
    max_bytes: int,
    timeout: float,
    keep: Callable[[Iterator[bytes]], Kept],
) -> tuple[Answer, Kept | None]:
    answer, kept = transport.download(
        target(instance, request),
        headers={**request.headers, **credential.headers},
        max_bytes=max_bytes,
        timeout=timeout,
        keep=keep,
    )
    return _redacted(answer, credential), kept


def _redacted(answer: Answer, credential: Credential) -> Answer:
    """NyxID can be set to forward the caller's token, and a provider can echo it."""
    content = answer.content.replace(credential.secret.encode(), b"[redacted]")
    return replace(answer, content=content)
