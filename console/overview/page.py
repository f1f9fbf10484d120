"""The overview: a person's calls, their outcomes, their latency and the waits for approval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import nlargest
from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals.models import Approver
from connected_services.models.call import BLOCKED, NOT_YET_SENT, Call, Status
from console import limits
from console.overview import charts, counting, totals
from console.overview.charts import Chart, Series, Slot
from console.overview.periods import DEFAULT_PERIOD, PERIODS, Period
from console.overview.totals import Totals
from console.sign_in.person import person_of
from foundation.refusals import Refusal

KINDS: dict[Series, list[str]] = {
    Series("Reads", "reads"): [totals.READS],
    Series("Writes", "writes"): [totals.WRITES],
}
OUTCOMES: dict[Series, list[str]] = {
    Series("Failed", "failed"): [Status.ERROR, Status.INTERRUPTED],
    Series("Uncertain", "uncertain"): [Status.UNCERTAIN],
    Series("Blocked", "blocked"): [totals.BLOCKED],
    Series("Stopped", "stopped"): [Status.DENIED, Status.EXPIRED, Status.CANCELLED],
    Series("Open", "open"): [*NOT_YET_SENT, Status.RUNNING],
    Series("Done", "done"): [Status.SUCCESS],
}
PERCENTILES = {Series("Median", "median"): 0.5, Series("95th percentile", "tail"): 0.95}


@dataclass(frozen=True)
class Panel:
    title: str
    note: str
    when_empty: str
    chart: Chart
    # Each series, with its figure for the whole period.
    legend: list[tuple[Series, str]]


def view(request: HttpRequest) -> HttpResponse:
    period = PERIODS.get(request.GET.get("period", DEFAULT_PERIOD))
    if period is None:
        message, choices = "The overview has no such period.", ", ".join(PERIODS)
        raise Refusal("invalid_arguments", message, f"Choose one of: {choices}.")
    owners = Approver.objects.owners_seen_by(person_of(request).subject)
    context: dict[str, Any] = {
        "title": "Overview",
        "period": period,
        "periods": PERIODS.values(),
        "panels": _panels(owners, period),
        "blocked": _latest_blocked(owners, period),
        "zone": timezone.get_current_timezone_name(),
        "has_other_owners": len(owners) > 1,
        "behind_since": counting.behind_since(),
    }
    return render(request, "admin/overview.html", admin.site.each_context(request) | context)


def _latest_blocked(owners: list[str], period: Period) -> list[Call]:
    calls = Call.objects.filter(BLOCKED, created_at__gte=period.starts(timezone.now())[0])
    # One owner at a time, so that the index gives the order.
    found = [c for owner in owners for c in calls.filter(owner=owner)[: limits.SHOWN_BLOCKED_CALLS]]
    return nlargest(limits.SHOWN_BLOCKED_CALLS, found, key=attrgetter("created_at"))


def _panels(owners: list[str], period: Period) -> list[Panel]:
    bars, overall = totals.by_bar(owners, period, timezone.now()), Totals()
    for bar in bars.values():
        overall.update(bar)
    times = [
        (f"{timezone.localtime(start):%-d %b, %H:%M}", period.tick_at(start)) for start in bars
    ]

    def slots(values_of: Callable[[Totals], Sequence[float]]) -> list[Slot]:
        return [Slot(*time, values_of(bar)) for time, bar in zip(times, bars.values(), strict=True)]

    def counted(
        groups: dict[Series, list[str]], draw: Callable[[list[Series], list[Slot]], Chart]
    ) -> tuple[Chart, list[tuple[Series, str]]]:
        chart = draw(list(groups), slots(lambda bar: [bar.of(n) for n in groups.values()]))
        return chart, [(series, f"{overall.of(names):,}") for series, names in groups.items()]

    def timed(measure: str) -> tuple[Chart, list[tuple[Series, str]]]:
        shares = PERCENTILES.values()
        chart = charts.durations(
            list(PERCENTILES), slots(lambda b: b.percentiles(measure, *shares))
        )
        figures = map(charts.format_duration, overall.percentiles(measure, *shares))
        return chart, list(zip(PERCENTILES, figures, strict=False))

    no_calls = "No calls in this period."
    return [
        Panel(
            "Calls",
            f"{overall.calls:,} in all, by when they were made.",
            no_calls,
            *counted(KINDS, charts.counts),
        ),
        Panel(
            "Outcomes",
            "Where those calls stand now. Blocked means denied by a rule. Stopped means "
            "denied by a person or NyxID, expired or cancelled.",
            no_calls,
            *counted(OUTCOMES, charts.shares),
        ),
        Panel(
            "Latency",
            "From sending a call to NyxID until that attempt ended.",
            "No call was sent in this period.",
            *timed(totals.LATENCY),
        ),
        Panel(
            "Approval waits",
            "From asking a person until they approved or denied.",
            "No approval was answered in this period.",
            *timed(totals.APPROVAL_WAIT),
        ),
    ]
