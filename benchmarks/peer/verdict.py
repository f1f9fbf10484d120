"""The two ratios by which the run passes or fails."""

from dataclasses import dataclass

from benchmarks.peer.rounds import Result

LEAST_THROUGHPUT = 3.0
MOST_LATENCY = 0.40


@dataclass(frozen=True)
class Verdict:
    ours: Result
    peer: Result

    @property
    def throughput(self) -> float:
        return self.ours.per_second.median / self.peer.per_second.median

    @property
    def latency(self) -> float:
        return self.ours.p50_ms.median / self.peer.p50_ms.median

    @property
    def is_met(self) -> bool:
        return self.throughput >= LEAST_THROUGHPUT and self.latency <= MOST_LATENCY

    def __str__(self) -> str:
        return (
            f"{self.ours.name} / {self.peer.name}: "
            f"requests a second {self.throughput:.2f} (at least {LEAST_THROUGHPUT:g}), "
            f"p50 {self.latency:.2f} (at most {MOST_LATENCY:.2f}): "
            + ("met" if self.is_met else "missed")
        )
