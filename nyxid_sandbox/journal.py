"""Bounded records of the requests the sandbox has seen."""

from collections import deque

from nyxid_sandbox.wire import Json

MAX_ENTRIES = 10_000
MAX_BODY_BYTES = 32 * 1024 * 1024


class Journal:
    """Keeps the newest entries, within a count and a total size of their bodies."""

    def __init__(self) -> None:
        self._entries: deque[tuple[Json, int]] = deque()
        self._body_bytes = 0

    def add(self, entry: Json, body_bytes: int = 0) -> None:
        self._body_bytes += body_bytes
        while self._entries and (
            len(self._entries) >= MAX_ENTRIES or self._body_bytes > MAX_BODY_BYTES
        ):
            self._body_bytes -= self._entries.popleft()[1]
        self._entries.append((entry, body_bytes))

    def entries(self) -> list[Json]:
        return [entry for entry, _ in self._entries]
