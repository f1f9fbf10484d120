"""Slow work in a thread of its own, so that a turn's worker stays free to notice a stop."""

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
        """Yields the next item, if one comes in time. Raises what the generator raised."""
        release_connection()
        try:
            news = self._queue.get(timeout=max(timeout, 0))
        except queue.Empty:
            return
        if isinstance(news, tuple):
            yield news[0]
            return
        self.has_ended = True
        if news is not None:
            raise news

    def abandon(self) -> list[Item]:
        """Gives what has arrived and was not taken. The generator is closed at its next item."""
        self._abandoned.set()
        waiting = [self._queue.get_nowait() for _ in range(self._queue.qsize())]
        return [news[0] for news in waiting if isinstance(news, tuple)]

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

    def _put(self, news: tuple[Item] | Exception | None) -> bool:
        while not self._abandoned.is_set():
            with suppress(queue.Full):
                self._queue.put(news, timeout=_PUT_PAUSE)
                return True
        return False
