"""The counters in a tally. Durations are counted in ranges, so that tallies can be summed."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from itertools import accumulate

from connected_services.models import Tally
from console.overview.periods import Period, grain_for

READS = "reads"
WRITES = "writes"
# In place of a status, for a call that a rule denied.
BLOCKED = "blocked"
LATENCY = "latency"
APPROVAL_WAIT = "wait"

# Each range ends this much above its start, so its middle is within 5% of all that it holds.
# Stored counts depend on both numbers.
_GROWTH = 1.1
_SHORTEST = timedelta(milliseconds=1)


def duration_name(measure: str, duration: timedelta) -> str:
    return f"{measure}:{int(math.log(max(duration / _SHORTEST, 1), _GROWTH))}"


class Totals(Counter[str]):
    """Calls by status and by kind, and durations by range."""

    def of(self, names: Iterable[str]) -> int:
        return sum(self[name] for name in names)

    @property
    def calls(self) -> int:
        return self.of([READS, WRITES])

    def percentiles(self, measure: str, *shares: float) -> list[float]:
        """Return nearest-rank percentiles in seconds, or an empty list if there is no data."""
        prefix = f"{measure}:"
        ranges = sorted(
            (int(name.removeprefix(prefix)), count)
            for name, count in self.items()
            if name.startswith(prefix)
        )
        if not ranges:
            return []
        ranks = list(accumulate(count for _, count in ranges))
        found = (ranges[bisect_left(ranks, share * ranks[-1])][0] for share in shares)
        return [_SHORTEST.total_seconds() * _GROWTH ** (index + 0.5) for index in found]


def by_bar(owners: Collection[str], period: Period, now: datetime) -> dict[datetime, Totals]:
    starts = period.starts(now)
    bars = {start: Totals() for start in starts}
    tallies = Tally.objects.filter(
        owner__in=owners, period=grain_for(starts).key, start__range=(starts[0], now)
    )
    for start, counts in tallies.values_list("start", "counts"):
        bars[starts[bisect_right(starts, start) - 1]].update(counts)
    return bars
