"""What differs between two versions of a workflow and its children, for parts/differences.html."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from typing import Any, Protocol

from workflows import limits

CONTEXT_LINES = 3


class Texts(Protocol):
    @property
    def yaml(self) -> str: ...

    @property
    def inline_yamls(self) -> dict[str, str]: ...


@dataclass(frozen=True)
class Line:
    # "same", "removed" or "added".
    kind: str
    number: int
    text: str


@dataclass(frozen=True)
class Difference:
    # Empty for the workflow itself.
    child: str
    # None if the texts are too long to compare.
    hunks: list[list[Line]] | None


class _Matcher(SequenceMatcher[str]):
    """A matcher that gives up at a deadline, because some texts take difflib cubic time."""

    def __init__(self, old: list[str], new: list[str], deadline: float) -> None:
        super().__init__(None, old, new)
        self._deadline = deadline

    def find_longest_match(self, *bounds: Any, **named: Any) -> Match:
        if time.thread_time() > self._deadline:
            return Match(0, 0, 0)
        return super().find_longest_match(*bounds, **named)


def between(before: Texts | None, after: Texts) -> list[Difference]:
    old, new = _documents(before) if before else {}, _documents(after)
    deadline = time.thread_time() + limits.COMPARISON_SECONDS
    return [
        Difference(name, _hunks(old.get(name, []), new.get(name, []), deadline))
        for name in sorted(old | new)
        if old.get(name) != new.get(name)
    ]


def _documents(texts: Texts) -> dict[str, list[str]]:
    documents = {"": texts.yaml, **texts.inline_yamls}
    return {
        name: text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        for name, text in documents.items()
    }


def _hunks(old: list[str], new: list[str], deadline: float) -> list[list[Line]] | None:
    if max(len(old), len(new)) > limits.COMPARED_LINES:
        return None

    def lines(kind: str, texts: list[str], start: int, end: int) -> Iterator[Line]:
        return (Line(kind, index + 1, texts[index]) for index in range(start, end))

    hunks = []
    for group in _Matcher(old, new, deadline).get_grouped_opcodes(CONTEXT_LINES):
        hunk: list[Line] = []
        for tag, old_start, old_end, new_start, new_end in group:
            if tag != "equal":
                hunk += lines("removed", old, old_start, old_end)
            hunk += lines("same" if tag == "equal" else "added", new, new_start, new_end)
        hunks.append(hunk)
    return hunks
