"""The one place that talks to NyxID: bounded reads, and failures sorted by what they prove."""

import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from importlib.metadata import version
from typing import Any, TypeVar

import httpx
from django.conf import settings
from django.utils.functional import cached_property

from connected_services import limits
from connected_services.database import release_connection
from connected_services.nyxid import connections
from connected_services.telemetry.outgoing import observing
from connected_services.text import parse_json

USER_AGENT = f"aevatar-connect/{version('aevatar-connect')}"
_COMPRESSED = ("gzip", "x-gzip", "deflate")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_INFLATED_PIECE = 64 * limits.KIB

Kept = TypeVar("Kept")


class TransportError(Exception):
    pass


class NotSent(TransportError):
    """No connection was made, so the request provably never left."""


class NoAnswer(TransportError):
    """The request may have arrived, but no status came back."""


class _Incomplete(Exception):
    """Its argument is a Body that says how."""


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


@dataclass
class Arriving:
    """An answer whose body has not been read yet. Afterwards, `body` says how that ended."""

    _response: httpx.Response
    _max_bytes: int
    _deadline: float
    body: Body = Body.WHOLE

    @property
    def is_success(self) -> bool:
        return self._response.is_success

    @property
    def is_event_stream(self) -> bool:
        content_type: str = self._response.headers.get("content-type", "")
        return content_type.lower().startswith("text/event-stream")

    def pieces(self) -> Iterator[bytes]:
        try:
            yield from _pieces(self._response, self._max_bytes, self._deadline)
        except _Incomplete as incomplete:
            self.body = incomplete.args[0]

    def whole(self) -> Answer:
        response, content = self._response, b"".join(self.pieces())
        encoding = response.encoding or "utf-8"
        return Answer(response.status_code, response.headers, content, self.body, encoding)


def send(
    method: str,
    target: str,
    *,
    headers: dict[str, str],
    content: bytes | None = None,
    max_bytes: int,
    timeout: float,
    base_url: str = "",
) -> Answer:
    """To NyxID, unless `base_url` names another server."""
    deadline = time.monotonic() + timeout
    # A kept connection can die as it is reused, which would leave a write uncertain. A GET that
    # was declared a write has a key.
    may_reuse = method == "GET" and "idempotency-key" not in headers
    with _open(method, target, headers, content, timeout, base_url, may_reuse) as response:
        return Arriving(response, max_bytes, deadline).whole()


@contextmanager
def post_and_listen(
    target: str,
    *,
    base_url: str,
    headers: dict[str, str],
    content: bytes,
    max_bytes: int,
    timeout: float,
    line: connections.Line | None = None,
) -> Iterator[Arriving]:
    """For a model, which may be NyxID's or the site's own."""
    deadline = time.monotonic() + timeout
    with _open("POST", target, headers, content, timeout, base_url, line=line) as response:
        yield Arriving(response, max_bytes, deadline)


def download(
    target: str,
    *,
    headers: dict[str, str],
    max_bytes: int,
    timeout: float,
    keep: Callable[[Iterator[bytes]], Kept],
) -> tuple[Answer, Kept | None]:
    """A GET whose body, if it succeeds, goes to `keep` in pieces and not into the answer."""
    deadline = time.monotonic() + timeout
    with _open("GET", target, headers, None, timeout) as response:
        if not response.is_success:
            return Arriving(response, limits.PROJECTION_BYTES, deadline).whole(), None
        try:
            kept, body = keep(_pieces(response, max_bytes, deadline)), Body.WHOLE
        except _Incomplete as incomplete:
            kept, body = None, incomplete.args[0]
    return Answer(response.status_code, response.headers, b"", body, "utf-8"), kept


@contextmanager
def _open(
    method: str,
    target: str,
    headers: dict[str, str],
    content: bytes | None,
    timeout: float,
    base_url: str = "",
    may_reuse: bool = False,
    line: connections.Line | None = None,
) -> Iterator[httpx.Response]:
    waits = httpx.Timeout(timeout, connect=min(timeout, limits.CONNECT_TIMEOUT))
    request = httpx.Request(
        method,
        (base_url or settings.NYXID_URL) + target,
        headers={"user-agent": USER_AGENT, "accept-encoding": "identity", **headers},
        content=content,
        extensions={"timeout": waits.as_dict(), "trace": line and line.trace},
    )
    release_connection()
    with connections.borrowed(may_be_used=may_reuse) as transport:
        with observing(method, target) as answered:
            response = _exchange(transport, request, timeout)
            answered(response.status_code)
        with closing(response):
            yield response


def _exchange(
    transport: httpx.HTTPTransport, request: httpx.Request, timeout: float
) -> httpx.Response:
    try:
        return transport.handle_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise NotSent("NyxID could not be reached.") from error
    except httpx.TimeoutException as error:
        raise NoAnswer(f"No answer came within {timeout:g} s.") from error
    except httpx.TransportError as error:
        raise NoAnswer("The connection broke before an answer came.") from error


def _pieces(response: httpx.Response, max_bytes: int, deadline: float) -> Iterator[bytes]:
    pieces = _bounded(_arriving(response, deadline), max_bytes)
    # NyxID passes compressed bodies through, and httpx would inflate them without a bound.
    if response.headers.get("content-encoding", "").lower() in _COMPRESSED:
        return _bounded(_inflated(pieces), max_bytes)
    return pieces


def _arriving(response: httpx.Response, deadline: float) -> Iterator[bytes]:
    try:
        for piece in response.iter_raw():
            yield piece
            if time.monotonic() > deadline:
                raise _Incomplete(Body.CUT_SHORT)
    except httpx.RequestError as error:
        raise _Incomplete(Body.CUT_SHORT) from error


def _bounded(pieces: Iterator[bytes], room: int) -> Iterator[bytes]:
    for piece in pieces:
        yield piece[:room]
        if (room := room - len(piece)) < 0:
            raise _Incomplete(Body.TOO_LARGE)


def _inflated(pieces: Iterator[bytes]) -> Iterator[bytes]:
    inflater, is_empty = zlib.decompressobj(_GZIP_OR_ZLIB), True
    try:
        for piece in pieces:
            while piece:
                yield inflater.decompress(piece, _INFLATED_PIECE)
                piece, is_empty = b"" if inflater.eof else inflater.unconsumed_tail, False
        yield inflater.flush()
    except zlib.error as error:
        raise _Incomplete(Body.CUT_SHORT) from error
    if not is_empty and (inflater.unused_data or not inflater.eof):
        raise _Incomplete(Body.CUT_SHORT)


def is_reachable() -> bool:
    try:
        answer = send(
            "GET", "/.well-known/jwks.json", headers={}, max_bytes=limits.IDENTITY_BYTES, timeout=2
        )
    except TransportError:
        return False
    return answer.is_success
