"""Gathering the model's text into few commits, without keeping anyone waiting for it."""

from collections.abc import Iterator

from connected_services.llm.chunks import Delta
from conversations import limits

Batch = list[Delta]


class Batcher:
    """The first text goes at once. Later text waits until it is old or large enough."""

    def __init__(self) -> None:
        self._held: Batch = []
        self._held_bytes = 0
        self._has_sent = False
        # On the caller's clock: when what is held must go.
        self.deadline: float | None = None

    def add(self, delta: Delta, now: float) -> Iterator[Batch]:
        rest = delta.text.encode()
        while rest:
            # Dropping the bytes of a split character leaves it whole for the next batch.
            fits = rest[: limits.PROGRESS_BYTES - self._held_bytes].decode(errors="ignore")
            self._hold(Delta(delta.kind, fits), now)
            rest = rest[len(fits.encode()) :]
            if rest or self._held_bytes == limits.PROGRESS_BYTES:
                yield self.flush()
        yield from self.due(now)

    def due(self, now: float) -> Iterator[Batch]:
        if self.deadline is not None and (now >= self.deadline or not self._has_sent):
            yield self.flush()

    def flush(self) -> Batch:
        batch, self._held, self._held_bytes, self.deadline = self._held, [], 0, None
        self._has_sent = self._has_sent or bool(batch)
        return batch

    def _hold(self, delta: Delta, now: float) -> None:
        if not delta.text:
            return
        self._held_bytes += len(delta.text.encode())
        if self.deadline is None:
            self.deadline = now + limits.PROGRESS_INTERVAL.total_seconds()
        if self._held and self._held[-1].kind == delta.kind:
            delta = Delta(delta.kind, self._held.pop().text + delta.text)
        self._held.append(delta)
