"""Laying out charts for admin/overview/chart.html.

Every place is a percentage of the plot, so a chart fits any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

# Seconds that make round gridlines, two to a chart.
_ROUND_DURATIONS = (
    *(scale * step for scale in (0.001, 0.01, 0.1, 1) for step in (1, 2, 5)),
    *(unit * step for unit in (1, 60) for step in (10, 15, 30, 60, 120, 300)),
    *(3600 * hours for hours in (12, 24)),
)
_GRIDLINES = 2
_BAR_SHARE = 0.72


@dataclass(frozen=True)
class Series:
    label: str
    # Names its pattern or its marker, so that colour is never the only difference.
    look: str


@dataclass(frozen=True)
class Slot:
    """One interval on the time axis, with its values."""

    label: str
    tick: str
    # One for each series, or none where there is nothing to draw.
    values: Sequence[float]


@dataclass(frozen=True)
class Mark:
    look: str
    y: float
    height: float = 0


@dataclass(frozen=True)
class Column:
    slot: Slot
    figures: list[tuple[str, str]]
    middle: float
    width: float
    marks: list[Mark] = field(default_factory=list)

    @property
    def left(self) -> float:
        return round(self.middle - self.width / 2, 2)


@dataclass(frozen=True)
class Chart:
    is_stacked: bool
    series: Sequence[Series]
    gridlines: list[tuple[float, str]]
    columns: list[Column]

    @property
    def drawn(self) -> list[Column]:
        return [column for column in self.columns if column.marks]


def counts(series: Sequence[Series], slots: Sequence[Slot]) -> Chart:
    step = _round_count(max(sum(slot.values) for slot in slots) / _GRIDLINES)
    columns = _columns(
        series, slots, _format_count, lambda values: _stack(values, step * _GRIDLINES)
    )
    return Chart(True, series, _gridlines(step, _format_short_count), columns)


def shares(series: Sequence[Series], slots: Sequence[Slot]) -> Chart:
    columns = _columns(series, slots, _format_count, lambda values: _stack(values, sum(values)))
    return Chart(True, series, _gridlines(1 / _GRIDLINES, "{:.0%}".format), columns)


def durations(series: Sequence[Series], slots: Sequence[Slot]) -> Chart:
    least = max((value for slot in slots for value in slot.values), default=0) / _GRIDLINES
    in_days = math.ceil(least / 86400) * 86400
    step = next((each for each in _ROUND_DURATIONS if each >= least), in_days)

    def place(values: Sequence[float]) -> list[tuple[float, float] | None]:
        return [(100 - 100 * value / (step * _GRIDLINES), 0) for value in values]

    return Chart(
        False,
        series,
        _gridlines(step, format_duration),
        _columns(series, slots, format_duration, place),
    )


def format_duration(seconds: float) -> str:
    """Format a duration to two significant figures, which is a tally's precision."""
    units = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))
    size, unit = next((each for each in units if seconds >= each[0]), (0.001, "ms"))
    return f"{float(f'{seconds / size:.2g}'):g} {unit}"


def _columns(
    series: Sequence[Series],
    slots: Sequence[Slot],
    in_words: Callable[[float], str],
    place: Callable[[Sequence[float]], list[tuple[float, float] | None]],
) -> list[Column]:
    room, columns = 100 / len(slots), []
    for index, slot in enumerate(slots):
        figures = [(s.label, in_words(v)) for s, v in zip(series, slot.values, strict=False)]
        marks = [
            Mark(each.look, round(spot[0], 2), round(spot[1], 2))
            for each, spot in zip(series, place(slot.values), strict=False)
            if spot
        ]
        middle, width = round(room * (index + 0.5), 2), round(room * _BAR_SHARE, 2)
        columns.append(Column(slot, figures, middle, width, marks))
    return columns


def _stack(values: Sequence[float], top: float) -> list[tuple[float, float] | None]:
    y, spots = 100.0, list[tuple[float, float] | None]()
    for value in values:
        height = value and 100 * value / top
        y -= height
        spots.append((y, height) if value else None)
    return spots


def _gridlines(step: float, in_words: Callable[[float], str]) -> list[tuple[float, str]]:
    return [
        (100 - 100 * line / _GRIDLINES, in_words(step * line) if line else "0")
        for line in range(_GRIDLINES + 1)
    ]


def _round_count(least: float) -> float:
    scale = 10 ** math.floor(math.log10(max(least, 1)))
    return next(float(scale * step) for step in (1, 2, 3, 4, 5, 10) if scale * step >= least)


def _format_count(value: float) -> str:
    return f"{value:,.0f}"


def _format_short_count(value: float) -> str:
    size, suffix = next((each for each in ((1e6, "M"), (1e3, "k")) if value >= each[0]), (1, ""))
    return f"{value / size:g}{suffix}"
