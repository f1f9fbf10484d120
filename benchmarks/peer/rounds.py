"""Loading each contender in turn, round after round, so that a slow minute is shared by all."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmarks import processes
from benchmarks.peer import load
from benchmarks.peer.contenders import Contender
from benchmarks.peer.upstream import Upstream

CONNECTIONS = 32
WARM_UP_SECONDS = 3


class Series(list[float]):
    """One figure from each round."""

    @property
    def median(self) -> float:
        return median(self)

    def __format__(self, precision: str) -> str:
        return f"{self.median:{precision}} ({min(self):{precision}} to {max(self):{precision}})"

    def over(self, other: "Series") -> "Series":
        return Series(mine / theirs for mine, theirs in zip(self, other, strict=True))


@dataclass
class Result:
    name: str
    p50_ms: Series = field(default_factory=Series)
    per_second: Series = field(default_factory=Series)
    loaded_p99_ms: Series = field(default_factory=Series)
    cpu_ms: Series = field(default_factory=Series)
    megabytes: Series = field(default_factory=Series)
    upstream_requests: Series = field(default_factory=Series)


def measure(
    contenders: Sequence[Contender], upstream: Upstream, rounds: int, seconds: int
) -> list[Result]:
    for contender in contenders:
        load.apply(contender.read, CONNECTIONS, WARM_UP_SECONDS)
    turns = [(contender, Result(contender.name)) for contender in contenders]
    for number in range(1, rounds + 1):
        print(f"Round {number} of {rounds}", file=sys.stderr)
        for contender, result in turns if number % 2 else reversed(turns):
            _take_turn(contender, upstream, seconds, result)
    return [result for _, result in turns]


def _take_turn(contender: Contender, upstream: Upstream, seconds: int, result: Result) -> None:
    upstream.wait_until_quiet()
    served = upstream.requests_served()
    alone = load.apply(contender.read, 1, seconds)
    result.upstream_requests.append((upstream.requests_served() - served) / alone.answered)
    result.p50_ms.append(alone.p50_ms)

    web = processes.family(contender.pid)
    cpu = processes.cpu_seconds(web)
    loaded = load.apply(contender.read, CONNECTIONS, seconds)
    result.cpu_ms.append((processes.cpu_seconds(web) - cpu) / loaded.answered * 1000)
    result.per_second.append(loaded.per_second)
    result.loaded_p99_ms.append(loaded.p99_ms)
    result.megabytes.append(processes.resident_megabytes(web))
