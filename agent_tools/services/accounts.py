"""Resolves the account that a model names, and shows the real ones if it made that name up."""

import re

from agent_tools.limits import OFFERED_ACCOUNTS
from agent_tools.services.no_match import name_words
from connected_services.admission.targets import candidates_for_slug, resolve_instance
from connected_services.execution.advice import START_WITH_SEARCH
from connected_services.nyxid.inventory import Inventory
from connected_services.proto.contracts_pb2 import ServiceInstance
from foundation.refusals import Refusal

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_ABSENT = ("SERVICE_NOT_CONNECTED", "SERVICE_UNVERIFIED")


def is_uuid(text: str) -> bool:
    return bool(_UUID.fullmatch(text))


def is_a_name(inventory: Inventory, user_service_id: str) -> bool:
    """Whether this is a model's word for an account, and not an id, even of one that is gone."""
    ids = {listing.instance.user_service_id for listing in inventory.listings}
    return user_service_id not in {"", *ids} and not is_uuid(user_service_id)


def named_in(inventory: Inventory, text: str) -> list[ServiceInstance]:
    """Return the accounts, ready or not, that have this slug or a whole name in this text."""
    if text and (by_slug := candidates_for_slug(inventory, text)):
        return [row.instance for row in by_slug]
    words = name_words(text)

    def is_named(each: ServiceInstance) -> bool:
        names = (each.service_slug, each.catalog_slug, each.label, each.service_name)
        return any(name and name <= words for name in map(name_words, names))

    return [row.instance for row in inventory.listings if is_named(row.instance)]


def meant_by(inventory: Inventory, name: str) -> list[ServiceInstance]:
    """`org_tracker` holds the slug `tracker`, but may mean any account of that service."""
    named = named_in(inventory, name)
    if candidates_for_slug(inventory, name):
        return named
    services = {instance.catalog_slug for instance in named} - {""}
    return named + [
        row.instance for row in inventory.listings if row.instance.catalog_slug in services
    ]


def choices(instances: list[ServiceInstance]) -> list[dict[str, str]]:
    return [{"user_service_id": each.user_service_id, "label": each.label} for each in instances]


def resolve(
    inventory: Inventory, user_service_id: str | None, service_slug: str | None = None
) -> ServiceInstance:
    try:
        return resolve_instance(inventory, user_service_id, service_slug)
    except Refusal as refusal:
        is_absent = any(each["code"] in _ABSENT for each in refusal.details.get("diagnostics", []))
        if is_absent and 0 < len(inventory.ready) <= OFFERED_ACCOUNTS:
            refusal.details["accounts"] = choices(inventory.ready)
            refusal.next_action = (
                "Only details.accounts are ready. For another, ask the owner to look in NyxID. "
                f"{START_WITH_SEARCH}"
            )
        raise
