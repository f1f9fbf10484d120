"""What the command prints, and its exit codes."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

OK = 0
# A problem in a file, a difference, a refusal to overwrite, or a run that did not complete.
NOT_OK = 1
# The command could not do its work.
TROUBLE = 2
# A run may have started, and its end is not known.
UNFINISHED = 3


class Trouble(Exception):
    """Ends the command with this message."""

    status = TROUBLE


@dataclass(frozen=True, order=True)
class Remark:
    path: Path
    line: int
    column: int
    message: str
    is_error: bool = True

    def __str__(self) -> str:
        severity = "error" if self.is_error else "warning"
        return f"{self.path}:{self.line}:{self.column}: {severity}: {self.message.strip()}"


def visible(text: str) -> str:
    """Escape what a terminal would act on. Names and errors are other people's text."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def say(line: object) -> None:
    print(visible(str(line)), flush=True)


def tell(line: object) -> None:
    print(visible(str(line)), file=sys.stderr, flush=True)


def report(remarks: Iterable[Remark]) -> bool:
    """Print each remark once, and return whether any is an error."""
    found = sorted(set(remarks))
    for remark in found:
        say(remark)
    return any(remark.is_error for remark in found)
