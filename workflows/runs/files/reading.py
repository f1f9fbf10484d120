"""What the readers of every format share."""

from dataclasses import dataclass, field

CHECKBOX = {True: "☒", False: "☐"}


class Unreadable(Exception):
    """A file cannot be read. The message completes "The file cannot be read: …"."""


@dataclass
class Reading:
    text: str = ""
    unread: list[str] = field(default_factory=list)

    def skip(self, what: str) -> str:
        """Record something that is not read, and return the mark that takes its place."""
        self.unread.append(what)
        return _mark(what)

    def cut(self, length: int) -> "Reading":
        text = self.text[:length]
        return Reading(text, [what for what in dict.fromkeys(self.unread) if _mark(what) in text])


def _mark(what: str) -> str:
    return f"[not read: {what}]"
