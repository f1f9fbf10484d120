"""Streams a turn's events. They are all stored, so a client can reconnect for the rest."""

from collections.abc import Generator, Iterator
from uuid import UUID

from conversations import content
from conversations.access import ConversationNotFound
from conversations.models import Turn
from foundation import streams
from foundation.watching import Watch

_turns = Watch(Turn, "sequence")
_TERMINAL = ("RUN_FINISHED", "RUN_ERROR")
_EVENTS_PER_READ = 100


def frames(turn: Turn, after: int | None = None) -> Iterator[bytes]:
    """Yield the events after the sequence `after`, by default those since the turn last started."""
    reader = _Reader(turn.pk, turn.opened_after if after is None else after)
    if not (yield from streams.follow(_turns, turn.pk, reader.poll)):
        detached = {"turnId": str(turn.pk), "after": reader.seen}
        custom = {"name": "aevatar.run.detached", "payload": detached}
        yield streams.frame({"type": "CUSTOM", "custom": custom})


class _Reader:
    def __init__(self, turn_id: UUID, seen: int) -> None:
        self._turn_id, self.seen = turn_id, seen

    def poll(self) -> Generator[bytes, None, int | None]:
        turn = Turn.objects.filter(pk=self._turn_id).first()
        while turn and self.seen < turn.sequence:
            numbers = range(self.seen + 1, turn.sequence + 1)[:_EVENTS_PER_READ]
            events = content.get_all(content.event(turn, number) for number in numbers)
            if len(events) < len(numbers):
                turn = None
                break
            for event in sorted(events.values(), key=lambda event: event["sequence"]):
                self.seen = event["sequence"]
                yield f"id: {turn.pk}:{self.seen}\n".encode() + streams.frame(event)
                if event["type"] in _TERMINAL:
                    return None
        if turn is None:
            gone = {"code": ConversationNotFound().code, "message": "The turn has been deleted."}
            yield streams.frame({"type": "RUN_ERROR", "runError": gone})
        return turn.sequence if turn and turn.is_open else None
