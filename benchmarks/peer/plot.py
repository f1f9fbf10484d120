"""Medians as bars, with the range of the rounds as whiskers."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.peer.rounds import CONNECTIONS, Result

_PANELS = {
    "per_second": (f"Requests a second, {CONNECTIONS} connections\n(more is better)", ".0f"),
    "p50_ms": ("p50 in ms, one connection\n(less is better)", ".1f"),
    "megabytes": ("Web processes' memory in MB\n(less is better)", ".0f"),
}


def draw(results: Sequence[Result], path: Path) -> None:
    figure = Figure(figsize=(11, 3), layout="constrained")
    names = [result.name.replace(" (", "\n(") for result in results]
    colours = ["#2f6fb3" if name.startswith("Aevatar") else "#a8b0b8" for name in names]
    panels = figure.subplots(ncols=len(_PANELS), sharey=True)
    for panel, (figure_name, (title, precision)) in zip(panels, _PANELS.items(), strict=True):
        series = [getattr(result, figure_name) for result in results]
        below = [each.median - min(each) for each in series]
        above = [max(each) - each.median for each in series]
        medians = [each.median for each in series]
        bars = panel.barh(names, medians, xerr=[below, above], color=colours, capsize=3)
        panel.bar_label(bars, [format(value, precision) for value in medians], padding=4)
        panel.set_title(title, fontsize=10)
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=110)
