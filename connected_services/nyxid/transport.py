"""The one place that talks to NyxID: bounded reads, and failures sorted by what they prove."""

import time
import zlib
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from importlib.metadata import version
from typing import Any

import httpx
from django.conf import settings
from django.utils.functional import cached_property

from connected_services import limits
from connected_services.database import release_connection
from connected_services.text import parse_json

USER_AGENT = f"aevatar-connect/{version('aevatar-connect')}"
_COMPRESSED = ("gzip", "x-gzip", "deflate")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class TransportError(Exception):
    pass


class NotSent(TransportError):
    """No connection was made, so the request provably never left."""


class NoAnswer(TransportError):
    """The request may have arrived, but no status came back."""


class Body(Enum):
    WHOLE = auto()
    TOO_LARGE = auto()
    CUT_SHORT = auto()


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    content: bytes
    body: Body
    encoding: str

    @property
    def is_success(self) -> bool:
        return httpx.codes.is_success(self.status)

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None if it is not whole JSON."""
        if self.body is not Body.WHOLE:
            return None
        try:
            return parse_json(self.content)
        except ValueError:
            return None


@cache
def _transport(*, reuse_connections: bool) -> httpx.HTTPTransport:
    # A bare transport has no cookie jar, so one caller's cookies cannot reach another's request.
    idle = limits.READS_IN_FLIGHT if reuse_connections else 0
    return httpx.HTTPTransport(
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=idle)
    )


def send(
    method: str,
    target: str,
    *,
    headers: dict[str, str],
    content: bytes | None = None,
    max_bytes: int,
    timeout: float,
) -> Answer:
    request = httpx.Request(
        method,
        settings.NYXID_URL + target,
        headers={"user-agent": USER_AGENT, "accept-encoding": "identity", **headers},
        content=content,
        extensions={
            "timeout": httpx.Timeout(
                timeout, connect=min(timeout, limits.CONNECT_TIMEOUT)
            ).as_dict()
        },
    )
    deadline = time.monotonic() + timeout
    release_connection()
    try:
        # A kept connection can die as it is reused, which would leave a write uncertain.
        response = _transport(reuse_connections=method == "GET").handle_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise NotSent("NyxID could not be reached.") from error
    except httpx.TimeoutException as error:
        raise NoAnswer(f"No answer came within {timeout:g} s.") from error
    except httpx.TransportError as error:
        raise NoAnswer("The connection broke before an answer came.") from error
    try:
        content, body = _read(response, max_bytes, deadline)
    finally:
        response.close()
    # NyxID passes compressed bodies through, and httpx would inflate them without a bound.
    if content and response.headers.get("content-encoding", "").lower() in _COMPRESSED:
        content, body = _inflate(content, body, max_bytes)
    encoding = response.encoding or "utf-8"
    return Answer(response.status_code, response.headers, content, body, encoding)


def _read(response: httpx.Response, max_bytes: int, deadline: float) -> tuple[bytes, Body]:
    content = bytearray()
    try:
        for chunk in response.iter_raw():
            content += chunk
            if len(content) > max_bytes:
                return bytes(content[:max_bytes]), Body.TOO_LARGE
            if time.monotonic() > deadline:
                return bytes(content), Body.CUT_SHORT
    except httpx.RequestError:
        return bytes(content), Body.CUT_SHORT
    return bytes(content), Body.WHOLE


def _inflate(compressed: bytes, body: Body, max_bytes: int) -> tuple[bytes, Body]:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        content = inflater.decompress(compressed, max_bytes + 1)
    except zlib.error:
        return b"", Body.CUT_SHORT
    if len(content) > max_bytes or body is Body.TOO_LARGE:
        return content[:max_bytes], Body.TOO_LARGE
    return content, body if inflater.eof and not inflater.unused_data else Body.CUT_SHORT


def is_reachable() -> bool:
    try:
        answer = send(
            "GET", "/.well-known/jwks.json", headers={}, max_bytes=limits.IDENTITY_BYTES, timeout=2
        )
    except TransportError:
        return False
    return answer.is_success
