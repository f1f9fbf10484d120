"""Caps on the web threads that may be waiting, so that decisions and health checks get one."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from connected_services import limits
from connected_services.database import release_connection
from connected_services.models import Call
from connected_services.refusals import Refusal

_reading = threading.BoundedSemaphore(limits.READS_IN_FLIGHT)
_waiting = threading.BoundedSemaphore(limits.WAITING_REQUESTS)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25


@contextmanager
def read_slot() -> Iterator[None]:
    if not _reading.acquire(blocking=False):
        raise Refusal(
            "GATEWAY_BUSY",
            f"{limits.READS_IN_FLIGHT} reads are already in flight on this server.",
            "Nothing was sent. Try again in a moment.",
            status=429,
            retry_after=1,
        )
    try:
        yield
    finally:
        _reading.release()


def wait_until(is_done: Callable[[Call], bool], call: Call, seconds: float) -> Call:
    """The call once it is done or the time is up, or at once if too many are waiting already."""
    if is_done(call) or not _waiting.acquire(blocking=False):
        return call
    try:
        started = time.monotonic()
        while not is_done(call) and (waited := time.monotonic() - started) < seconds:
            release_connection()
            time.sleep(min(max(waited / 8, _SHORTEST_PAUSE), _LONGEST_PAUSE, seconds - waited))
            if not Call.objects.filter(pk=call.pk, version=call.version).exists():
                call = Call.objects.get(pk=call.pk)
    finally:
        _waiting.release()
    return call
