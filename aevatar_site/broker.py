"""The embedded broker: a kombu transport that keeps each message as a file.

It replaces kombu's own filesystem transport, whose readers can see a message or a routing table
before it is written, and which moves messages through the shared temporary folder.
"""

import logging
import os
import tempfile
import time
from collections import defaultdict, deque
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json

from foundation import wakeups

logger = logging.getLogger(__name__)

POLLING_INTERVAL = 0.05
# Celery looks for a stop signal only between waits.
LONGEST_WAIT = 0.2
ABANDONED_DRAFT_AGE = 60
LISTENERS = "listeners"


class Channel(virtual.Channel):
    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        self.folder = Path(connection.client.transport_options["folder"])
        self.folder.mkdir(mode=0o700, exist_ok=True)
        # One listing serves many reads, or draining a burst would take quadratic time.
        self._listed: dict[str, deque[Path]] = defaultdict(deque)

    def basic_consume(self, *args: Any, **kwargs: Any) -> Any:
        self._remove_abandoned_drafts()
        return super().basic_consume(*args, **kwargs)

    def _put(self, queue: str, message: dict[str, Any], **kwargs: Any) -> None:
        # Readers ignore drafts, so a message appears whole or not at all.
        descriptor, name = tempfile.mkstemp(".draft", f"{time.time_ns()}-", self.folder)
        with os.fdopen(descriptor, "w") as draft:
            draft.write(json.dumps(message))
        Path(name).rename(Path(name).with_suffix(f".{queue}.json"))
        wakeups.wake(self.folder / LISTENERS)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        listed = self._listed[queue]
        if not listed:
            listed.extend(self._messages(queue))
        while listed:
            path = listed.popleft()
            try:
                content = path.read_bytes()
                # Of several workers, the one that removes the file owns the message.
                path.unlink()
                return json.loads(content)
            except FileNotFoundError:
                continue
            except ValueError:
                # Messages are not synced to disk, so a power cut can leave one empty.
                logger.warning("Dropped the unreadable message %s", path.name)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)

    def _messages(self, queue: str) -> list[Path]:
        names = (name for name in os.listdir(self.folder) if name.endswith(f".{queue}.json"))  # noqa: PTH208
        return [self.folder / name for name in sorted(names)]

    def _remove_abandoned_drafts(self) -> None:
        for draft in self.folder.glob("*.draft"):
            with suppress(FileNotFoundError):
                if draft.stat().st_mtime < time.time() - ABANDONED_DRAFT_AGE:
                    draft.unlink()


class Transport(virtual.Transport):
    Channel = Channel
    client: Any
    cycle: Any
    driver_type = driver_name = "embedded"
    # kombu reports these to a publisher as OperationalError, as it does a Redis outage.
    connection_errors = (*virtual.Transport.connection_errors, OSError)

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        """Deliver one message. kombu's version sleeps between polls, and cannot be woken."""
        until = time.monotonic() + min(LONGEST_WAIT if timeout is None else timeout, LONGEST_WAIT)
        # It must exist before the folder is read, or it would miss a message in between.
        listener = self._listener
        while True:
            with suppress(Empty):
                self.cycle.get(self._deliver)
                return
            if (left := until - time.monotonic()) <= 0:
                raise TimeoutError
            listener.wait(min(left, POLLING_INTERVAL))

    @cached_property
    def _listener(self) -> wakeups.Listener:
        return wakeups.Listener(Path(self.client.transport_options["folder"]) / LISTENERS)
