"""Limits long-running threads, in total and for each caller."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from foundation import limits
from foundation.refusals import Refusal, too_many

# A subject and one of its agents.
Holder = tuple[str, str]


class Slots:
    def __init__(self, size: int) -> None:
        self.size = size
        self._held: Counter[Holder] = Counter()
        self._taken = 0
        # Re-entrant, because the garbage collector may close an abandoned stream at any moment.
        self._lock = threading.RLock()

    def acquire(self, holder: Holder) -> bool:
        with self._lock:
            if self._taken >= self.size or self._held[holder] >= limits.SLOTS_PER_CALLER:
                return False
            self._taken += 1
            self._held[holder] += 1
        return True

    def release(self, holder: Holder) -> None:
        with self._lock:
            self._taken -= 1
            self._held[holder] -= 1
            if not self._held[holder]:
                del self._held[holder]

    @contextmanager
    def one_for(self, holder: Holder) -> Iterator[bool]:
        """Hold a slot for the block if one is free, and yield whether one was."""
        is_acquired = self.acquire(holder)
        try:
            yield is_acquired
        finally:
            if is_acquired:
                self.release(holder)

    def refusal(self, holder: Holder, noun: str, next_action: str) -> Refusal:
        if self._held[holder] >= limits.SLOTS_PER_CALLER:
            message = f"This caller already has {limits.SLOTS_PER_CALLER} {noun}."
            return too_many("CALLER_PENDING_LIMIT", message, next_action)
        return too_many("GATEWAY_BUSY", f"This server already has {self.size} {noun}.", next_action)
