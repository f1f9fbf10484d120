from collections import Counter
from datetime import UTC, datetime, timedelta
from importlib import import_module
from unittest import mock

import pytest
from django.apps import apps
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from connected_services import limits as call_limits
from connected_services.models import AuditEvent, Tally, TallyMark
from console import limits
from console.overview import charts, counting, totals
from console.overview.periods import GRAINS, PERIODS
from console.overview.totals import APPROVAL_WAIT, LATENCY, Totals
from tests.support.overview import count_everything
from tests.support.timing import age


def counted(owner, period="month"):
    overall = Totals()
    for bar in totals.by_bar([owner.id], PERIODS[period], timezone.now()).values():
        overall.update(bar)
    return overall


def calls(owner, period="month"):
    return {name: count for name, count in counted(owner, period).items() if ":" not in name}


def measured(owner, measure):
    return sum(count for name, count in counted(owner).items() if name.startswith(measure))


def test_a_call_counts_once_under_its_latest_status(owner, agent, person, tracker):
    person.add_rule("ask", methods=["POST"])
    tracker.fault("POST", drop="after")
    receipt = agent.write(tracker, wait=0).json()
    count_everything()
    assert calls(owner) == {"writes": 1, "approval_required": 1}

    person.decide(receipt)
    agent.until(receipt, "uncertain")
    count_everything()
    assert calls(owner) == {"writes": 1, "uncertain": 1}

    person.act(receipt, "resolve", effect="applied").raise_for_status()
    count_everything()
    assert calls(owner) == {"writes": 1, "success": 1}
    assert (measured(owner, LATENCY), measured(owner, APPROVAL_WAIT)) == (1, 1)


def test_latency_is_the_providers_time_and_a_wait_is_the_persons(owner, agent, person, tracker):
    person.add_rule("ask", methods=["POST"])
    with mock.patch("django.utils.timezone.now", return_value=timezone.now() - timedelta(hours=2)):
        receipt = agent.write(tracker, wait=0).json()
    tracker.fault(times=2, delay_before=0.2)
    person.decide(receipt)
    agent.until(receipt, "success")
    agent.read(tracker)
    count_everything()

    [wait] = counted(owner).percentiles(APPROVAL_WAIT, 0.5)
    quickest, slowest = counted(owner).percentiles(LATENCY, 0, 1)
    assert wait == pytest.approx(7200, rel=0.06)
    assert 0.19 < quickest <= slowest < 600


def test_blocked_calls_are_counted_even_if_too_many_to_list(
    owner, agent, person, ask, tracker, monkeypatch
):
    monkeypatch.setattr(call_limits, "BLOCKED_CALLS_KEPT", 1)
    waiting = ask()
    person.add_rule("deny", position=1)
    for _ in range(3):
        agent.read(tracker)
    person.decide(waiting)
    agent.until(waiting)
    count_everything()

    assert +Counter(calls(owner)) == {"reads": 3, "writes": 1, "blocked": 4}


@pytest.mark.parametrize(
    ("zone", "midnight"),
    [
        ("Asia/Kathmandu", datetime(2026, 3, 8, 18, 15, tzinfo=UTC)),
        # The clocks go forward on the day before the first, and the second is before that.
        ("America/New_York", datetime(2026, 3, 9, 4, tzinfo=UTC)),
        ("America/New_York", datetime(2026, 3, 8, 5, tzinfo=UTC)),
    ],
)
def test_a_days_bar_begins_at_the_persons_midnight(db, owner, zone, midnight):
    for name, time in (("before", midnight - timedelta(seconds=1)), ("after", midnight)):
        for grain in GRAINS:
            start = grain.start_of(time)
            tally, _ = Tally.objects.get_or_create(
                owner=owner.id, period=grain.key, start=start, defaults={"counts": {}}
            )
            tally.counts[name] = 1
            tally.save()

    with timezone.override(zone):
        bars = totals.by_bar([owner.id], PERIODS["month"], datetime(2026, 3, 20, tzinfo=UTC))

    assert bars[midnight] == {"after": 1}
    assert bars[max(start for start in bars if start < midnight)] == {"before": 1}


def test_an_upgrade_counts_the_last_month_again(owner, agent, tracker):
    agent.read(tracker)
    count_everything()
    Tally.objects.filter(owner=owner.id, period="60min").update(period="month")

    import_module("console.migrations.0002_recount_overview").recount(apps, None)
    count_everything()

    assert calls(owner) == {"reads": 1, "success": 1}
    assert not Tally.objects.filter(period="month").exists()


def test_a_period_holds_only_its_own_calls_and_drops_old_bars(owner, agent, tracker):
    long_ago = timezone.now() - timedelta(days=32)
    Tally.objects.create(owner=owner.id, period="60min", start=long_ago, counts={"reads": 9})
    for days in (0, 3, 20, 40):
        age(agent.read(tracker).json(), timedelta(days=days))
    count_everything()

    assert [counted(owner, period).calls for period in PERIODS] == [1, 1, 2, 3]
    assert not Tally.objects.filter(owner=owner.id, start__lte=long_ago).exists()


def test_of_two_schedulers_one_counts(owner, agent, tracker):
    count_everything()
    agent.read(tracker)
    work_out = counting._changes

    def while_a_rival_counts(*args):
        with mock.patch.object(counting, "_changes", work_out):
            count_everything()
        return work_out(*args)

    with mock.patch.object(counting, "_changes", while_a_rival_counts):
        counting.count_new_events()

    assert calls(owner) == {"reads": 1, "success": 1}


def test_an_event_that_commits_late_is_waited_for(owner, agent, tracker, monkeypatch):
    monkeypatch.setattr(limits, "TALLY_PATIENCE", timedelta(hours=1))
    agent.read(tracker)
    count_everything()
    last = AuditEvent.objects.latest("id").id

    AuditEvent.objects.create(id=last + 2, event="refused", owner=owner.id)
    counting.count_new_events()
    assert TallyMark.objects.get().event_id == last

    AuditEvent.objects.create(id=last + 1, event="refused", owner=owner.id)
    counting.count_new_events()
    assert TallyMark.objects.get().event_id == last + 2


@pytest.mark.past_limit("TALLY_PATIENCE")
def test_a_gap_that_stays_is_passed_over(db, owner):
    count_everything()
    beyond_gap = TallyMark.objects.get().event_id + 2
    AuditEvent.objects.create(id=beyond_gap, event="refused", owner=owner.id)

    later = timezone.now() + limits.TALLY_PATIENCE
    with mock.patch.object(counting, "timezone", mock.Mock(now=lambda: later)):
        counting.count_new_events()

    assert TallyMark.objects.get().event_id == beyond_gap


@pytest.mark.past_limit("TALLY_BATCH")
def test_a_backlog_is_counted_a_batch_at_a_time(db, owner):
    count_everything()
    events = (AuditEvent(event="refused", owner=owner.id) for _ in range(limits.TALLY_BATCH + 1))
    *_, last_of_batch, last = AuditEvent.objects.bulk_create(events)

    for expected in (last_of_batch, last):
        counting.count_new_events()
        assert TallyMark.objects.get().event_id == expected.id


@given(st.lists(st.floats(0.001, 1e6), min_size=1), st.sampled_from([50, 95]))
def test_a_percentile_is_within_five_percent(seconds, percent):
    tally = Totals(totals.duration_name(LATENCY, timedelta(seconds=each)) for each in seconds)
    exact = sorted(seconds)[-(-len(seconds) * percent // 100) - 1]

    assert tally.percentiles(LATENCY, percent / 100) == [pytest.approx(exact, rel=0.05)]


@given(st.lists(st.tuples(st.integers(0, 10**9), st.integers(0, 10**9)), min_size=1, max_size=30))
def test_every_mark_lies_inside_its_plot(pairs):
    series = [charts.Series("A", "a"), charts.Series("B", "b")]
    slots = [charts.Slot("", "", pair) for pair in pairs]

    for draw in (charts.counts, charts.shares, charts.durations):
        for mark in (mark for column in draw(series, slots).columns for mark in column.marks):
            assert -0.01 <= mark.y <= mark.y + mark.height <= 100.02
