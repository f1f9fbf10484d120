"""Holding the gateway's receipts against the provider's own records and request journal.

Every write has a title of its own, which is all that links the two sides.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests.support.client import has_ended

Json = dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    """The titles of the writes in each class."""

    duplicates: set[str]
    lost: set[str]
    wrong: set[str]
    uncertain: set[str]
    uncertain_but_stored: set[str]
    settled_by_read_back: set[str]

    @property
    def is_clean(self) -> bool:
        return not (self.duplicates or self.lost or self.wrong)


def title_in_body(request: Json) -> str:
    return json.loads(request["body"])["title"]


def compare(
    receipts: dict[str, list[Json]],
    records: list[Json],
    requests: list[Json],
    title_of: Callable[[Json], str] = title_in_body,
) -> Comparison:
    """`receipts` holds, by title, every receipt that the write's client saw, oldest first."""
    arrivals = Counter(title_of(each) for each in requests if each["method"] == "POST")
    stored: defaultdict[str, list[str]] = defaultdict(list)
    for record in records:
        stored[record["title"]].append(str(record["id"]))

    ends = {title: seen[-1] for title, seen in receipts.items() if seen and has_ended(seen[-1])}
    uncertain = {title for title, end in ends.items() if end["status"] == "uncertain"}
    return Comparison(
        duplicates={title for title, count in arrivals.items() if count > 1}
        | {title for title, ids in stored.items() if len(ids) > 1},
        lost={*receipts, *stored, *arrivals} - ends.keys(),
        wrong={
            title
            for title, seen in receipts.items()
            if any(_is_contradicted(receipt, stored.get(title, [])) for receipt in seen)
        },
        uncertain=uncertain,
        uncertain_but_stored=uncertain & stored.keys(),
        settled_by_read_back={
            title for title, end in ends.items() if end["read_back"] in ("applied", "not_applied")
        },
    )


def _is_contradicted(receipt: Json, record_ids: list[str]) -> bool:
    if receipt["effect"] == "applied" or receipt["resource_id"]:
        return receipt["effect"] != "applied" or receipt["resource_id"] not in record_ids
    if receipt["effect"] == "may_have_changed" or not has_ended(receipt):
        return False
    return bool(record_ids)
