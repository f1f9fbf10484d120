"""Exact arithmetic on ISO 8601 dates and times. A time needs its offset, and a day is 24 hours."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from workflows.language import decimals
from workflows.language.parameters import integer
from workflows.language.problems import StepError, quoted

EPOCH = "1970-01-01T00:00:00Z"

_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(\.\d{1,12})?(Z|[+-]\d\d:?[0-5]\d))?", re.ASCII
)
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}


@dataclass(frozen=True)
class Time:
    whole: datetime
    # As it was written, since it may have more digits than a datetime holds.
    fraction: str
    is_date: bool

    @property
    def unix_seconds(self) -> Decimal:
        return decimals.EXACT.add(int(self.whole.timestamp()), Decimal(f"0{self.fraction}"))


def written(moment: datetime, fraction: str = "") -> str:
    """Write a time in UTC. Its own fraction of a second is dropped."""
    whole = moment.astimezone(UTC).replace(tzinfo=None, microsecond=0)
    return f"{whole.isoformat()}{fraction}Z"


def read(text: str) -> Time:
    if found := _TIME.fullmatch(text.strip()):
        day, clock, fraction, offset = found.groups("")
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(f"{day}T{clock or '00:00:00'}{offset or 'Z'}")
            return Time(moment.astimezone(UTC), fraction, is_date=not clock)
    raise StepError(
        f"{quoted(text)} is not a date such as 2026-01-31, "
        "or a time with its offset such as 2026-01-31T09:00:00Z"
    )


def seconds_in(unit: str) -> int:
    if (seconds := _SECONDS.get(unit.strip().lower().removesuffix("s"))) is None:
        units = ", ".join(f"{name}s" for name in _SECONDS)
        raise StepError(f"the unit must be one of {units}, not {quoted(unit)}")
    return seconds


def whole_amount(text: str) -> int:
    if (amount := integer(text)) is None:
        raise StepError(f"date_add() needs a whole number, and was given {quoted(text)}")
    return amount


def add(text: str, amount: str, unit: str) -> str:
    time, seconds = read(text), seconds_in(unit)
    try:
        moved = time.whole + timedelta(seconds=whole_amount(amount) * seconds)
    except OverflowError as error:
        raise StepError("date_add() gives a time outside the years 1 to 9999") from error
    stays_a_date = time.is_date and seconds >= _SECONDS["day"]
    return moved.date().isoformat() if stays_a_date else written(moved, time.fraction)


def difference(later: str, earlier: str, unit: str) -> str:
    seconds = decimals.EXACT.subtract(read(later).unix_seconds, read(earlier).unix_seconds)
    units = decimals.fit(decimals.divide(seconds, Decimal(seconds_in(unit))))
    return decimals.format_number(decimals.EXACT.normalize(units))


def day_of(text: str) -> str:
    return read(text).whole.date().isoformat()
