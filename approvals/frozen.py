"""A call's request as it is shown to an approver."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class FrozenRequest:
    method: str
    path: str
    query: list[tuple[str, str]]
    headers: dict[str, str]
    body: Any


@dataclass(frozen=True)
class ExplainedRequest(FrozenRequest):
    # What it will change, in sentences for the approver.
    explanation: list[str]
