"""Backs off from NyxID's rate limit, which all of the gateway's users share.

Nothing waits until NyxID answers 429. Then that credential's requests queue up, pause, and resume
at a slowly growing rate. Any caller can use the allowance that builds up during the pause, so one
busy caller cannot starve the others, in this process or in any other.
"""

import random
import threading
import time
from collections.abc import Mapping

from connected_services import limits
from foundation.database import release_connection
from foundation.limits import REDELIVERY

# In seconds. The nth request after a pause is followed by 1/n of this, so the pace keeps growing
# until it meets NyxID's limit, whatever that is.
_FIRST_GAP = 0.1


class _Backoff:
    """The pause and the pace of one credential's requests."""

    def __init__(self) -> None:
        self._gate = threading.Lock()
        self.waiting: set[int] = set()
        self.paused_until = self.last_sent_at = 0.0
        self.sent = 0

    @property
    def next_send_at(self) -> float:
        return max(self.paused_until, self.last_sent_at + _FIRST_GAP / max(self.sent, 1))

    def wait(self, deadline: float) -> bool:
        if not self._gate.acquire(timeout=max(deadline - time.monotonic(), 0)):
            return False
        try:
            while (send_at := self.next_send_at) > (now := time.monotonic()):
                if send_at > deadline:
                    return False
                time.sleep(send_at - now)
            self.last_sent_at, self.sent = now, self.sent + 1
            return True
        finally:
            self._gate.release()


_backoffs: dict[int, _Backoff] = {}
_lock = threading.Lock()


def back_off(headers: Mapping[str, str]) -> None:
    """Pause the requests of the credential in these headers, after a 429."""
    now = time.monotonic()
    with _lock:
        for key in [key for key, backoff in _backoffs.items() if _has_expired(backoff)]:
            del _backoffs[key]
        backoff = _backoffs.setdefault(_key(headers), _Backoff())
        if backoff.paused_until < now:
            # The jitter keeps one credential from always resuming just after another.
            backoff.paused_until = now + limits.THROTTLED_PAUSE * random.uniform(1, 1.5)
            backoff.sent = 0


def acquire(headers: Mapping[str, str], deadline: float) -> bool:
    """Wait until a request with these headers may be sent. Return False if it cannot be in time."""
    if (backoff := _backoff_for(headers)) is None:
        return True
    release_connection()
    with _lock:
        # Each waiter blocks a thread, and approvals and health checks need threads too.
        waiting = sum(len(each.waiting) for each in _backoffs.values())
        most = limits.THROTTLED_WAITERS
        if waiting >= most or len(backoff.waiting) >= most // 2:
            return False
        backoff.waiting.add(threading.get_ident())
    try:
        return backoff.wait(deadline)
    finally:
        backoff.waiting.discard(threading.get_ident())


def seconds_to_defer(headers: Mapping[str, str]) -> float:
    """Return how long background work should stay queued, if many requests are waiting already."""
    backoff = _backoff_for(headers)
    if backoff is None or len(backoff.waiting) < limits.THROTTLED_BACKLOG:
        return 0
    return random.uniform(limits.THROTTLED_PAUSE, REDELIVERY.total_seconds())


def _backoff_for(headers: Mapping[str, str]) -> _Backoff | None:
    backoff = _backoffs.get(_key(headers)) if _backoffs else None
    return None if backoff is None or _has_expired(backoff) else backoff


def _has_expired(backoff: _Backoff) -> bool:
    return time.monotonic() > backoff.paused_until + limits.THROTTLED_WAIT


def _key(headers: Mapping[str, str]) -> int:
    return hash(headers.get("x-api-key") or headers.get("authorization", "").rpartition(" ")[2])
