"""Lists, mints and revokes a person's Agent Keys, with their own token."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import uuid4

from connected_services import limits
from connected_services.nyxid import management, transport
from connected_services.nyxid.credentials import KEY_PREFIXES, Credential
from connected_services.nyxid.errors import envelope
from connected_services.nyxid.management import route
from connected_services.proto.contracts_pb2 import ProxyRequest
from foundation.refusals import BadGateway, Forbidden, Refusal, Unauthorized, Unavailable
from foundation.text import is_identifier, one_line

# A key cannot ask NyxID for its own id, but the listing shows its first eight digits.
KEY = re.compile(rf"(?:{'|'.join(KEY_PREFIXES)})(?P<shown>[0-9a-f]{{8}})[0-9a-f]{{56}}")


class Failed(Exception):
    """A key could not be planned, minted or revoked. The message is shown to a person."""

    def __init__(
        self, message: str, *, is_unclear: bool = False, kind: type[Refusal] = BadGateway
    ) -> None:
        super().__init__(message)
        # NyxID may have done it all the same.
        self.is_unclear = is_unclear
        # The type of refusal to report it as.
        self.kind = kind


@dataclass(frozen=True)
class Minted:
    id: str
    credential: Credential


def plan(owner: Credential, service_ids: Collection[str]) -> dict[str, Any]:
    """Return the fields that restrict a key to exactly these services. Nothing is changed."""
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
    """Revoke a key. One that NyxID does not know counts as revoked."""
    _send(owner, management.change("DELETE", route("api-keys", key_id)), may_be_absent=True)


def _send(owner: Credential, request: ProxyRequest, *, may_be_absent: bool = False) -> Any:
    try:
        answer = management.send(
            request, owner, idempotency_key=str(uuid4()), timeout=limits.NYXID_TIMEOUT
        )
    except transport.TransportError as error:
        is_unclear = isinstance(error, transport.NoAnswer)
        raise Failed(str(error), is_unclear=is_unclear, kind=Unavailable) from error
    refused = envelope(answer)
    if answer.is_success or (may_be_absent and refused and refused.code == 1003):
        return answer.json if isinstance(answer.json, dict) else {}
    message = f"NyxID answered {answer.status}" + (f": {refused.message}" if refused else ".")
    if 400 <= answer.status < 500:
        raise Failed(
            message, kind={401: Unauthorized, 429: Unavailable}.get(answer.status, Forbidden)
        )
    raise Failed(message, is_unclear=True)


@dataclass(frozen=True)
class ListedKey:
    id: str
    name: str
    prefix: str
    callback_url: str
    # None if it reaches every service of its owner's.
    service_count: int | None

    def could_be(self, key: Credential) -> bool:
        match = KEY.fullmatch(key.secret)
        return match is not None and self.prefix.endswith(match["shown"])


def active_keys(owner: Credential) -> list[ListedKey]:
    rows, _ = management.read_list(owner, "list of keys", management.route("api-keys"), "keys")
    return [_listed(r) for r in rows if is_identifier(r.get("id")) and r.get("is_active", True)]


def _listed(row: dict[str, Any]) -> ListedKey:
    services = row.get("allowed_service_ids")
    is_restricted = row.get("allow_all_services") is False
    count = len(services) if isinstance(services, list) else 0
    return ListedKey(
        id=row["id"],
        name=one_line(row.get("name"), limits.LABEL_CHARS),
        prefix=one_line(row.get("key_prefix"), limits.LABEL_CHARS),
        callback_url=one_line(row.get("callback_url"), limits.PATH_CHARS),
        service_count=count if is_restricted else None,
    )
