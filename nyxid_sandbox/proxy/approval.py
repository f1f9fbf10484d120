"""NyxID's own approvals, which hold the call until someone decides."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.wire import Json, new_id

_FAILURES = {
    "rejected": ("Approval request was rejected", "approval_denied", "rejected"),
    "expired": ("Approval request expired", "approval_expired", "expired"),
    "timed_out": ("Approval request timed out", "approval_wait_timed_out", "unavailable"),
}


@dataclass(frozen=True)
class Approval:
    outcome: Literal["approved", "rejected", "expired", "timed_out"]
    after: float

    async def wait(self, nyxid_url: str) -> None:
        await asyncio.sleep(self.after)
        if self.outcome != "approved":
            raise approval_failure(self.outcome, nyxid_url)


def approval_request(nyxid_url: str) -> Json:
    return {"request_id": new_id(), "approve_url": f"{nyxid_url}/approvals/history"}


def approval_failure(outcome: str, nyxid_url: str) -> NyxIdError:
    reason, code, status = _FAILURES[outcome]
    details = {"code": code, "status": status}
    return NyxIdError(7001, reason, details=details, **approval_request(nyxid_url))
