"""Checking an export against public keys, in one pass.

The header signs which seals must follow, and each seal signs which rows must follow it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from connected_services import limits
from connected_services.audit_chain import lines
from connected_services.audit_chain.files import Keys, Read, Unreadable
from connected_services.audit_chain.lines import Line, Period


@dataclass
class Report:
    header: Line
    rows: int = 0
    problems: list[str] = field(default_factory=list)


def verify(export: Iterator[Read], keys: Keys, earlier_head: str = "") -> Report:
    """Verify an export. `earlier_head` is an earlier export's head, which it must extend."""
    header = _header(next(export, None))
    if why := _why_not_signed(header, keys):
        return Report(header, problems=[f"The header {why}. Nothing else was checked."])
    check = _Check(header, keys, earlier_head)
    for read in export:
        check.check_line(read)
        if check.problem_count > limits.PROBLEMS_FOUND:
            stop = f"Too much is wrong, and checking stopped at line {read.number}."
            return Report(
                header, problems=[stop, *check.problems, *check.describe_misplaced_rows()]
            )
    check.finish()
    return Report(header, check.rows, check.problems)


def _header(first: Read | None) -> Line:
    if first is None:
        raise Unreadable("The export is empty.")
    if first.line.get("type") != "export":
        raise Unreadable(
            f"Line {first.number} is not the header that `aevatar audit export` starts with. "
            "The file is not JSON Lines as it prints them, or its header was changed or removed."
        )
    if first.line.get("format") != lines.FORMAT:
        raise Unreadable(f"The export's format is not {lines.FORMAT}, which this version checks.")
    return first.line


def _why_not_signed(line: Line, keys: Keys) -> str:
    key_id = str(line.get("key"))
    if key_id in keys and lines.is_signed_by(line, keys[key_id]):
        return ""
    if key_id not in keys and re.fullmatch("[0-9a-f]{16}", key_id):
        return f"names the key {key_id}, and the key file holds only {', '.join(keys)}"
    return "was changed: its signature does not fit"


class _Check:
    def __init__(self, header: Line, keys: Keys, earlier_head: str) -> None:
        self.header, self.keys, self.unmet_head = header, keys, earlier_head
        self.period = Period(header["since"], header["until"])
        self.problems: list[str] = []
        self.rows = 0
        self.next_seal: int = header["first_seal"]
        # Of the seal before `next_seal`. Empty if that one is not here, or not to be trusted.
        self.seal_hash = ""
        # The current seal's rows by id: their places in it, and their hashes until they come.
        self.places: dict[int, int] = {}
        self.expected: dict[int, str] = {}
        self.last_row: int | None = None
        # A row that is both absent from its seal and misplaced under another has been moved.
        self.absent: dict[int, str] = {}
        self.misplaced: list[tuple[int, int, str]] = []

    @property
    def problem_count(self) -> int:
        return len(self.problems) + len(self.absent) + len(self.misplaced)

    def check_line(self, read: Read) -> None:
        match read.line:
            case {"type": "row", "id": int(row_id)}:
                self._check_row(row_id, read)
            case {"type": "seal"}:
                self._check_seal(read)
            case {"type": "export"}:
                self.problems.append(f"Line {read.number} starts a second export.")
            case _:
                self.problems.append(f"Line {read.number} is damaged: it is no row and no seal.")

    def finish(self) -> None:
        tail = {row for row in self.expected if self.places[row] > self._place_of_last_row()}
        self.absent |= self.expected
        self.problems += self.describe_misplaced_rows()
        self.problems += [
            f"Row {row} was removed{', or the file was cut short' if row in tail else ''}."
            for row in self.absent
        ]
        if self.next_seal <= (last := self.header["last_seal"]):
            gone = _seals_are(self.next_seal, last)
            self.problems.append(f"The file was cut short: {gone} missing{self._after_last_row()}.")
        elif self.seal_hash not in ("", self.header["head"]):
            self.problems.append("The last seal is not the one that the header names.")
        if self.unmet_head:
            self.problems.append(
                "No seal has the earlier head. Since then the chain was cut back, rewritten or "
                "restored from a backup, unless this export's period leaves that seal out."
            )

    def describe_misplaced_rows(self) -> list[str]:
        found = []
        for row, number, row_hash in self.misplaced:
            if (sealed := self.absent.pop(row, None)) is None:
                what = "was added or repeated: no seal lists it here"
            else:
                what = "was reordered" if sealed == row_hash else "was changed and reordered"
                what += ": it is not under its own seal"
            found.append(f"Row {row} (line {number}) {what}.")
        return found

    def _check_row(self, row: int, read: Read) -> None:
        if (sealed := self.expected.pop(row, None)) is None:
            self.misplaced.append((row, read.number, read.hash))
            return
        name = f"Row {row} (line {read.number})"
        if read.hash != sealed:
            self.problems.append(f"{name} was changed.")
        if self.places[row] < self._place_of_last_row():
            self.problems.append(f"{name} was reordered: it belongs before row {self.last_row}.")
        self.last_row, self.rows = row, self.rows + 1

    def _check_seal(self, read: Read) -> None:
        entries = lines.entries(read.line)
        self.absent |= self.expected
        self.expected = {row: row_hash for row, time, row_hash in entries if time in self.period}
        self.places = {row: place for place, row in enumerate(self.expected)}
        span = f"rows {entries[0][0]} to {entries[-1][0]}" if entries else "no rows"
        name = f"The seal of {span} (line {read.number})"
        if why := _why_not_signed(read.line, self.keys):
            self.problems.append(f"{name} {why}.")
            self.next_seal, self.seal_hash = self.next_seal + 1, ""
        elif not self.next_seal <= read.line["number"] <= self.header["last_seal"]:
            self.problems.append(f"{name} was reordered, repeated or added.")
        else:
            self._link(read, name, entries[0][0])

    def _link(self, read: Read, name: str, first_row: int) -> None:
        number, previous = read.line["number"], read.line["previous"]
        if number > self.next_seal:
            gone = _seals_are(self.next_seal, number - 1)
            self.problems.append(
                f"Rows were removed or reordered before row {first_row}: "
                f"{gone} missing{self._after_last_row()}."
            )
        elif self.seal_hash not in ("", previous):
            self.problems.append(f"{name} belongs to another chain than the seal before it.")
        if self.unmet_head in (previous, read.hash):
            self.unmet_head = ""
        self.next_seal, self.seal_hash = number + 1, read.hash

    def _place_of_last_row(self) -> int:
        return -1 if self.last_row is None else self.places.get(self.last_row, -1)

    def _after_last_row(self) -> str:
        return "" if self.last_row is None else f" after row {self.last_row}"


def _seals_are(first: int, last: int) -> str:
    return f"seal {first} is" if first == last else f"seals {first} to {last} are"
