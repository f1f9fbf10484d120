"""Minting and revoking a restricted Agent Key, with its owner's own token."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import uuid4

from connected_services import limits
from connected_services.nyxid import management, transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import envelope
from connected_services.nyxid.management import route
from connected_services.proto.contracts_pb2 import ProxyRequest
from foundation.text import is_identifier


class Failed(Exception):
    """Its text is for a person."""

    def __init__(self, message: str, *, is_unclear: bool = False, status: int = 502) -> None:
        super().__init__(message)
        # NyxID may have done it all the same.
        self.is_unclear = is_unclear
        self.status = status


@dataclass(frozen=True)
class Minted:
    id: str
    credential: Credential


def plan(owner: Credential, service_ids: Collection[str]) -> dict[str, Any]:
    """The fields that restrict a key to exactly these services. Nothing is changed."""
    scope: dict[str, Any] = {"allow_all_services": False, "allow_all_nodes": False}
    scope |= {"allowed_service_ids": sorted(service_ids), "allowed_node_ids": []}
    if not service_ids:
        return scope
    wanted = {"selected_service_ids": scope["allowed_service_ids"]}
    match _send(owner, management.change("POST", route("api-keys", "scope-plan"), wanted)):
        case {
            "allowed_service_ids": list(services),
            "allowed_node_ids": list(nodes),
            "normalized_grant_digest": str(digest),
        } if sorted(map(str, services)) == scope["allowed_service_ids"]:
            return scope | {"allowed_node_ids": nodes, "scope_plan_digest": digest}
    raise Failed("NyxID's plan is not for exactly these services.")


def mint(owner: Credential, name: str, scope: dict[str, Any], expires_at: datetime) -> Minted:
    wanted = {"name": name, "scopes": "proxy", "expires_at": expires_at.isoformat(), **scope}
    made = _send(owner, management.change("POST", route("api-keys"), wanted))
    key = Credential(str(made.get("full_key")))
    if not (is_identifier(made.get("id")) and key.is_key and re.fullmatch(r"[!-~]+", key.secret)):
        raise Failed("NyxID's answer holds no key.", is_unclear=True)
    allowed = made.get("allowed_service_ids") or []
    if made.get("allow_all_services") or any(
        s not in scope["allowed_service_ids"] for s in allowed
    ):
        raise Failed("NyxID made a key that reaches more than was asked.", is_unclear=True)
    return Minted(made["id"], key)


def revoke(owner: Credential, key_id: str) -> None:
    """A key that NyxID does not know counts as revoked."""
    _send(owner, management.change("DELETE", route("api-keys", key_id)), may_be_absent=True)


def _send(owner: Credential, request: ProxyRequest, *, may_be_absent: bool = False) -> Any:
    try:
        answer = management.send(
            request, owner, idempotency_key=str(uuid4()), timeout=limits.NYXID_TIMEOUT
        )
    except transport.TransportError as error:
        is_unclear = isinstance(error, transport.NoAnswer)
        raise Failed(str(error), is_unclear=is_unclear, status=503) from error
    refused = envelope(answer)
    if answer.is_success or (may_be_absent and refused and refused.code == 1003):
        return answer.json if isinstance(answer.json, dict) else {}
    message = f"NyxID answered {answer.status}" + (f": {refused.message}" if refused else ".")
    if 400 <= answer.status < 500:
        raise Failed(message, status={401: 401, 429: 503}.get(answer.status, 403))
    raise Failed(message, is_unclear=True)
