"""Every row is sealed once, in whichever order rows and schedulers come."""

import json
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from django.core.management import CommandError
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from connected_services import limits
from connected_services.audit_chain import keys, lines, sealing
from connected_services.models import AuditEvent, AuditGap, AuditSeal


def sealed_ids():
    seals = AuditSeal.objects.order_by("number")
    return [row_id for seal in seals for row_id, *_ in json.loads(seal.line)["rows"]]


def test_a_rows_hash_is_the_same_in_every_release(trail):
    trail.add(7, call_id="00000000-0000-0000-0000-000000000001", http_status=201)
    AuditEvent.objects.update(created_at=datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC))

    assert lines.canonical(json.loads(trail.export()[2])).decode() == (
        '{"call_id":"00000000-0000-0000-0000-000000000001",'
        '"created_at":"2026-01-02T03:04:05.000000Z","event":"ended","http_status":201,"id":7,'
        '"outcome":"success","owner":"Zoë","type":"row"}'
    )


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(commits=st.lists(st.sets(st.integers(1, 40), max_size=9), max_size=8))
def test_ids_may_commit_in_any_order_or_never(trail, monkeypatch, commits):
    monkeypatch.setattr(limits, "ROWS_PER_SEAL", 3)
    for model in (AuditEvent, AuditSeal, AuditGap):
        model.objects.all().delete()
    committed = set()

    for ids in commits:
        trail.seal(*ids - committed)
        committed |= ids
        assert sorted(sealed_ids()) == sorted(committed)

    assert trail.problems() == []


@pytest.mark.past_limit("GAP_WATCH")
def test_a_row_that_commits_very_late_is_sealed_by_the_next_export(trail):
    trail.seal(1, 3)
    AuditGap.objects.update(noticed_at=F("noticed_at") - limits.GAP_WATCH)

    trail.seal(2)

    assert sealed_ids() == [1, 3]
    assert trail.exported_ids() == [1, 3, 2]


def test_a_scheduler_that_is_overtaken_seals_nothing_twice(trail):
    trail.seal(1, 4)
    trail.add(2, 5)
    key = keys.signing_key()

    def overtake():
        with mock.patch.object(keys, "signing_key", return_value=key):
            trail.seal(7)
        trail.add(3, 6)
        return key

    with mock.patch.object(keys, "signing_key", wraps=lambda: next(turns)()):
        turns = iter([overtake, lambda: key])
        sealing.sweep()

    assert sealed_ids() == [1, 4, 2, 5, 7, 3, 6]
    assert trail.problems() == []


@pytest.mark.past_limit("ROWS_PER_SEAL", "SEALS_PER_SWEEP")
def test_a_sweep_leaves_some_of_a_backlog_and_an_export_leaves_none(trail):
    most = limits.ROWS_PER_SEAL * limits.SEALS_PER_SWEEP

    trail.seal(*range(1, most + 2))

    assert (AuditSeal.objects.count(), len(sealed_ids())) == (limits.SEALS_PER_SWEEP, most)
    assert len(trail.exported_ids()) == most + 1


def test_a_sweep_scans_neither_rows_nor_gaps(trail):
    trail.seal(1, 4)
    trail.add(2, 5)

    with CaptureQueriesContext(connection) as queries:
        sealing.sweep()

    with connection.cursor() as cursor:
        reads = [each["sql"] for each in queries if each["sql"].startswith("SELECT")]
        plans = [s[3] for sql in reads for s in cursor.execute(f"EXPLAIN QUERY PLAN {sql}")]
    # The newest seal and the newest key are each the first row of a backward scan.
    scanned = {plan.split()[1] for plan in plans if plan.startswith("SCAN")}
    assert scanned == {"connected_services_auditseal", "connected_services_auditkey"}


def test_raising_a_seals_unsigned_column_hides_no_row(trail):
    trail.seal(1)
    AuditSeal.objects.update(highest_id=3)
    trail.add(2, 3, 4)

    assert trail.exported_ids() == [1, 2, 3, 4]


def test_a_period_holds_exactly_its_rows_and_still_verifies(trail):
    for day in range(1, 10):
        trail.add(day)
        AuditEvent.objects.filter(id=day).update(created_at=datetime(2026, 3, day, tzinfo=UTC))
        if day % 3 == 0:
            sealing.sweep()
    periods = {
        ("--since", "2026-03-05", "--until", "2026-03-08T01:00+01:00"): [5, 6, 7],
        ("--until", "2026-03-03"): [1, 2],
        ("--since", "2026-03-09"): [9],
        ("--since", "2026-04-01"): [],
    }

    for period, ids in periods.items():
        assert trail.exported_ids(*period) == ids
        assert trail.problems(trail.export(*period)) == []
    first_head = json.loads(trail.export("--until", "2026-03-04")[0])["head"]
    assert trail.problems(trail.export("--since", "2026-03-04"), "--head", first_head) == []
    last_head = json.loads(trail.export()[0])["head"]
    assert trail.problems(trail.export("--since", "2026-04-01"), "--head", last_head) == []

    AuditEvent.objects.filter(id=6).update(created_at=F("created_at") - timedelta(days=30))
    assert trail.problems(trail.export("--since", "2026-03-05")) == ["Row 6 (line 4) was changed."]


@pytest.mark.parametrize(
    ("period", "words"),
    [
        (["--since", "01/02/2026"], "write a time as"),
        (["--since", "2026-03-01", "--until", "2026-03-01"], "must be earlier"),
    ],
)
def test_a_period_that_makes_no_sense_is_refused(trail, period, words):
    with pytest.raises(CommandError, match=words):
        trail.export(*period)
