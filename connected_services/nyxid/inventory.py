"""The caller's connected services, from `/keys`. Read afresh for every request."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from connected_services import limits, wire
from connected_services.diagnostics import Diagnostic
from connected_services.nyxid import skill_refs
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.sources import Source
from connected_services.nyxid.versions import OLDEST_COMPLETE
from connected_services.proto.contracts_pb2 import Organisation, ServiceInstance
from foundation.limits import IDENTIFIER_CHARS
from foundation.text import is_identifier, one_line

KEYS = Source(
    "service inventory",
    "/api/v1/keys",
    limits.INVENTORY_BYTES,
    unavailable_code="NYXID_SERVICE_INVENTORY_FAILED",
    invalid_code="NYXID_SERVICE_INVENTORY_CONTRACT_INVALID",
    denied_code="NYXID_SERVICE_INVENTORY_CREDENTIAL_DENIED",
    when_denied="Use an access token, a delegation token with account:read, or, with NyxID "
    f"{OLDEST_COMPLETE} or later, an Agent Key.",
)


class Obstacle(Enum):
    """Why a listed service cannot be used, and the next action that fixes it."""

    SERVICE_NOT_ALLOWED = (
        "is connected, but this credential is not allowed to use it",
        "Ask its owner to grant this credential the service in NyxID.",
    )
    SERVICE_IDENTITY_CONFLICT = (
        "is listed more than once, with conflicting facts",
        "Ask its owner to check the connection in NyxID.",
    )
    SERVICE_DISABLED = ("is switched off", "Ask its owner to switch it on in NyxID.")
    SERVICE_NOT_HTTP = ("is not an HTTP service", "Choose an HTTP service.")
    SERVICE_CREDENTIAL_EXPIRED = (
        "has an expired credential",
        "Ask its owner to reconnect it in NyxID.",
    )
    SERVICE_CREDENTIAL_UNUSABLE = (
        "has a missing, revoked or unfinished credential",
        "Ask its owner to reconnect it in NyxID.",
    )
    SERVICE_NODE_OFFLINE = (
        "is reached through a node that is offline or shutting down",
        "Ask its owner to start the node, then try again.",
    )
    SERVICE_UNVERIFIED = (
        "is listed, but whether it is ready is unverified",
        "Ask its owner to check the connection in NyxID.",
    )


@dataclass(frozen=True)
class Listing:
    instance: ServiceInstance
    obstacle: Obstacle | None
    # NyxID provides it to everyone, and nobody may change it.
    is_auto_connected: bool = False

    def diagnostic(self) -> Diagnostic:
        obstacle = self.obstacle or Obstacle.SERVICE_UNVERIFIED
        finding, next_action = obstacle.value
        instance = self.instance
        return Diagnostic(
            obstacle.name,
            f"{instance.service_slug} {finding}.",
            next_action,
            instance.user_service_id,
            instance.service_slug,
        )


@dataclass(frozen=True)
class Inventory:
    listings: list[Listing]
    # NyxID filters a key's listing, so only a token's listing proves that something is absent.
    shows_everything: bool
    unreadable: list[Diagnostic] = field(default_factory=list)
    # The ids of instances that inherit skills by name, which this listing leaves out.
    with_unlisted_skills: set[str] = field(default_factory=set)

    @property
    def ready(self) -> list[ServiceInstance]:
        return [listing.instance for listing in self.listings if listing.obstacle is None]

    @property
    def proves_absence(self) -> bool:
        return self.shows_everything and not self.unreadable

    def why_empty(self) -> Diagnostic:
        if self.proves_absence:
            next_action = "Ask the owner to connect one in NyxID."
            return Diagnostic("SERVICE_NOT_CONNECTED", "No service is connected.", next_action)
        return Diagnostic(
            "SERVICE_UNVERIFIED",
            "No service is visible to this credential. "
            "Whether none is connected or none is allowed is unverified.",
            "Ask the owner to connect one in NyxID, and to allow this credential to use it.",
        )

    def why_absent(self, wanted: str, user_service_id: str | None = None) -> Diagnostic:
        if self.proves_absence:
            return Diagnostic(
                "SERVICE_NOT_CONNECTED",
                f"No connected service matches {wanted}.",
                "Check the name in the inventory, or ask the owner to connect it in NyxID.",
                user_service_id,
            )
        return Diagnostic(
            "SERVICE_UNVERIFIED",
            f"No service visible to this credential matches {wanted}. "
            "Whether it is not connected or only not allowed is unverified.",
            "Check the name in the inventory, or ask the owner to look in NyxID.",
            user_service_id,
        )


def read_inventory(credential: Credential) -> Inventory:
    rows = KEYS.read(credential).get("keys")
    if not isinstance(rows, list):
        raise KEYS.invalid("it has no list of keys")

    by_id: defaultdict[str, list[Listing]] = defaultdict(list)
    for row in filter(_has_identity, rows):
        obstacle, is_auto = _obstacle(row, credential.claims), row.get("auto_connected") is True
        by_id[row["id"]].append(Listing(_instance(row), obstacle, is_auto))
    # A row that cannot be read still contradicts a readable one with its id.
    unreadable = [row for row in rows if not _has_identity(row)]
    disputed = {row["id"] for row in unreadable if _has_id(row)}
    listings = [
        first
        if first.instance.user_service_id not in disputed and all(row == first for row in others)
        else Listing(first.instance, Obstacle.SERVICE_IDENTITY_CONFLICT)
        for first, *others in by_id.values()
    ]
    listings.sort(key=lambda row: (row.instance.service_slug, row.instance.user_service_id))

    inventory = Inventory(listings, shows_everything=not credential.is_key)
    inventory.with_unlisted_skills.update(
        row["id"] for row in rows if _has_id(row) and skill_refs.withholds_names(row)
    )
    if unreadable:
        inventory.unreadable.append(
            Diagnostic(
                "INVALID_SERVICE_IDENTITY",
                "NyxID listed services without a usable id, slug or owner.",
                "Ask the owner to check these connections in NyxID.",
                count=len(unreadable),
            )
        )
    return inventory


def _has_id(row: Any) -> bool:
    return isinstance(row, dict) and is_identifier(row.get("id"))


def _has_identity(row: Any) -> bool:
    match row:
        case {"credential_source": {"type": "org", "org_id": org_id}} if is_identifier(org_id):
            pass
        case {"credential_source": {"type": "personal"}}:
            pass
        case _:
            return False
    # The slug becomes one segment of the proxy's path.
    return _has_id(row) and is_identifier(row.get("slug")) and wire.is_safe_segment(row["slug"])


def _instance(row: dict[str, Any]) -> ServiceInstance:
    instance = ServiceInstance(
        user_service_id=row["id"],
        service_slug=row["slug"],
        label=one_line(row.get("label"), limits.LABEL_CHARS) or "Connected service",
        service_name=one_line(row.get("name"), limits.LABEL_CHARS),
        catalog_service_id=_word(row.get("catalog_service_id")),
        catalog_slug=_word(row.get("catalog_service_slug")),
        node_id=_word(row.get("node_id")),
        recommended_skill_refs=skill_refs.recommendations_in(row),
        granted_scopes=_words(row.get("granted_scopes")),
    )
    source = row["credential_source"]
    if source["type"] == "org":
        name = one_line(source.get("org_name"), limits.LABEL_CHARS)
        instance.organisation.CopyFrom(
            Organisation(id=source["org_id"], name=name, role=_word(source.get("role")))
        )
    return instance


def _word(value: object) -> str:
    return one_line(value, IDENTIFIER_CHARS)


def _words(values: object) -> list[str]:
    return list(filter(None, map(_word, values))) if isinstance(values, list) else []


def _obstacle(row: dict[str, Any], claims: dict[str, Any]) -> Obstacle | None:
    source = row["credential_source"]
    role_allows = source["type"] == "personal" or source.get("allowed")
    if role_allows is False or not _claims_allow(row, claims):
        return Obstacle.SERVICE_NOT_ALLOWED
    if row.get("is_active") is False:
        return Obstacle.SERVICE_DISABLED
    if row.get("service_type") not in ("http", None):
        return Obstacle.SERVICE_NOT_HTTP
    if row.get("status") in ("expired", "refresh_failed"):
        return Obstacle.SERVICE_CREDENTIAL_EXPIRED
    if row.get("credential_missing") or row.get("status") in ("revoked", "failed", "pending_auth"):
        return Obstacle.SERVICE_CREDENTIAL_UNUSABLE
    node_is_down = row.get("node_id") and row.get("node_status") in ("offline", "draining")
    if node_is_down or row.get("execution_unavailable_reason"):
        return Obstacle.SERVICE_NODE_OFFLINE
    is_ready = (
        role_allows is True
        and row.get("is_active") is True
        and row.get("service_type") == "http"
        and row.get("status") == "active"
        and (not row.get("node_id") or row.get("node_status") == "online")
    )
    return None if is_ready else Obstacle.SERVICE_UNVERIFIED


def _claims_allow(row: dict[str, Any], claims: dict[str, Any]) -> bool:
    """Whether a token's allowlists permit the service and its node."""
    # NyxID applies them at the proxy, but not to this listing.

    def allows(everything: str, listed: str, value: str) -> bool:
        unrestricted, allowed = claims.get(everything), claims.get(listed)
        if unrestricted is None:
            unrestricted = allowed is None
        return unrestricted is True or (isinstance(allowed, list) and value in allowed)

    return allows("allow_all_services", "allowed_service_ids", row["id"]) and (
        not row.get("node_id") or allows("allow_all_nodes", "allowed_node_ids", row["node_id"])
    )
