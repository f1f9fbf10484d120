"""Batches the model's text and emits it to clients. Change a turn inside `journal.changing`."""

from collections.abc import Iterator

from connected_services.llm.chunks import Delta
from conversations import content, journal, limits
from conversations.models import Turn

Batch = list[Delta]


class Batcher:
    """Groups text into few commits: the first at once, and the rest when old or large enough."""

    def __init__(self) -> None:
        self._buffer: Batch = []
        self._buffer_bytes = 0
        self._has_sent = False
        # When the buffer must be flushed, on the caller's clock.
        self.deadline: float | None = None

    def add(self, delta: Delta, now: float) -> Iterator[Batch]:
        rest = delta.text.encode()
        while rest:
            # Dropping the bytes of a split character leaves it whole for the next batch.
            fits = rest[: limits.PROGRESS_BYTES - self._buffer_bytes].decode(errors="ignore")
            self._append(Delta(delta.kind, fits), now)
            rest = rest[len(fits.encode()) :]
            if rest or self._buffer_bytes == limits.PROGRESS_BYTES:
                yield self.flush()
        yield from self.due(now)

    def due(self, now: float) -> Iterator[Batch]:
        if self.deadline is not None and (now >= self.deadline or not self._has_sent):
            yield self.flush()

    def flush(self) -> Batch:
        batch, self._buffer, self._buffer_bytes, self.deadline = self._buffer, [], 0, None
        self._has_sent = self._has_sent or bool(batch)
        return batch

    def _append(self, delta: Delta, now: float) -> None:
        if not delta.text:
            return
        self._buffer_bytes += len(delta.text.encode())
        if self.deadline is None:
            self.deadline = now + limits.PROGRESS_INTERVAL.total_seconds()
        if self._buffer and self._buffer[-1].kind == delta.kind:
            delta = Delta(delta.kind, self._buffer.pop().text + delta.text)
        self._buffer.append(delta)


def add(turn: Turn, batch: Batch) -> None:
    for kind, text in batch:
        if not turn.open_message:
            turn.open_message = f"{turn.pk}-{turn.sequence}"
            start = {"messageId": turn.open_message, "role": "assistant"}
            journal.emit(turn, "TEXT_MESSAGE_START", textMessageStart=start)
        delta = {"messageId": turn.open_message, "delta": text}
        if kind == "text":
            journal.emit(turn, "TEXT_MESSAGE_CONTENT", textMessageContent=delta)
        else:
            journal.emit_custom(turn, "aevatar.llm.reasoning", delta)


def unfinished(turn: Turn) -> str:
    """Return the text that clients have been sent of the message that the model is writing."""
    if not turn.open_message:
        return ""
    numbers = range(int(turn.open_message.rpartition("-")[2]) + 1, turn.sequence + 1)
    events = content.get_all(content.event(turn, number) for number in numbers).values()
    in_order = sorted(events, key=lambda event: event["sequence"])
    return "".join(e["textMessageContent"]["delta"] for e in in_order if "textMessageContent" in e)


def end_round(turn: Turn, text: str) -> None:
    """End the round, and add its text to the transcript."""
    turn.rounds += 1
    content.put(content.answer(turn, turn.rounds), text)
    _close(turn, is_discarded=False)


def discard_unfinished(turn: Turn) -> None:
    """Tell clients to drop what a broken connection or a lost worker left half written."""
    _close(turn, is_discarded=True)


def _close(turn: Turn, *, is_discarded: bool) -> None:
    if turn.open_message:
        end = {"messageId": turn.open_message, "discarded": is_discarded}
        journal.emit(turn, "TEXT_MESSAGE_END", textMessageEnd=end)
        turn.open_message = ""
