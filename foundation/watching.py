"""Lets many requests wait for rows to change, without one query for each request."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Model

from foundation import wakeups
from foundation.database import Outage, detect_outage, release_connection

# Set when the process is about to stop. Waiting requests then return what they have.
draining = threading.Event()

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25
_ID_BYTES = 16


def announce_change(pk: UUID) -> None:
    """Once the transaction commits, spare this host's waiting requests the rest of their pause."""
    transaction.on_commit(partial(wakeups.wake, settings.WAKEUPS_DIR, pk.bytes))


class _Announcements:
    """Hands announced changes to this process's waiting threads."""

    def __init__(self) -> None:
        self._waiters: dict[threading.Event, UUID] = {}
        self._first_use = threading.Lock()

    @contextmanager
    def of(self, pk: UUID) -> Iterator[threading.Event]:
        announced = threading.Event()
        self._waiters[announced] = pk
        try:
            if self._first_use.acquire(blocking=False):
                listener = wakeups.Listener(settings.WAKEUPS_DIR)
                threading.Thread(target=self._listen, args=[listener], daemon=True).start()
            yield announced
        finally:
            del self._waiters[announced]

    def _listen(self, listener: wakeups.Listener) -> None:
        while ids := listener.wait():
            changed = {ids[at : at + _ID_BYTES] for at in range(0, len(ids), _ID_BYTES)}
            for announced, pk in self._waiters.copy().items():
                if pk.bytes in changed:
                    announced.set()


_announcements = _Announcements()


class Watch:
    """Polls a recently changed row often, and all quiet rows together in one query."""

    def __init__(self, model: type[Model], version_field: str) -> None:
        self._versions = model._default_manager.order_by().values_list("pk", version_field)
        self._quiet: dict[threading.Event, UUID] = {}
        self._seen: dict[UUID, int] = {}
        self._seen_at = 0.0
        self._polling = threading.Lock()

    def wait_for_change(self, pk: UUID, version: int, seconds: float, quiet_for: float = 0) -> bool:
        """Return False on timeout or shutdown. A database outage counts as no change.

        A change that was announced late may be one that `version` already includes.
        """
        started = time.monotonic()
        with self._waiter(pk) as waiter:
            while (waited := time.monotonic() - started) < seconds:
                pause = min(max((quiet_for + waited) / 8, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                if pause == _LONGEST_PAUSE:
                    self._quiet[waiter] = pk
                release_connection()
                if waiter.wait(min(pause, seconds - waited)):
                    return True
                if draining.is_set():
                    break
                seen = self._poll_quiet() if waiter in self._quiet else self._poll([pk])
                if seen.get(pk, version) > version:
                    return True
        return False

    @contextmanager
    def _waiter(self, pk: UUID) -> Iterator[threading.Event]:
        with _announcements.of(pk) as waiter:
            try:
                yield waiter
            finally:
                self._quiet.pop(waiter, None)

    def _poll_quiet(self) -> dict[UUID, int]:
        is_stale = time.monotonic() - self._seen_at > _LONGEST_PAUSE / 2
        if is_stale and self._polling.acquire(blocking=False):
            try:
                self._seen = self._poll(list(self._quiet.values()))
                self._seen_at = time.monotonic()
            finally:
                self._polling.release()
        return self._seen

    def _poll(self, pks: list[UUID]) -> dict[Any, int]:
        with suppress(Outage), detect_outage():
            # A deleted row counts as changed.
            return dict.fromkeys(pks, sys.maxsize) | dict(self._versions.filter(pk__in=pks))
        return {}
