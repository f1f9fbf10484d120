"""Computes when a schedule fires. It does no I/O."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from foundation.refusals import Refusal
from workflows import limits
from workflows.language.problems import quoted
from workflows.models import Schedule

_EXAMPLE = "Write five fields, such as `30 9 * * MON-FRI`: minute, hour, day, month and weekday."


@dataclass(frozen=True)
class Timing:
    cron: str
    one_shot_at: datetime | None
    time_zone: str

    @classmethod
    def of(cls, schedule: Schedule) -> "Timing":
        return cls(schedule.cron, schedule.one_shot_at, schedule.time_zone)

    def after(self, moment: datetime) -> Iterator[datetime]:
        """Yield the firing times after a moment, in UTC and strictly increasing."""
        if self.one_shot_at:
            times: Iterator[datetime] = iter([self.one_shot_at])
        else:
            times = CronSim(self.cron, moment.astimezone(ZoneInfo(self.time_zone)))
        for local in times:
            # Begun inside a repeated hour, the cron offers the first pass of it again.
            if (time := local.astimezone(UTC)) > moment:
                yield (moment := time)

    def next_few(self, moment: datetime, count: int = 5) -> list[datetime]:
        return list(islice(self.after(moment), count))

    @property
    def words(self) -> str:
        return CronSim(self.cron, datetime.now(UTC)).explain() if self.cron else "Once"


def recurring(cron: str, time_zone: str, now: datetime) -> Timing:
    timing = Timing(" ".join(cron.split()), None, zone_named(time_zone))
    if len(cron.split()) != 5:
        raise _invalid(f"The cron expression has {len(cron.split())} fields.", _EXAMPLE)
    try:
        will_fire = timing.next_few(now, 1)
    except CronSimError as error:
        raise _invalid(f"The cron expression cannot be read: {error}.", _EXAMPLE) from error
    if not will_fire:
        raise _invalid("The cron expression names a day that never comes.", _EXAMPLE)
    return timing


def once(at: datetime, time_zone: str, now: datetime) -> Timing:
    if not now < at <= now + limits.ONE_SHOT_HORIZON:
        message = f"A one-shot must lie within the next {limits.ONE_SHOT_HORIZON.days} days."
        raise _invalid(message, "Choose another time.")
    return Timing("", at.astimezone(UTC), zone_named(time_zone))


def zone_named(name: str) -> str:
    if found := zones().get(name.strip().lower() or "utc"):
        return found
    message = f"There is no time zone {quoted(name)}."
    raise _invalid(message, "Use an IANA name, such as Europe/Paris.")


@cache
def zones() -> dict[str, str]:
    """Return the time zones by lower-case name, without `localtime`, which differs by host."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def _invalid(message: str, next_action: str) -> Refusal:
    return Refusal("SCHEDULE_INVALID", message, next_action)
