"""The targets that the gateway must meet on each database."""

from benchmarks import harness
from benchmarks.peer.rounds import Result
from benchmarks.peer.writes import Timings
from benchmarks.targets import Target, at_least, at_most

LEAST_THROUGHPUT = {"sqlite": 4.0, "postgresql": 3.0}
MOST_LATENCY = 0.40
MOST_WRITE_OVER_READ = 2.5


def targets(backend: str, ours: Result, peer: Result, timings: Timings) -> list[Target]:
    database = harness.database_name(backend)
    return [
        at_least(
            f"{database}: requests a second, over ContextForge's",
            ours.per_second.median / peer.per_second.median,
            LEAST_THROUGHPUT[backend],
        ),
        at_most(
            f"{database}: p50, over ContextForge's",
            ours.p50_ms.median / peer.p50_ms.median,
            MOST_LATENCY,
        ),
        at_most(
            f"{database}: a whole write request, over a read",
            timings.write_ms.over(timings.read_ms).median,
            MOST_WRITE_OVER_READ,
        ),
    ]
