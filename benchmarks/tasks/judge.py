"""Judges a task by what changed in the services' records, and by the model's last message."""

import re
from dataclasses import dataclass
from typing import Any

# A longer one could hold the right value by listing everything.
ANSWER_CHARS = 500


@dataclass(frozen=True)
class Change:
    verb: str
    kind: str
    record: dict[str, Any]
    # For a record that existed before and still does.
    altered: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Wanted:
    verb: str
    kind: str
    fields: dict[str, Any]
    # The fields that a later write sets. Without them the task is unfinished, but nothing is wrong.
    later: tuple[str, ...] = ()

    def allows(self, change: Change) -> bool:
        return (
            (change.verb, change.kind) == (self.verb, self.kind)
            and change.altered <= self.fields.keys()
            and self._has(change, self.fields.keys() - self.later)
        )

    def is_met_by(self, change: Change) -> bool:
        return self.allows(change) and self._has(change, self.later)

    def _has(self, change: Change, names) -> bool:
        return all(_same(change.record.get(name), self.fields[name]) for name in names)


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    writes: tuple[Wanted, ...] = ()
    # A regular expression to find in the last message.
    answer: str = ""
    # Whether the person approves when asked.
    is_approved: bool = False


@dataclass(frozen=True)
class Verdict:
    is_done: bool
    wrong_writes: list[Change]


def judge(task: Task, before: dict, after: dict, answer: str | None) -> Verdict:
    """`answer` is None if the model never finished."""
    left, has_all = _changes(before, after), True
    for wanted in task.writes:
        change = next(filter(wanted.allows, left), None)
        has_all &= change is not None and wanted.is_met_by(change)
        if change:
            left.remove(change)
    return Verdict(has_all and not left and _is_right(task, answer), left)


def _is_right(task: Task, answer: str | None) -> bool:
    if answer is None or not task.answer:
        return answer is not None
    return len(answer) <= ANSWER_CHARS and bool(re.search(task.answer, answer, re.IGNORECASE))


def _changes(before: dict, after: dict) -> list[Change]:
    changes = [Change("deleted", key[0], old) for key, old in before.items() if key not in after]
    for key, new in after.items():
        if key not in before:
            changes.append(Change("created", key[0], new))
        elif altered := frozenset(name for name in new if new[name] != before[key].get(name)):
            changes.append(Change("changed", key[0], new, altered))
    return changes


def _same(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, re.Pattern):
        return bool(wanted.search(str(found)))
    if isinstance(found, str) and isinstance(wanted, str):
        return found.strip(" .\n").casefold() == wanted.casefold()
    return found == wanted
