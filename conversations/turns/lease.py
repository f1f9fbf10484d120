"""One worker's hold on a turn. It lapses unless renewed, and then another worker takes over."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

from django.db.models import F, QuerySet
from django.utils import timezone

from conversations import journal, limits
from conversations.models import Turn
from conversations.turns.background import Background

Result = TypeVar("Result")
# Seconds between looks at the turn's row while its worker waits for something slow.
PULSE = 0.25


class Lost(Exception):
    """Another worker has the turn, or it has ended or been deleted."""


class Fenced(Exception):
    """The turn has been stopped or steered."""


class Lease:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._pulsed_at = self._renewed_at = time.monotonic()

    @classmethod
    def take(cls, turn: Turn) -> Self | None:
        now = timezone.now()
        if turn.leased_until and turn.leased_until > now:
            return None
        as_read = Turn.objects.filter(
            pk=turn.pk, ended_at=None, lease=turn.lease, leased_until=turn.leased_until
        )
        until, lost = now + limits.TURN_LEASE, int(turn.leased_until is not None)
        turn.lease += 1
        is_taken = as_read.update(
            lease=turn.lease,
            leased_until=until,
            due_at=until,
            lost_workers=F("lost_workers") + lost,
        )
        return cls(turn) if is_taken else None

    def refresh(self) -> Turn:
        if (turn := self._held().select_related("conversation").first()) is None:
            raise Lost
        self.turn = turn
        return turn

    @contextmanager
    def changing(self, *, is_news: bool = True, even_if_fenced: bool = False) -> Iterator[Turn]:
        with (
            journal.locked(self.turn.conversation_id, is_news=is_news) as conversation,
            journal.changing(conversation, self.turn.pk) as turn,
        ):
            if turn.lease != self.turn.lease or not turn.is_open:
                raise Lost
            if turn.is_fenced and not even_if_fenced:
                raise Fenced
            turn.leased_until = turn.due_at = timezone.now() + limits.TURN_LEASE
            yield turn
        self.turn, self._renewed_at = turn, time.monotonic()

    def pulse(self) -> None:
        """Keep the lease, or raise if the work in hand is no longer wanted."""
        now = time.monotonic()
        if now - self._pulsed_at < PULSE:
            return
        self._pulsed_at = now
        if self.refresh().is_fenced:
            raise Fenced
        if now - self._renewed_at > limits.TURN_LEASE.total_seconds() / 4:
            until, self._renewed_at = timezone.now() + limits.TURN_LEASE, now
            self._held().update(leased_until=until, due_at=until)

    def wait_for(self, work: Callable[[], Result]) -> Result:
        """If this raises `Fenced` or `Lost`, the work goes on unheeded."""

        def once() -> Generator[Result, None, None]:
            yield work()

        background = Background(once())
        try:
            while True:
                for result in background.take(PULSE):
                    return result
                self.pulse()
        finally:
            background.abandon()

    def _held(self) -> QuerySet[Turn]:
        return Turn.objects.filter(pk=self.turn.pk, lease=self.turn.lease, ended_at=None)
