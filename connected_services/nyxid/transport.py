"""All HTTP to NyxID: bounded reads, and errors that say whether the request was sent."""

import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from importlib.metadata import version
from typing import Any

import httpx
from django.conf import settings
from django.utils.functional import cached_property

from connected_services import limits
from connected_services.nyxid import connections, errors, throttling
from connected_services.nyxid.metrics import observing
from foundation.database import release_connection
from foundation.limits import KIB
from foundation.text import parse_json

USER_AGENT = f"aevatar-connect/{version('aevatar-connect')}"
_COMPRESSED = ("gzip", "x-gzip", "deflate")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_INFLATED_PIECE = 64 * KIB


class TransportError(Exception):
    pass


class NotSent(TransportError):
    """The request provably had no effect."""


class Throttled(NotSent):
    """NyxID's rate limit rejected the request, and there is no time left to wait."""

    def __init__(self, retry_after: int = 1) -> None:
        super().__init__("NyxID is taking no more requests for now: its rate limit is used up.")
        self.retry_after = retry_after


class NoAnswer(TransportError):
    """The request may have arrived, but no status came back."""


class _Broken(NoAnswer):
    pass


class Incomplete(Exception):
    """The body was not read in full. The argument is a `Body` that says why."""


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
    def text(self) -> str | None:
        """The body in its declared charset, or else UTF-8. None if it is not that."""
        try:
            return self.content.decode(self.encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError):
            return None

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None if it is not whole JSON."""
        if self.body is not Body.WHOLE or self.text is None:
            return None
        try:
            return parse_json(self.text)
        except ValueError:
            return None


@dataclass
class StreamedAnswer:
    """A response whose body has not been read yet. After reading, `body` says if it was whole."""

    _response: httpx.Response
    _max_bytes: int
    _deadline: float
    body: Body = Body.WHOLE
    _whole: Answer | None = None

    @property
    def status(self) -> int:
        return self._response.status_code

    @property
    def headers(self) -> httpx.Headers:
        return self._response.headers

    @property
    def is_success(self) -> bool:
        return self._response.is_success

    @property
    def is_event_stream(self) -> bool:
        content_type: str = self.headers.get("content-type", "")
        return content_type.lower().startswith("text/event-stream")

    def strict_pieces(self, max_bytes: int) -> Iterator[bytes]:
        """Yield the body in pieces, up to `max_bytes`. Raise Incomplete if any of it is missing."""
        return _pieces(self._response, max_bytes, self._deadline)

    def pieces(self) -> Iterator[bytes]:
        try:
            yield from self.strict_pieces(self._max_bytes)
        except Incomplete as incomplete:
            self.body = incomplete.args[0]

    def whole(self) -> Answer:
        if self._whole is None:
            content, encoding = b"".join(self.pieces()), self._response.encoding or "utf-8"
            self._whole = Answer(self.status, self.headers, content, self.body, encoding)
        return self._whole


def send(
    method: str,
    target: str,
    *,
    headers: dict[str, str],
    content: bytes | None = None,
    max_bytes: int,
    timeout: float,
    base_url: str = "",
    waits: bool = True,
) -> Answer:
    with opened(
        method,
        target,
        headers=headers,
        content=content,
        max_bytes=max_bytes,
        timeout=timeout,
        base_url=base_url,
        waits=waits,
    ) as streamed:
        return streamed.whole()


@contextmanager
def opened(
    method: str,
    target: str,
    *,
    headers: dict[str, str],
    content: bytes | Iterable[bytes] | None = None,
    max_bytes: int,
    timeout: float,
    base_url: str = "",
    waits: bool = True,
    abort_handle: connections.AbortHandle | None = None,
) -> Iterator[StreamedAnswer]:
    """Send a request to NyxID, or to `base_url`, and yield the response before its body is read.

    NyxID's own 429 is waited out, on top of `timeout`, or raised at once if `waits` is false.
    Content in pieces needs a Content-Length header.
    """
    timeouts = httpx.Timeout(timeout, connect=min(timeout, limits.CONNECT_TIMEOUT))
    request = httpx.Request(
        method,
        (base_url or settings.NYXID_URL) + target,
        headers={"user-agent": USER_AGENT, "accept-encoding": "identity", **headers},
        content=content,
        extensions={"timeout": timeouts.as_dict(), "trace": abort_handle and abort_handle.trace},
    )
    release_connection()
    give_up_at = time.monotonic() + limits.THROTTLED_WAIT
    while not waits or throttling.acquire(headers, give_up_at):
        deadline = time.monotonic() + timeout
        with _response_to(request, target, timeout) as response:
            streamed = StreamedAnswer(response, max_bytes, deadline)
            if not (streamed.status == 429 and errors.is_throttling(streamed.whole(), target)):
                yield streamed
                return
        throttling.back_off(headers)
        pause = errors.retry_after(streamed.whole()) or 0
        if not waits or time.monotonic() + pause > give_up_at:
            raise Throttled(pause or 1)
        time.sleep(pause)
    raise Throttled


@contextmanager
def _response_to(request: httpx.Request, target: str, timeout: float) -> Iterator[httpx.Response]:
    # A kept connection can die as it is reused, which would leave a write uncertain. A GET that
    # was declared a write has a key.
    may_repeat = request.method == "GET" and "idempotency-key" not in request.headers
    kept = connections.take_idle() if may_repeat else None
    transport = kept or connections.fresh()
    with ExitStack() as cleanup:
        cleanup.callback(connections.keep if may_repeat else httpx.HTTPTransport.close, transport)
        with observing(request.method, target) as answered:
            try:
                response = _exchange(transport, request, timeout)
            except _Broken:
                if not kept:
                    raise
                # The transport has dropped that connection, and makes another.
                response = _exchange(transport, request, timeout)
            answered(response.status_code)
        yield cleanup.enter_context(closing(response))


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
        raise _Broken("The connection broke before an answer came.") from error


def _pieces(response: httpx.Response, max_bytes: int, deadline: float) -> Iterator[bytes]:
    pieces = _bounded(_read_until(response, deadline), max_bytes)
    # NyxID passes compressed bodies through, and httpx would inflate them without a bound.
    if response.headers.get("content-encoding", "").lower() in _COMPRESSED:
        return _bounded(_inflated(pieces), max_bytes)
    return pieces


def _read_until(response: httpx.Response, deadline: float) -> Iterator[bytes]:
    try:
        for piece in response.iter_raw():
            yield piece
            if time.monotonic() > deadline:
                raise Incomplete(Body.CUT_SHORT)
    except httpx.RequestError as error:
        raise Incomplete(Body.CUT_SHORT) from error


def _bounded(pieces: Iterator[bytes], room: int) -> Iterator[bytes]:
    for piece in pieces:
        yield piece[:room]
        if (room := room - len(piece)) < 0:
            raise Incomplete(Body.TOO_LARGE)


def _inflated(pieces: Iterator[bytes]) -> Iterator[bytes]:
    inflater, is_empty = zlib.decompressobj(_GZIP_OR_ZLIB), True
    try:
        for piece in pieces:
            while piece:
                yield inflater.decompress(piece, _INFLATED_PIECE)
                piece, is_empty = b"" if inflater.eof else inflater.unconsumed_tail, False
        yield inflater.flush()
    except zlib.error as error:
        raise Incomplete(Body.CUT_SHORT) from error
    if not is_empty and (inflater.unused_data or not inflater.eof):
        raise Incomplete(Body.CUT_SHORT)


def is_reachable() -> bool:
    try:
        answer = send(
            "GET",
            "/.well-known/jwks.json",
            headers={},
            max_bytes=limits.IDENTITY_BYTES,
            timeout=2,
            waits=False,
        )
    except TransportError as error:
        return isinstance(error, Throttled)
    return answer.is_success
