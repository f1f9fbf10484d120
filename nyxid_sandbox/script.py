"""Scripted answers, for a stand-in that cannot compute its own."""

from dataclasses import dataclass, field
from typing import Any

from nyxid_sandbox.wire import Json


@dataclass
class Script:
    # Each has an `answer`, and may have text that the request must contain, as `when`.
    lines: list[Json] = field(default_factory=list)

    def answer_to(self, request: str) -> Any:
        answers = (line["answer"] for line in self.lines if line.get("when", "") in request)
        return next(answers, None)
