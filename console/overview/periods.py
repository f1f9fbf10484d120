"""The periods that the overview offers, each cut into bars that begin on round times in UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    key: str
    label: str
    step: timedelta
    step_label: str
    bars: int
    bars_per_tick: int
    tick_format: str

    def start_of(self, time: datetime) -> datetime:
        return time - (time - _EPOCH) % self.step

    def starts(self, now: datetime) -> list[datetime]:
        """Return each bar's start time, oldest first. The last bar contains `now`."""
        return [self.start_of(now) - self.step * back for back in reversed(range(self.bars))]

    def tick_at(self, start: datetime) -> str:
        has_tick = not (start - _EPOCH) % (self.step * self.bars_per_tick)
        return f"{start:{self.tick_format}}" if has_tick else ""


PERIODS = {
    period.key: period
    for period in (
        Period("hour", "Hour", timedelta(minutes=5), "5 minutes", 12, 3, "%H:%M"),
        Period("day", "24 hours", timedelta(hours=1), "an hour", 24, 6, "%H:%M"),
        Period("week", "7 days", timedelta(hours=6), "6 hours", 28, 4, "%a"),
        Period("month", "30 days", timedelta(days=1), "a day", 30, 7, "%-d %b"),
    )
}
DEFAULT_PERIOD = "day"
