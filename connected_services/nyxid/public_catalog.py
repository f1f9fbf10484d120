"""The services that NyxID can connect, from `/catalog`. An entry proves no connection."""

from dataclasses import dataclass

from connected_services import limits
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.sources import Source
from foundation.text import is_identifier, one_line

PUBLIC_CATALOG = Source(
    "list of connectable services",
    "/api/v1/catalog",
    limits.INVENTORY_BYTES,
    unavailable_code="NYXID_PUBLIC_CATALOG_UNAVAILABLE",
    invalid_code="NYXID_PUBLIC_CATALOG_UNAVAILABLE",
    denied_code="NYXID_PUBLIC_CATALOG_UNAVAILABLE",
    when_denied="Ask the owner to look for the service in NyxID.",
    when_unavailable="Try again shortly, or ask the owner to look for the service in NyxID.",
)


@dataclass(frozen=True)
class Connectable:
    slug: str
    name: str
    description: str


def read_public_catalog(credential: Credential) -> list[Connectable]:
    entries = PUBLIC_CATALOG.read(credential).get("entries")
    if not isinstance(entries, list):
        raise PUBLIC_CATALOG.invalid("it has no list of entries")
    return [
        Connectable(
            entry["slug"],
            one_line(entry.get("name"), limits.LABEL_CHARS) or entry["slug"],
            one_line(entry.get("description"), limits.DESCRIPTION_CHARS),
        )
        for entry in entries
        if isinstance(entry, dict)
        and is_identifier(entry.get("slug"))
        and entry.get("service_type") in ("http", None)
    ]
