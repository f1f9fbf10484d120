"""What a run writes and kills, in order. The seed decides all of it."""

import random
from dataclasses import dataclass
from enum import StrEnum
from itertools import cycle

from tests.support.stack import ROLES


class Kind(StrEnum):
    PLAIN = "Plain"
    APPROVED = "Approved"
    UPLOAD = "Upload"
    BUDGETED = "Budgeted"
    TRIGGERED = "Triggered"


# Of every ten batches.
MIX = [Kind.PLAIN] * 6 + [Kind.APPROVED, Kind.UPLOAD, Kind.BUDGETED, Kind.TRIGGERED]
BATCH = 20
# The fewest writes that have each kind both with and without read-back.
ROUND = 2 * len(MIX) * BATCH

LARGEST_AMOUNT = 9
# Three quarters of what an average batch asks for.
BUDGET = 75
DENIED_SHARE = 0.1
REDELIVERED_SHARE = 0.1
SMALL_FILE_BYTES = 8 * 1024
LARGE_FILE_BYTES = 512 * 1024
LARGE_FILE_SHARE = 0.02
LONGEST_KILL_DELAY = 0.3


@dataclass(frozen=True)
class Write:
    """Each kind reads only the fields that concern it."""

    title: str
    kind: Kind
    has_read_back: bool
    batch: int
    amount: int
    is_denied: bool
    is_redelivered: bool
    file_bytes: int

    @property
    def content(self) -> bytes:
        return random.Random(self.title).randbytes(self.file_bytes)


@dataclass(frozen=True)
class Kill:
    after_writes: int
    role: str
    delay: float


def plan_writes(rng: random.Random, count: int) -> list[Write]:
    """A budgeted batch stays together, so that its writes race for their agent's budget."""
    lanes = cycle([(kind, has_read_back) for has_read_back in (False, True) for kind in MIX])
    stretches: list[list[Write]] = []
    for batch, first in enumerate(range(0, count, BATCH)):
        kind, has_read_back = next(lanes)
        numbers = range(first, min(first + BATCH, count))
        writes = [_write(rng, number, kind, has_read_back, batch) for number in numbers]
        stretches += [writes] if kind is Kind.BUDGETED else [[each] for each in writes]
    rng.shuffle(stretches)
    return [write for stretch in stretches for write in stretch]


def _write(rng: random.Random, number: int, kind: Kind, has_read_back: bool, batch: int) -> Write:
    largest_file = LARGE_FILE_BYTES if rng.random() < LARGE_FILE_SHARE else SMALL_FILE_BYTES
    return Write(
        title=f"write-{number}",
        kind=kind,
        has_read_back=has_read_back,
        batch=batch,
        amount=rng.randint(1, LARGEST_AMOUNT),
        is_denied=rng.random() < DENIED_SHARE,
        is_redelivered=rng.random() < REDELIVERED_SHARE,
        file_bytes=rng.randint(1, largest_file),
    )


def plan_kills(rng: random.Random, count: int, writes: int) -> list[Kill]:
    """The roles get equal shares, in a random order."""
    roles = [ROLES[number % len(ROLES)] for number in range(count)]
    rng.shuffle(roles)
    moments = sorted(rng.sample(range(1, writes), count))
    return [
        Kill(moment, role, rng.uniform(0, LONGEST_KILL_DELAY))
        for moment, role in zip(moments, roles, strict=True)
    ]
