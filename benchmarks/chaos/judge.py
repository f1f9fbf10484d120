"""Holds what the gateway said of each kind of write against what its service saw."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from benchmarks.chaos.plan import BUDGET, Write
from benchmarks.comparison import Json, compare, title_in_body


class Fault(StrEnum):
    DUPLICATE = "Duplicates"
    LOST = "Lost"
    WRONG_RECEIPT = "Wrong receipts"
    UNAPPROVED = "Unapproved"
    WRONG_BYTES = "Wrong bytes"
    OVERSPENT = "Overspent"
    WRONG_USAGE = "Wrong usage"


class JournalIncomplete(Exception):
    """The sandbox has forgotten requests, and may have forgotten duplicates with them."""


@dataclass(frozen=True)
class Evidence:
    writes: list[Write]
    # By title, every receipt that was seen, oldest first.
    receipts: dict[str, list[Json]]
    records: list[Json]
    posts: list[Json]

    def statuses(self, write: Write) -> list[str]:
        return [receipt["status"] for receipt in self.receipts.get(write.title, [])]

    def ended_as(self, write: Write, status: str) -> bool:
        return self.statuses(write)[-1:] == [status]


@dataclass
class Verdict:
    """The titles of the writes in each class. A budget's faults name its batch."""

    faults: dict[Fault, set[str]]
    arrived: set[str]
    denied: set[str]
    settled_by_read_back: set[str]
    uncertain: set[str]

    @property
    def is_clean(self) -> bool:
        return not any(self.faults.values())


def judge_plain(evidence: Evidence) -> Verdict:
    verdict = _judge(evidence)
    verdict.faults[Fault.LOST] |= verdict.denied
    return verdict


def judge_approved(evidence: Evidence) -> Verdict:
    verdict = _judge(evidence)
    for write in evidence.writes:
        was_asked = evidence.statuses(write)[:1] == ["approval_required"]
        if write.title in verdict.arrived and (write.is_denied or not was_asked):
            verdict.faults[Fault.UNAPPROVED].add(write.title)
        if write.is_denied != (write.title in verdict.denied):
            verdict.faults[Fault.WRONG_RECEIPT].add(write.title)
    return verdict


def judge_uploads(evidence: Evidence) -> Verdict:
    verdict = _judge(evidence, lambda post: post["path"].rpartition("/")[2])
    verdict.faults[Fault.LOST] |= verdict.denied
    digests = {each.title: hashlib.sha256(each.content).hexdigest() for each in evidence.writes}
    verdict.faults[Fault.WRONG_BYTES] = {
        file["title"] for file in evidence.records if file["sha256"] != digests.get(file["title"])
    }
    return verdict


def judge_budgeted(evidence: Evidence, usage: dict[int, int]) -> Verdict:
    """`usage` is how much of its budget the gateway says that each batch's agent has used."""
    verdict = _judge(evidence)
    received: defaultdict[str, int] = defaultdict(int)
    for record in evidence.records:
        received[record["title"]] += record["amount"]
    batches: defaultdict[int, list[Write]] = defaultdict(list)
    for write in evidence.writes:
        batches[write.batch].append(write)

    for batch, writes in batches.items():
        spent = sum(received[each.title] for each in writes)
        if spent > BUDGET:
            verdict.faults[Fault.OVERSPENT].add(f"batch-{batch}")
        # An uncertain write keeps its share, even if it never arrived.
        in_doubt = verdict.uncertain - verdict.arrived
        if usage[batch] != spent + sum(each.amount for each in writes if each.title in in_doubt):
            verdict.faults[Fault.WRONG_USAGE].add(f"batch-{batch}")
        # A write that failed held its share for a while, so it can explain a denial.
        admitted = sum(each.amount for each in writes if each.title not in verdict.denied)
        verdict.faults[Fault.LOST] |= {
            each.title
            for each in writes
            if each.title in verdict.denied and admitted + each.amount <= BUDGET
        }
    return verdict


def judge_triggered(evidence: Evidence, runs: list[Json]) -> Verdict:
    """`runs` has the detail of every run of the workflow."""
    verdict = _judge(evidence)
    record_ids = {record["title"]: str(record["id"]) for record in evidence.records}
    completed, started = set(), set()
    for run in runs:
        title = title_of_run(run)
        if title in started:
            verdict.faults[Fault.DUPLICATE].add(title)
        started.add(title)
        if run["summary"]["status"] == "completed":
            completed.add(title)
            output = json.loads(run["finalOutput"])
            # It is the record, unless a person resolved the write.
            if str(output.get("id", output.get("resource_id"))) != record_ids.get(title):
                verdict.faults[Fault.WRONG_RECEIPT].add(title)
    delivered = {write.title for write in evidence.writes}
    verdict.faults[Fault.LOST] |= delivered - (completed & record_ids.keys())
    return verdict


def title_of_run(run: Json) -> str:
    return json.loads(run["input"])["id"]


def _judge(evidence: Evidence, title_of: Callable[[Json], str] = title_in_body) -> Verdict:
    arrived = set(map(title_of, evidence.posts))
    if forgotten := {record["title"] for record in evidence.records} - arrived:
        raise JournalIncomplete(f"{len(forgotten)} records have no request. Use fewer writes.")
    receipts = {write.title: [] for write in evidence.writes} | evidence.receipts
    found = compare(receipts, evidence.records, evidence.posts, title_of)
    faults = {
        Fault.DUPLICATE: found.duplicates,
        Fault.LOST: found.lost,
        Fault.WRONG_RECEIPT: found.wrong,
    }
    return Verdict(
        faults={fault: faults.get(fault, set()) for fault in Fault},
        arrived=arrived,
        denied={each.title for each in evidence.writes if evidence.ended_as(each, "denied")},
        settled_by_read_back=found.settled_by_read_back,
        uncertain=found.uncertain,
    )
