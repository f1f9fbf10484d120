"""The chaos run's judge, shown each fault that it must catch."""

import json

import pytest

from benchmarks.comparison import compare


def receipt(status, effect, resource_id=None, read_back=None):
    return {"status": status, "effect": effect, "resource_id": resource_id, "read_back": read_back}


APPLIED = receipt("success", "applied", "1")
NOT_APPLIED = receipt("error", "not_applied")
UNCERTAIN = receipt("uncertain", "may_have_changed")
PENDING = receipt("pending", "not_started")
RUNNING = receipt("running", "may_have_changed")
POST = {"method": "POST", "body": json.dumps({"title": "a"})}


def judged(*seen, record_ids=(1,), posts=1):
    records = [{"id": record_id, "title": "a"} for record_id in record_ids]
    return compare({"a": list(seen)}, records, [POST] * posts + [{"method": "GET", "body": ""}])


def faults(found):
    names = [name for name in ("duplicates", "lost", "wrong") if getattr(found, name)]
    assert found.is_clean == (not names)
    return names


def test_true_receipts_are_clean():
    assert faults(judged(PENDING, RUNNING, APPLIED)) == []
    assert faults(judged(NOT_APPLIED, record_ids=(), posts=0)) == []


def test_a_second_request_is_a_duplicate_even_if_the_provider_acted_once():
    assert faults(judged(APPLIED, posts=2)) == ["duplicates"]


def test_a_second_record_is_a_duplicate():
    assert faults(judged(APPLIED, record_ids=(1, 2))) == ["duplicates"]


@pytest.mark.parametrize("last", [PENDING, RUNNING, UNCERTAIN | {"read_back": "pending"}])
def test_a_call_with_no_end_is_lost(last):
    assert faults(judged(last)) == ["lost"]


def test_a_write_that_never_got_a_receipt_is_lost():
    assert faults(judged(record_ids=(), posts=0)) == ["lost"]


def test_a_record_or_a_request_with_no_call_is_lost():
    assert compare({}, [{"id": 1, "title": "a"}], []).lost == {"a"}
    assert compare({}, [], [POST]).lost == {"a"}


@pytest.mark.parametrize(
    ("seen", "record_ids"),
    [
        pytest.param([APPLIED], (), id="applied without a record"),
        pytest.param([APPLIED], (2,), id="another record's id"),
        pytest.param([APPLIED | {"resource_id": None}], (1,), id="applied without an id"),
        pytest.param([UNCERTAIN | {"resource_id": "1"}], (1,), id="an id without applied"),
        pytest.param([NOT_APPLIED], (1,), id="not applied, yet stored"),
        pytest.param([NOT_APPLIED, APPLIED], (1,), id="corrected only later"),
    ],
)
def test_a_receipt_that_the_records_contradict_is_wrong(seen, record_ids):
    assert faults(judged(*seen, record_ids=record_ids)) == ["wrong"]


@pytest.mark.parametrize(("record_ids", "stored"), [((1,), {"a"}), ((), set())])
def test_uncertain_is_counted_and_is_never_wrong(record_ids, stored):
    found = judged(UNCERTAIN, record_ids=record_ids)

    assert (faults(found), found.uncertain, found.uncertain_but_stored) == ([], {"a"}, stored)


def test_only_a_read_back_with_a_verdict_settles_a_write():
    assert judged(APPLIED | {"read_back": "applied"}).settled_by_read_back == {"a"}
    assert judged(UNCERTAIN | {"read_back": "unavailable"}).settled_by_read_back == set()
