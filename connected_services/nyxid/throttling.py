"""Waiting out NyxID's rate limit, which all of the gateway's users share.

Nothing waits until NyxID turns a request away. Then that credential's requests form a line, which
rests and starts again slowly. The allowance that builds up during the rest is anyone's, so one busy
caller cannot keep it from the others, in this process or in any other.
"""

import random
import threading
import time
from collections.abc import Mapping

from connected_services import limits
from foundation.database import release_connection
from foundation.limits import REDELIVERY

# In seconds. The nth request after a rest is followed by 1/n of this, so the pace keeps growing
# until it meets NyxID's limit, whatever that is.
_FIRST_GAP = 0.1


class _Line:
    def __init__(self) -> None:
        self.turnstile = threading.Lock()
        self.waiting: set[int] = set()
        self.rests_until = self.passed_at = 0.0
        self.passed = 0

    @property
    def next_turn(self) -> float:
        return max(self.rests_until, self.passed_at + _FIRST_GAP / max(self.passed, 1))

    def pass_by(self, deadline: float) -> bool:
        if not self.turnstile.acquire(timeout=max(deadline - time.monotonic(), 0)):
            return False
        try:
            while (turn := self.next_turn) > (now := time.monotonic()):
                if turn > deadline:
                    return False
                time.sleep(turn - now)
            self.passed_at, self.passed = now, self.passed + 1
            return True
        finally:
            self.turnstile.release()


_lines: dict[int, _Line] = {}
_lock = threading.Lock()


def slow_down(headers: Mapping[str, str]) -> None:
    """Rests are of uneven length, or one line could always wake just after another."""
    now = time.monotonic()
    with _lock:
        for key in [key for key, line in _lines.items() if _has_lapsed(line)]:
            del _lines[key]
        line = _lines.setdefault(_key(headers), _Line())
        if line.rests_until < now:
            line.rests_until = now + limits.THROTTLED_REST * random.uniform(1, 1.5)
            line.passed = 0


def await_turn(headers: Mapping[str, str], deadline: float) -> bool:
    """False if the turn of a request with these headers does not come by the deadline."""
    if (line := _line_of(headers)) is None:
        return True
    release_connection()
    with _lock:
        # Each waits in a thread, and decisions and health checks need theirs.
        waiting, most = sum(len(each.waiting) for each in _lines.values()), limits.THROTTLED_WAITERS
        if waiting >= most or len(line.waiting) >= most // 2:
            return False
        line.waiting.add(threading.get_ident())
    try:
        return line.pass_by(deadline)
    finally:
        line.waiting.discard(threading.get_ident())


def time_to_stay_away(headers: Mapping[str, str]) -> float:
    """Seconds for which background work should keep out of a long line, and hold no thread."""
    line = _line_of(headers)
    if line is None or len(line.waiting) < limits.THROTTLED_LINE:
        return 0
    return random.uniform(limits.THROTTLED_REST, REDELIVERY.total_seconds())


def _line_of(headers: Mapping[str, str]) -> _Line | None:
    line = _lines.get(_key(headers)) if _lines else None
    return None if line is None or _has_lapsed(line) else line


def _has_lapsed(line: _Line) -> bool:
    return time.monotonic() > line.rests_until + limits.THROTTLED_WAIT


def _key(headers: Mapping[str, str]) -> int:
    return hash(headers.get("x-api-key") or headers.get("authorization", "").rpartition(" ")[2])
