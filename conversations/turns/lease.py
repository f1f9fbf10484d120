"""A worker's lease on a turn. It expires unless renewed, and then another worker takes over."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

from django.db.models import F, Q
from django.utils import timezone

from conversations import journal, limits
from conversations.models import Turn
from conversations.turns.background import Background
from foundation.leases import Lease

Result = TypeVar("Result")
# Seconds between heartbeats while the worker waits for something slow.
HEARTBEAT_SECONDS = 0.25


class Lost(Exception):
    """Another worker has the turn, or it has ended or been deleted."""


class Fenced(Exception):
    """The turn has been stopped or steered."""


class TurnLease:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._row = Turn.objects.filter(pk=turn.pk, ended_at=None)
        self._lease = Lease(self._row, limits.TURN_LEASE, token="lease")
        self._heartbeat_at = self._renewed_at = time.monotonic()

    @classmethod
    def acquire(cls, turn: Turn) -> Self | None:
        if turn.leased_until and turn.leased_until > timezone.now():
            return None
        lease, as_read = cls(turn), Q(lease=turn.lease, leased_until=turn.leased_until)
        turn.lease += 1
        lost = F("lost_workers") + int(turn.leased_until is not None)
        return lease if lease._lease.acquire(as_read, lease=turn.lease, lost_workers=lost) else None

    def refresh(self) -> Turn:
        turn = self._row.filter(self._lease.held).select_related("conversation").first()
        if turn is None:
            raise Lost
        self.turn = turn
        return turn

    @contextmanager
    def changing(
        self, *, bump_version: bool = True, even_if_fenced: bool = False
    ) -> Iterator[Turn]:
        with (
            journal.locked(self.turn.conversation_id, bump_version=bump_version) as conversation,
            journal.changing(conversation, self.turn.pk) as turn,
        ):
            if turn.lease != self.turn.lease or not turn.is_open:
                raise Lost
            if turn.is_fenced and not even_if_fenced:
                raise Fenced
            turn.leased_until = turn.due_at = timezone.now() + limits.TURN_LEASE
            yield turn
        self.turn, self._renewed_at = turn, time.monotonic()

    def heartbeat(self) -> None:
        """Renew the lease if that is due. Raise `Lost` or `Fenced` if the work must stop."""
        now = time.monotonic()
        if now - self._heartbeat_at < HEARTBEAT_SECONDS:
            return
        self._heartbeat_at = now
        if self.refresh().is_fenced:
            raise Fenced
        if now - self._renewed_at > limits.TURN_LEASE.total_seconds() / 4:
            self._renewed_at = now
            self._lease.renew()

    def wait_for(self, work: Callable[[], Result]) -> Result:
        """Run slow work in a thread, with heartbeats. If one raises, the work is abandoned."""

        def once() -> Generator[Result, None, None]:
            yield work()

        background = Background(once())
        try:
            while True:
                for result in background.take(HEARTBEAT_SECONDS):
                    return result
                self.heartbeat()
        finally:
            background.abandon()
