"""One account's approval settings, the calls that they hold, and the grants that follow."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.proxy.approval import approval_failure
from nyxid_sandbox.wire import Json, new_id, timestamp

DEFAULT_SETTINGS = {
    "approval_required": False,
    "approval_timeout_secs": 30,
    "grant_expiry_days": 30,
}


@dataclass(frozen=True)
class Requester:
    type: str
    id: str
    label: str | None


@dataclass(kw_only=True)
class HeldCall:
    # The catalog id, or a custom service's own.
    service_id: str
    service_name: str
    service_slug: str
    requester: Requester
    method: str
    path: str
    id: str = field(default_factory=new_id)
    mode: str = "per_request"
    status: str = "pending"
    created_at: str = field(default_factory=timestamp)
    expires_at: str = ""
    decided_at: str | None = None
    decision_key: str | None = None
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    def describe(self) -> Json:
        return {
            "id": self.id,
            "service_name": self.service_name,
            "service_slug": self.service_slug,
            "requester_type": self.requester.type,
            "requester_label": self.requester.label,
            "operation_summary": f"proxy:{self.method} {self.path}",
            "action_description": f"{self.method} {self.path}",
            "http_method": self.method,
            "resource": self.path,
            "approval_mode": self.mode,
            "status": self.status,
            "created_at": self.created_at,
            "decided_at": self.decided_at,
            "decision_channel": self.decided_at and "web",
        }


@dataclass
class Desk:
    settings: Json = field(default_factory=DEFAULT_SETTINGS.copy)
    configs: dict[str, Json] = field(default_factory=dict)
    requests: dict[str, HeldCall] = field(default_factory=dict)
    grants: dict[str, Json] = field(default_factory=dict)

    def live_grants(self) -> list[Json]:
        return [grant for grant in self.grants.values() if grant["expires_at"] > timestamp()]

    async def pass_or_hold(self, call: HeldCall, nyxid_url: str) -> None:
        config = self.configs.get(call.service_id, {})
        is_required = config.get("approval_required", self.settings["approval_required"])
        effect = config.get("default_effect") or ("require_approval" if is_required else None)
        if effect == "deny":
            raise NyxIdError(1002, "Operation denied by approval policy")
        call.mode = config.get("approval_mode", call.mode)
        if effect != "require_approval" or (call.mode == "grant" and self._is_granted(call)):
            return

        patience = self.settings["approval_timeout_secs"]
        call.expires_at = _from_now(seconds=patience)
        self.requests[call.id] = call
        with suppress(TimeoutError):
            await asyncio.wait_for(call.decided.wait(), patience)
        if call.status == "pending":
            call.status = "expired"
        if call.status != "approved":
            failure = approval_failure(call.status, nyxid_url)
            failure.envelope["request_id"] = call.id
            raise failure

    def decide(self, call: HeldCall, approved: bool, key: str | None, seconds: int | None) -> None:
        status = "approved" if approved else "rejected"
        if call.status == "expired":
            raise NyxIdError(1002, "Approval request expired")
        if call.status != "pending":
            if key and (key, status) == (call.decision_key, call.status):
                return
            raise NyxIdError(1004, "Approval request already decided")
        call.status, call.decided_at, call.decision_key = status, timestamp(), key
        if approved and call.mode == "grant":
            self._grant(call, seconds or self.settings["grant_expiry_days"] * 24 * 3600)
        call.decided.set()

    def _is_granted(self, call: HeldCall) -> bool:
        wanted = (call.service_id, call.requester.id)
        return any((g["service_id"], g["requester_id"]) == wanted for g in self.live_grants())

    def _grant(self, call: HeldCall, seconds: int) -> None:
        grant_id = new_id()
        self.grants[grant_id] = {
            "id": grant_id,
            "service_id": call.service_id,
            "service_name": call.service_name,
            "requester_type": call.requester.type,
            "requester_id": call.requester.id,
            "requester_label": call.requester.label,
            "scope": None,
            "granted_at": timestamp(),
            "expires_at": _from_now(seconds=seconds),
        }


def _from_now(*, seconds: float) -> str:
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(timespec="microseconds")
