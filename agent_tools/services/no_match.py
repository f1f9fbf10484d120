"""Diagnostics for an inventory query that matches nothing: related and connectable services."""

from collections import Counter
from collections.abc import Iterable

from agent_tools.services.ranking.english import PRONOUNS
from agent_tools.services.ranking.words import Terms, Vocabulary
from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.diagnostics import Diagnostic
from connected_services.nyxid import console
from connected_services.nyxid.inventory import Listing
from connected_services.nyxid.public_catalog import Connectable, read_public_catalog
from connected_services.proto.contracts_pb2 import ServiceInstance
from foundation.refusals import Refusal

# Catalog slugs start with `api` or `llm`, so those tell no service from another.
_EMPTY_WORDS = PRONOUNS | {"api", "llm"}


def names_of(instance: ServiceInstance) -> str:
    names = [instance.label, instance.service_slug, instance.service_name, instance.catalog_slug]
    return " ".join([*names, instance.organisation.name]).casefold()


def diagnose(caller: Caller, query: str) -> list[Diagnostic]:
    inventory, wanted = caller.inventory, name_words(query)
    related = [row for row in inventory.listings if wanted & name_words(names_of(row.instance))]
    diagnostics = [_related(row) for row in related[: limits.SUGGESTIONS]]
    if not related:
        diagnostics.append(inventory.why_absent("this query"))
    try:
        offered = read_public_catalog(caller.credential)
    except Refusal as refusal:
        return [*diagnostics, Diagnostic(refusal.code, refusal.message, refusal.next_action)]
    connected = {row.instance.catalog_slug for row in inventory.listings}
    return (
        diagnostics
        + [
            _connectable(entry, wanted, is_surely_absent=inventory.proves_absence)
            for entry in _closest(offered, wanted)
            if entry.slug not in connected
        ][: limits.SUGGESTIONS]
    )


def _related(row: Listing) -> Diagnostic:
    if row.obstacle:
        return row.diagnostic()
    return Diagnostic(
        "SERVICE_RELATED",
        f"{row.instance.service_slug} is ready, and matches part of the query.",
        "Use it if it is the one meant.",
        row.instance.user_service_id,
        row.instance.service_slug,
    )


def _closest(entries: Iterable[Connectable], wanted: Terms) -> list[Connectable]:
    """Return the entries whose names best match the query, or else those whose descriptions do."""
    named = Counter({e: len(wanted & name_words(f"{e.slug} {e.name}")) for e in entries})
    if most := max(named.values(), default=0):
        return [entry for entry, count in named.items() if count == most]
    return [entry for entry in named if wanted and wanted <= name_words(entry.description)]


def _connectable(entry: Connectable, wanted: Terms, *, is_surely_absent: bool) -> Diagnostic:
    next_action = "Give the owner connect_url. Then this credential must be allowed to use it."
    if not is_surely_absent:
        next_action = (
            "Ask the owner. If they have connected it, they need only allow this credential "
            "to use it. If not, give them connect_url."
        )
    # Sharing "Google" does not make Google Drive the answer to "google sheets".
    is_named = name_words(entry.name) <= wanted
    is_described = wanted <= name_words(f"{entry.slug} {entry.name} {entry.description}")
    caveat = "" if is_named or is_described else ", which matches only part of the query"
    return Diagnostic(
        "SERVICE_CAN_BE_CONNECTED",
        f"NyxID can connect {entry.name}{caveat}.",
        next_action,
        catalog_slug=entry.slug,
        connect_url=console.connect_url(entry.slug),
    )


def name_words(text: str) -> Terms:
    # Folded first, so that GitHub and github are one word.
    return Vocabulary()[text.casefold()] - _EMPTY_WORDS
