"""The chaos run's plan, and its judges, shown each fault that they must catch."""

import hashlib
import json
import random
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks.chaos import __main__ as chaos
from benchmarks.chaos import judge
from benchmarks.chaos.judge import Evidence, Fault
from benchmarks.chaos.lanes import BLOCKED
from benchmarks.chaos.plan import BUDGET, ROUND, Kind, Write, plan_kills, plan_writes
from benchmarks.chaos.triggered import TriggeredLane
from nyxid_sandbox.journal import MAX_BODY_BYTES, MAX_ENTRIES
from tests.benchmarks.test_comparison import (
    APPLIED,
    NOT_APPLIED,
    PENDING,
    UNCERTAIN,
    receipt,
)

A = Write(
    "a", Kind.PLAIN, False, 0, amount=BUDGET, is_denied=False, is_redelivered=False, file_bytes=9
)
B = replace(A, title="b", amount=1)
ASKED = receipt("approval_required", "not_started")
APPLIED_SECOND = APPLIED | {"resource_id": "2"}


def evidence(receipts, stored):
    """`receipts` is by write, and `stored` has a write for each time that the service acted."""
    records = [
        {
            "id": id,
            "title": write.title,
            "amount": write.amount,
            "sha256": hashlib.sha256(write.content).hexdigest(),
        }
        for id, write in enumerate(stored, start=1)
    ]
    posts = [
        {"method": "POST", "path": f"/files/{each['title']}", "body": json.dumps(each)}
        for each in records
    ]
    by_title = {write.title: seen for write, seen in receipts.items()}
    return Evidence(list(receipts), by_title, records, posts)


def run(status="completed", output='{"id": 1}'):
    return {"input": '{"id": "a"}', "summary": {"status": status}, "finalOutput": output}


def faults(verdict):
    found = {fault for fault, titles in verdict.faults.items() if titles}
    assert verdict.is_clean == (not found)
    return found


JUDGES = {
    "plain": judge.judge_plain,
    "approved": judge.judge_approved,
    "upload": judge.judge_uploads,
    "budgeted": lambda found: judge.judge_budgeted(found, {0: BUDGET}),
    "triggered": lambda found: judge.judge_triggered(found, [run()]),
}


@pytest.mark.parametrize("judged", JUDGES.values(), ids=JUDGES)
class TestEveryKind:
    def test_one_record_with_a_true_receipt_is_clean(self, judged):
        assert faults(judged(evidence({A: [ASKED, APPLIED]}, [A]))) == set()

    def test_a_second_request_is_a_duplicate(self, judged):
        found = evidence({A: [ASKED, APPLIED]}, [A])

        assert faults(judged(replace(found, posts=found.posts * 2))) == {Fault.DUPLICATE}

    def test_a_call_with_no_end_is_lost(self, judged):
        assert faults(judged(evidence({A: [ASKED, PENDING]}, [A]))) == {Fault.LOST}

    def test_a_write_that_nobody_answered_is_lost(self, judged):
        found = replace(evidence({A: []}, []), receipts={})

        assert Fault.LOST in faults(judged(found))

    @pytest.mark.parametrize("last", [NOT_APPLIED, APPLIED_SECOND])
    def test_a_receipt_that_the_record_contradicts_is_wrong(self, judged, last):
        assert faults(judged(evidence({A: [ASKED, last]}, [A]))) == {Fault.WRONG_RECEIPT}

    def test_a_journal_that_has_forgotten_is_not_judged(self, judged):
        with pytest.raises(judge.JournalIncomplete):
            judged(replace(evidence({A: [ASKED, APPLIED]}, [A]), posts=[]))


@pytest.mark.parametrize("judged", [judge.judge_plain, judge.judge_uploads])
def test_a_write_that_is_denied_under_no_rule_is_lost(judged):
    assert faults(judged(evidence({A: [BLOCKED]}, []))) == {Fault.LOST}


@pytest.mark.parametrize(
    ("is_denied", "seen", "is_stored", "expected"),
    [
        pytest.param(True, [ASKED, BLOCKED], False, set(), id="denied and unsent"),
        pytest.param(False, [APPLIED], True, {Fault.UNAPPROVED}, id="sent unasked"),
        pytest.param(
            True,
            [ASKED, APPLIED],
            True,
            {Fault.UNAPPROVED, Fault.WRONG_RECEIPT},
            id="sent after a no",
        ),
        pytest.param(False, [ASKED, BLOCKED], False, {Fault.WRONG_RECEIPT}, id="a yes became a no"),
        pytest.param(False, [ASKED, ASKED], False, {Fault.LOST}, id="a yes was forgotten"),
    ],
)
def test_a_write_follows_the_persons_decision(is_denied, seen, is_stored, expected):
    write = replace(A, is_denied=is_denied)

    assert faults(judge.judge_approved(evidence({write: seen}, [write] * is_stored))) == expected


def test_a_file_that_arrives_a_byte_short_is_caught():
    found = evidence({A: [APPLIED]}, [replace(A, file_bytes=A.file_bytes - 1)])

    assert faults(judge.judge_uploads(found)) == {Fault.WRONG_BYTES}


@pytest.mark.parametrize(
    ("receipts", "stored", "used", "expected"),
    [
        pytest.param({A: [APPLIED], B: [BLOCKED]}, [A], BUDGET, set(), id="spent exactly"),
        pytest.param(
            {A: [APPLIED], B: [APPLIED_SECOND]},
            [A, B],
            BUDGET + 1,
            {Fault.OVERSPENT},
            id="one over",
        ),
        pytest.param({B: [APPLIED]}, [B], 2, {Fault.WRONG_USAGE}, id="charged twice"),
        pytest.param({B: [APPLIED]}, [B], 0, {Fault.WRONG_USAGE}, id="not charged"),
        pytest.param({B: [NOT_APPLIED]}, [], 1, {Fault.WRONG_USAGE}, id="charged for a failure"),
        pytest.param({B: [UNCERTAIN]}, [], 1, set(), id="uncertain and absent"),
        pytest.param({B: [UNCERTAIN]}, [B], 1, set(), id="uncertain and stored"),
        pytest.param({B: [UNCERTAIN]}, [], 0, {Fault.WRONG_USAGE}, id="uncertain and not charged"),
        pytest.param({A: [BLOCKED]}, [], 0, {Fault.LOST}, id="denied although it fitted"),
        pytest.param({A: [NOT_APPLIED], B: [BLOCKED]}, [], 0, set(), id="denied behind a failure"),
    ],
)
def test_a_budget_is_held_against_what_the_service_received(receipts, stored, used, expected):
    assert faults(judge.judge_budgeted(evidence(receipts, stored), {0: used})) == expected


def test_each_agent_has_its_own_budget():
    other = replace(B, batch=1)
    found = evidence({A: [APPLIED], other: [APPLIED_SECOND]}, [A, other])

    assert faults(judge.judge_budgeted(found, {0: BUDGET, 1: 1})) == set()


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        pytest.param([run(output='{"resource_id": "1"}')], set(), id="resolved by a person"),
        pytest.param([run(), run("failed", None)], {Fault.DUPLICATE}, id="two runs"),
        pytest.param([], {Fault.LOST}, id="no run"),
        pytest.param([run("running", None)], {Fault.LOST}, id="never ended"),
        pytest.param([run(output='{"id": 2}')], {Fault.WRONG_RECEIPT}, id="another record"),
    ],
)
def test_a_delivery_has_exactly_one_run(runs, expected):
    assert faults(judge.judge_triggered(evidence({A: [APPLIED]}, [A]), runs)) == expected


def test_a_delivery_whose_write_truthfully_failed_is_still_lost():
    found = evidence({A: [NOT_APPLIED]}, [])

    assert faults(judge.judge_triggered(found, [run("failed", None)])) == {Fault.LOST}


@pytest.mark.parametrize("has_read_back", [False, True])
def test_a_run_whose_write_got_no_answer_is_brought_to_its_end(stack, sandbox, has_read_back):
    writes = [replace(each, has_read_back=has_read_back, is_redelivered=True) for each in (A, B)]
    with closing(TriggeredLane(sandbox, stack.url, writes, random.Random(1))) as lane:
        lane.service.clear_faults()
        for side in ("before", "after"):
            lane.service.fault("POST", drop=side)
        for write in writes:
            lane.send(write)

        verdict = chaos.settle(lane)

    assert (faults(verdict), verdict.arrived) == (set(), {"a", "b"})
    assert verdict.uncertain == (set() if has_read_back else {"a", "b"})


def test_the_smallest_plan_has_every_kind_and_role_and_follows_its_seed():
    writes = plan_writes(random.Random(1), ROUND)

    assert len({write.title for write in writes}) == ROUND
    assert len({(write.kind, write.has_read_back) for write in writes}) == 2 * len(Kind)
    assert writes == plan_writes(random.Random(1), ROUND) != plan_writes(random.Random(2), ROUND)
    roles = Counter(kill.role for kill in plan_kills(random.Random(1), 6, ROUND))
    assert roles == {"web": 2, "worker": 2, "scheduler": 2}


def test_the_largest_plan_fits_the_sandboxs_journals():
    writes = plan_writes(random.Random(1), chaos.MOST_WRITES)

    lanes = Counter((write.kind, write.has_read_back) for write in writes)
    assert max(lanes.values()) < MAX_ENTRIES
    assert sum(each.file_bytes for each in writes if each.kind is Kind.UPLOAD) < MAX_BODY_BYTES


@pytest.mark.parametrize(("is_clean", "status"), [(True, 0), (False, 1)])
def test_a_fault_decides_the_exit_status(monkeypatch, is_clean, status):
    monkeypatch.setattr(sys, "argv", ["chaos", "--backend", "sqlite"])
    monkeypatch.setattr(chaos, "run", lambda *_: chaos.Result([{"Faults": ""}], "", is_clean))

    assert chaos.main() == status
