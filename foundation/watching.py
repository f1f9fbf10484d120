"""Waiting in a request for a row to change, at a cost that does not grow with the crowd."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from django.db.models import Model

from foundation.database import Outage, noticing_outage, release_connection

# Set when the process is about to stop. Whoever is waiting then answers with what it has.
draining = threading.Event()

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25


class Watch:
    """A row that has just changed is looked at often. Quiet ones share one query between them."""

    def __init__(self, model: type[Model], version_field: str) -> None:
        self._versions = model._default_manager.order_by().values_list("pk", version_field)
        self._quiet: dict[object, UUID] = {}
        self._seen: dict[UUID, int] = {}
        self._seen_at = 0.0
        self._looking = threading.Lock()

    def wait_for_change(self, pk: UUID, version: int, seconds: float, quiet_for: float = 0) -> bool:
        """False if the time ran out or the process is stopping. An outage is only no news."""
        started = time.monotonic()
        with self._place() as place:
            while (waited := time.monotonic() - started) < seconds:
                pause = min(max((quiet_for + waited) / 8, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                if pause == _LONGEST_PAUSE:
                    self._quiet[place] = pk
                release_connection()
                if draining.wait(min(pause, seconds - waited)):
                    break
                seen = self._look_together() if place in self._quiet else self._look([pk])
                if seen.get(pk, version) > version:
                    return True
        return False

    @contextmanager
    def _place(self) -> Iterator[object]:
        place = object()
        try:
            yield place
        finally:
            self._quiet.pop(place, None)

    def _look_together(self) -> dict[UUID, int]:
        is_stale = time.monotonic() - self._seen_at > _LONGEST_PAUSE / 2
        if is_stale and self._looking.acquire(blocking=False):
            try:
                self._seen = self._look(list(self._quiet.values()))
                self._seen_at = time.monotonic()
            finally:
                self._looking.release()
        return self._seen

    def _look(self, pks: list[UUID]) -> dict[Any, int]:
        with suppress(Outage), noticing_outage():
            # That a row has been deleted is news too.
            return dict.fromkeys(pks, sys.maxsize) | dict(self._versions.filter(pk__in=pks))
        return {}
