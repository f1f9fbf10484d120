"""When a cron expression fires."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foundation.refusals import Refusal
from workflows.schedules import timing

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def times(cron, since, count=3):
    start = datetime.fromisoformat(since).replace(tzinfo=UTC)
    found = timing.recurring(cron, "europe/berlin", NOW).next_few(start, count)
    return [f"{each:%d %H:%M}" for each in found]


def test_a_time_that_daylight_saving_skips_fires_once_as_the_gap_ends():
    assert times("30 2 * * *", "2030-03-30T00:00") == ["30 01:30", "31 01:00", "01 00:30"]
    assert times("15,45 2 * * *", "2030-03-31T00:00", 2) == ["31 01:00", "01 00:15"]


def test_a_time_that_daylight_saving_repeats_fires_once_on_its_first_pass():
    assert times("30 2 * * *", "2030-10-26T00:00") == ["26 00:30", "27 00:30", "28 01:30"]
    assert times("30 2 * * *", "2030-10-27T01:10", 1) == ["28 01:30"]


def test_an_hourly_schedule_follows_the_real_hours():
    assert times("30 * * * *", "2030-10-27T00:00") == ["27 00:30", "27 01:30", "27 02:30"]


@pytest.mark.parametrize(
    ("cron", "zone", "words"),
    [
        ("* * * * * *", "UTC", "6 fields"),
        ("61 * * * *", "UTC", "minute"),
        ("0 0 30 2 *", "UTC", "day"),
        ("* * * * *", "../etc/passwd", "no time zone"),
        ("* * * * *", "localtime", "no time zone"),
    ],
)
def test_what_cannot_fire_says_why(cron, zone, words):
    with pytest.raises(Refusal, match=words):
        timing.recurring(cron, zone, NOW)


@given(
    st.lists(
        st.text("0123456789*/,-L#W", min_size=1, max_size=3) | st.just("*"), min_size=5, max_size=5
    ),
    st.sampled_from(["UTC", "America/Santiago", "Australia/Lord_Howe"]),
    st.integers(0, 366 * 24),
)
def test_any_expression_is_refused_or_gives_times_that_only_advance(fields, zone, hours):
    since = NOW + timedelta(hours=hours)
    try:
        found = timing.recurring(" ".join(fields), zone, since).next_few(since)
    except Refusal:
        return
    assert found
    assert all(earlier < later for earlier, later in pairwise([since, *found]))
