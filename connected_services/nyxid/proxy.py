"""Sending one request to one exact instance through NyxID's proxy."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from urllib.parse import quote

from connected_services.files import storage
from connected_services.nyxid import transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import PROXY_ROUTES
from connected_services.nyxid.transport import Answer, StreamedAnswer
from connected_services.proto.contracts_pb2 import File, ProxyRequest, ServiceInstance
from foundation import media_types

# As browsers write a file's name.
_ESCAPES = str.maketrans({'"': "%22", "\\": "%5C"})


def target(instance: ServiceInstance, request: ProxyRequest) -> str:
    slug, instance_id = quote(instance.service_slug, ""), quote(instance.user_service_id, "")
    # NyxID honours only the first `_nyxid_via`, so ours goes first.
    query = "&".join(filter(None, [f"_nyxid_via={instance_id}", request.query]))
    # NyxID decodes the path once, and would pass `50%25` on as `50%` and `a%3Bb` as `a;b`.
    path = request.path.replace("%", "%25")
    # It refuses the service's root with a slash.
    return f"{PROXY_ROUTES}s/{slug}{'' if path == '/' else path}?{query}"


def send(
    instance: ServiceInstance,
    request: ProxyRequest,
    credential: Credential,
    *,
    max_bytes: int,
    timeout: float,
) -> Answer:
    with opened(instance, request, credential, max_bytes=max_bytes, timeout=timeout) as streamed:
        return redacted(streamed.whole(), credential)


def opened(
    instance: ServiceInstance,
    request: ProxyRequest,
    credential: Credential,
    *,
    idempotency_key: str = "",
    max_bytes: int,
    timeout: float,
) -> AbstractContextManager[StreamedAnswer]:
    """Send a request through the proxy, and yield the response before its body is read.

    A request with an idempotency key is a write. It gets one attempt and does not wait for the rate
    limit here, because it has waited before its claim.
    """
    identity = credential.forwardable_headers if request.forwards_credential else credential.headers
    content, describing = content_of(request)
    headers = {**request.headers, **describing, **identity}
    if idempotency_key:
        headers["idempotency-key"] = idempotency_key
    return transport.opened(
        request.method,
        target(instance, request),
        headers=headers,
        content=content,
        max_bytes=max_bytes,
        timeout=timeout,
        waits=not idempotency_key,
    )


def redacted(answer: Answer, credential: Credential) -> Answer:
    """Remove the caller's credential from an answer."""
    # NyxID can be set to forward the caller's token, and a provider can echo it.
    answer = replace(
        answer, content=answer.content.replace(credential.secret.encode(), b"[redacted]")
    )
    if answer.text and credential.secret in answer.text:
        text = answer.text.replace(credential.secret, "[redacted]")
        return replace(answer, content=text.encode(errors="replace"), encoding="utf-8")
    return answer


class _Pieces:
    """A body that can be iterated more than once, since a rate-limited read is sent again."""

    def __init__(self, *pieces: bytes | File) -> None:
        self._pieces = pieces
        self.size = sum(len(each) if isinstance(each, bytes) else each.size for each in pieces)

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._pieces:
            if isinstance(piece, bytes):
                yield piece
            elif piece.HasField("stored"):
                yield from storage.read(storage.content_of(piece))
            else:
                yield piece.inline


def content_of(request: ProxyRequest) -> tuple[bytes | Iterable[bytes] | None, dict[str, str]]:
    """Return the request's content, and the headers that describe it."""
    if request.parts:
        boundary = secrets.token_hex(16)
        content = _Pieces(*_multipart(request.parts, boundary))
        headers = {"content-type": f"{media_types.MULTIPART}; boundary={boundary}"}
    elif request.HasField("file"):
        content, headers = _Pieces(request.file), {}
    else:
        return request.body if request.HasField("body") else None, {}
    return content, headers | {"content-length": str(content.size)}


def _multipart(parts: Iterable[ProxyRequest.Part], boundary: str) -> Iterator[bytes | File]:
    for part in parts:
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{part.name}"'
        if part.HasField("file"):
            name, media_type = part.file.name.translate(_ESCAPES), part.file.media_type
            yield f'{head}; filename="{name}"\r\nContent-Type: {media_type}\r\n\r\n'.encode()
            yield from (part.file, b"\r\n")
        else:
            yield f"{head}\r\n\r\n{part.text}\r\n".encode()
    yield f"--{boundary}--\r\n".encode()
