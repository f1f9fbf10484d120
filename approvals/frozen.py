"""The request behind an approval. The app that froze it keeps it, encrypted, and lends it here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from approvals.models import Approval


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


Reader = Callable[[UUID], FrozenRequest | None]
_readers: list[Reader] = []


def register_reader(reader: Reader) -> None:
    _readers.append(reader)


def frozen_request(approval: Approval) -> FrozenRequest | None:
    """None once the payload has passed its retention period."""
    return next(filter(None, (read(approval.call_id) for read in _readers)), None)
