"""Streams server-sent events about background work, which continues if the client leaves."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.http import StreamingHttpResponse
from django.utils import timezone

from foundation import limits
from foundation.database import Outage, detect_outage, release_connection
from foundation.slots import Holder, Slots
from foundation.text import compact_json
from foundation.watching import Watch, draining

# Yields the new events, then returns the row's version, or None if there will be no more.
Poll = Callable[[], Generator[bytes, None, int | None]]

_slots = Slots(limits.OPEN_STREAMS)
# Writing it also detects a client that has disconnected.
KEEPALIVE = b": waiting\n\n"


class Stream:
    """Holds a stream slot from before its work starts until it is closed."""

    frames: Iterator[bytes]

    def __init__(self, holder: Holder, when_refused: str) -> None:
        self._holder = holder
        if not _slots.acquire(self._holder):
            raise _slots.refusal(self._holder, "open streams", when_refused)
        self._is_open = True

    def __iter__(self) -> Iterator[bytes]:
        try:
            for each in self.frames:
                yield each
                release_connection()
        finally:
            # The garbage collector may run this in any thread, so it must touch no connection.
            self.close()

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            _slots.release(self._holder)


def respond(
    holder: Holder, start: Callable[[], Iterator[bytes]], when_refused: str
) -> StreamingHttpResponse:
    """Return an event stream. `start` is called only if a slot is free, and may raise a Refusal."""
    stream = Stream(holder, when_refused)
    try:
        stream.frames = start()
    except BaseException:
        stream.close()
        raise
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)


def frame(event: dict[str, Any]) -> bytes:
    return b"data: %b\n\n" % compact_json(event)


def follow(watch: Watch, pk: UUID, poll: Poll) -> Generator[bytes, None, bool]:
    """Poll each time the row changes. Return False if the stream closes before the work ends."""
    opened_at = changed_at = timezone.now()
    seen_version, has_changed = -1, True
    while timezone.now() - opened_at < limits.STREAM_LIFETIME:
        if has_changed:
            with suppress(Outage), detect_outage():
                if (version := (yield from poll())) is None:
                    return True
                seen_version, changed_at = version, timezone.now()
        else:
            yield KEEPALIVE
        if draining.is_set():
            break
        now = timezone.now()
        timeout = min(limits.STREAM_KEEPALIVE, opened_at + limits.STREAM_LIFETIME - now)
        has_changed = watch.wait_for_change(
            pk, seen_version, timeout.total_seconds(), (now - changed_at).total_seconds()
        )
    return False
