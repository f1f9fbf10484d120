"""Checks of NyxID's records for the resources that would complete a browser action."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from connected_services.callers.caller import Caller
from connected_services.models.browser_action import Journey
from connected_services.nyxid import records
from connected_services.nyxid.records import AgentKey

Wanted = dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    # Resources as the caller is shown them, by id.
    fitting: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Why something that comes close does not count, by id.
    shortfalls: dict[str, str] = field(default_factory=dict)
    blind_spot: str = ""


def of_connection(caller: Caller, wanted: Wanted) -> Evidence:
    inventory, scopes = caller.inventory, set(wanted["scopes"])
    evidence = Evidence(
        blind_spot=""
        if inventory.shows_everything
        else "An Agent Key sees only what it is allowed, so the person must also allow it this."
    )
    for listing in inventory.listings:
        instance = listing.instance
        if instance.catalog_slug.casefold() != wanted["service_slug"].casefold():
            continue
        missing = scopes - set(instance.granted_scopes)
        if listing.obstacle:
            evidence.shortfalls[instance.user_service_id] = listing.diagnostic().message
        elif missing and instance.granted_scopes:
            lacks = f"{instance.service_slug} lacks {len(missing)} of the requested scopes."
            evidence.shortfalls[instance.user_service_id] = lacks
        else:
            evidence.fitting[instance.user_service_id] = {
                "user_service_id": instance.user_service_id,
                "service_slug": instance.service_slug,
                "label": instance.label,
                "scopes_verified": not missing if scopes else None,
            }
    return evidence


def of_new_key(caller: Caller, wanted: Wanted) -> Evidence:
    evidence, services = Evidence(), wanted["service_ids"]
    for key in records.read_agent_keys(caller.credential):
        if key.name.casefold() != wanted["name"].casefold():
            continue
        is_restricted = key.allow_all_services is False
        if services is None or (is_restricted and key.allowed_service_ids == set(services)):
            evidence.fitting[key.id] = key_summary(key)
        else:
            evidence.shortfalls[key.id] = "A key of this name allows other services than asked."
    return evidence


def of_rotation(caller: Caller, wanted: Wanted) -> Evidence:
    keys = records.read_agent_keys(caller.credential)
    # Older NyxIDs name no predecessor. A rotation keeps the key's name.
    successors = {
        key.id: key_summary(key)
        for key in keys
        if key.rotation_predecessor_id == wanted["key_id"]
        or (not key.rotation_predecessor_id and key.name == wanted["name"])
    }
    if any(key.id == wanted["key_id"] for key in keys):
        return Evidence(shortfalls={wanted["key_id"]: "The old key has not been revoked."})
    if not successors:
        return Evidence(shortfalls={wanted["key_id"]: "The old key is gone, with no successor."})
    return Evidence(successors)


def key_summary(key: AgentKey) -> dict[str, Any]:
    return {"key_id": key.id, "name": key.name, "expires_at": key.expires_at or None}


CHECKS: dict[str, Callable[[Caller, Wanted], Evidence]] = {
    Journey.CONNECT_SERVICE: of_connection,
    Journey.CREATE_KEY: of_new_key,
    Journey.ROTATE_KEY: of_rotation,
}
