"""Runs slow work in its own thread, so that a turn's worker can still notice a stop."""

import contextvars
import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Generic, TypeVar

from django.db import connection

from conversations import limits
from foundation.database import release_connection

Item = TypeVar("Item")
_PUT_PAUSE = 0.1


class Background(Generic[Item]):
    """Runs a generator ahead of its reader, by a bounded number of items."""

    def __init__(self, items: Generator[Item, None, None]) -> None:
        self.has_ended = False
        # An item in a tuple, then None for the end or the exception that ended it.
        self._queue: queue.Queue[tuple[Item] | Exception | None] = queue.Queue(
            limits.PROGRESS_QUEUE
        )
        self._abandoned = threading.Event()
        run = contextvars.copy_context().run
        threading.Thread(target=run, args=(self._produce, items), daemon=True).start()

    def take(self, timeout: float) -> Iterator[Item]:
        """Yield the next item if one arrives in time. Re-raise the generator's exception."""
        release_connection()
        try:
            entry = self._queue.get(timeout=max(timeout, 0))
        except queue.Empty:
            return
        if isinstance(entry, tuple):
            yield entry[0]
            return
        self.has_ended = True
        if entry is not None:
            raise entry

    def abandon(self) -> list[Item]:
        """Return the unread items. The generator is closed when it next yields."""
        self._abandoned.set()
        waiting = [self._queue.get_nowait() for _ in range(self._queue.qsize())]
        return [entry[0] for entry in waiting if isinstance(entry, tuple)]

    def _produce(self, items: Generator[Item, None, None]) -> None:
        ending = None
        try:
            with closing(items):
                for item in items:
                    if not self._put((item,)):
                        return
        except Exception as error:
            ending = error
        finally:
            connection.close()
        self._put(ending)

    def _put(self, entry: tuple[Item] | Exception | None) -> bool:
        while not self._abandoned.is_set():
            with suppress(queue.Full):
                self._queue.put(entry, timeout=_PUT_PAUSE)
                return True
        return False
