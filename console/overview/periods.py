"""The overview's periods, cut into bars on the person's clock, and the tallies that fill them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.utils import timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Grain:
    """The length of time that one tally covers, from a round time in UTC."""

    key: str
    step: timedelta
    kept_for: timedelta

    def start_of(self, time: datetime) -> datetime:
        return time - (time - _EPOCH) % self.step


# Finest first. Every time zone differs from UTC by a whole number of quarters of an hour.
GRAINS = (
    Grain("5min", timedelta(minutes=5), 2 * _HOUR),
    Grain("15min", timedelta(minutes=15), timedelta(days=31)),
    Grain("60min", _HOUR, timedelta(days=31)),
)


@dataclass(frozen=True)
class Period:
    key: str
    label: str
    step: timedelta
    step_label: str
    bars: int
    bars_per_tick: int
    tick_format: str

    def starts(self, now: datetime) -> list[datetime]:
        """Return each bar's start time, oldest first. The last bar contains `now`."""
        local = timezone.localtime(now)
        into_bar = _on_the_clock(local) % self.step
        # Short bars keep their length when the clocks change. Long ones keep to the clock, as
        # arithmetic in a local zone does.
        last = (local if self.step > _HOUR else now.astimezone(UTC)) - into_bar
        return [(last - self.step * back).astimezone(UTC) for back in reversed(range(self.bars))]

    def tick_at(self, start: datetime) -> str:
        local = timezone.localtime(start)
        has_tick = not _on_the_clock(local) % (self.step * self.bars_per_tick)
        return f"{local:{self.tick_format}}" if has_tick else ""


def grain_for(starts: list[datetime]) -> Grain:
    """Return the coarsest grain whose tallies each lie inside one bar."""
    return next(g for g in reversed(GRAINS) if all(g.start_of(start) == start for start in starts))


def _on_the_clock(local: datetime) -> timedelta:
    return local.replace(tzinfo=UTC) - _EPOCH


PERIODS = {
    period.key: period
    for period in (
        Period("hour", "Hour", timedelta(minutes=5), "5 minutes", 12, 3, "%H:%M"),
        Period("day", "24 hours", _HOUR, "an hour", 24, 6, "%H:%M"),
        Period("week", "7 days", timedelta(hours=6), "6 hours", 28, 4, "%a"),
        Period("month", "30 days", timedelta(days=1), "a day", 30, 7, "%-d %b"),
    )
}
DEFAULT_PERIOD = "day"
