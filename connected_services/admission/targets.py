"""Resolves the id or slug in a call to exactly one service instance."""

from collections.abc import Iterable

from connected_services import limits
from connected_services.diagnostics import Diagnostic
from connected_services.nyxid.inventory import Inventory, Listing, Obstacle
from connected_services.proto.contracts_pb2 import ServiceInstance
from foundation.refusals import Refusal, invalid_arguments

_NEVER_CANDIDATES = (Obstacle.SERVICE_NOT_ALLOWED, Obstacle.SERVICE_DISABLED)


def resolve_instance(
    inventory: Inventory, user_service_id: str | None, service_slug: str | None = None
) -> ServiceInstance:
    if user_service_id:
        listing = _by_id(inventory, user_service_id, service_slug)
    elif service_slug:
        listing = _by_slug(inventory, service_slug)
    else:
        raise invalid_arguments("Name the service with `user_service_id` or `service_slug`.")
    if listing.obstacle:
        raise _not_visible(listing.diagnostic())
    return listing.instance


def account_summary(instance: ServiceInstance) -> dict[str, str | None]:
    return {
        "user_service_id": instance.user_service_id,
        "service_slug": instance.service_slug,
        "label": instance.label,
        "credential_source": "org" if instance.HasField("organisation") else "personal",
        "organisation": instance.organisation.name or None,
    }


def why_id_is_absent(inventory: Inventory, given: str) -> Diagnostic:
    """Explain why no account has this id. A model often gives a slug instead."""
    meant = candidates_for_slug(inventory, given)
    if not meant:
        return inventory.why_absent("this user_service_id", user_service_id=given)
    next_action = ids_in_place_of(given, (listing.instance for listing in meant))
    if all(listing.obstacle for listing in meant):
        next_action = f"{meant[0].diagnostic().next_action} {next_action}"
    return Diagnostic("SLUG_GIVEN_AS_ID", "This is a slug, and not an id.", next_action, given)


def ids_in_place_of(slug: str, instances: Iterable[ServiceInstance]) -> str:
    """Return advice that lists the ids of the accounts with this slug, or "" if there are none."""
    meant = [instance for instance in instances if _has_slug(instance, slug)]
    if len(meant) < 2:
        return f"Use the user_service_id {meant[0].user_service_id}." if meant else ""
    shown = meant[: limits.INVENTORY_PAGE]
    choices = ", ".join(f"{each.user_service_id} ({each.service_slug})" for each in shown)
    return f"Use the user_service_id of the one you mean, of {len(meant)} accounts: {choices}."


def _by_id(inventory: Inventory, user_service_id: str, slug: str | None) -> Listing:
    for listing in inventory.listings:
        if listing.instance.user_service_id != user_service_id:
            continue
        if slug and not _has_slug(listing.instance, slug):
            raise Refusal(
                "NYXID_OPERATION_AUTHORITY_DRIFT",
                "`user_service_id` and `service_slug` name different services.",
                "Give only the one that names the service you mean.",
                status=409,
            )
        return listing
    raise _not_visible(why_id_is_absent(inventory, user_service_id))


def _by_slug(inventory: Inventory, slug: str) -> Listing:
    candidates = candidates_for_slug(inventory, slug)
    if not candidates:
        raise _not_visible(inventory.why_absent("this service_slug"))
    if len(candidates) > 1:
        raise Refusal(
            "operation_ambiguous",
            f"{len(candidates)} accounts match this service_slug.",
            "Choose one of details.candidates and call again with its user_service_id.",
            status=409,
            candidates=[
                {**account_summary(listing.instance), "ready": listing.obstacle is None}
                for listing in candidates[: limits.INVENTORY_PAGE]
            ],
        )
    return candidates[0]


def candidates_for_slug(inventory: Inventory, slug: str) -> list[Listing]:
    matches = [listing for listing in inventory.listings if _has_slug(listing.instance, slug)]
    # A temporarily unusable account may be the intended one, so it is still a candidate.
    return [listing for listing in matches if listing.obstacle not in _NEVER_CANDIDATES] or matches[
        :1
    ]


def _has_slug(instance: ServiceInstance, slug: str) -> bool:
    return slug.casefold() in (instance.service_slug.casefold(), instance.catalog_slug.casefold())


def _not_visible(diagnostic: Diagnostic) -> Refusal:
    return Refusal(
        "operation_not_visible",
        diagnostic.message,
        diagnostic.next_action,
        status=404,
        diagnostics=[diagnostic.document()],
    )
