"""Names the record that a write made or changed, for its receipt."""

from contextlib import suppress
from typing import Any

from connected_services.execution import payloads
from connected_services.limits import LABEL_CHARS
from connected_services.models import Call
from connected_services.vault import VaultKeyMissing
from foundation.text import one_line

_NAMING_FIELDS = ("title", "name", "subject", "summary", "label", "text", "message", "content")


def name_of(write: Call) -> str:
    """Return what the request calls the record, for as long as the request is kept."""
    with suppress(VaultKeyMissing):
        if request := payloads.frozen_request(write.pk):
            return _name_in(request.body)
    return ""


def identifiers_of(write: Call) -> list[str]:
    """Return what finds the record at its service, first the one that a person would use."""
    given = write.identifiers
    known = {
        "number": given.get("number", given.get("iid")),
        "id": write.resource_id or None,
        "address": given.get("html_url"),
    }
    return [f"{kind} {value}" for kind, value in known.items() if value is not None]


def _name_in(body: Any) -> str:
    if not isinstance(body, dict):
        return ""
    # Many services wrap the record, as in {"issue": {…}} or {"fields": {…}}.
    records = [body, *body.values()] if len(body) == 1 else [body]
    found = (each.get(f) for each in records if isinstance(each, dict) for f in _NAMING_FIELDS)
    return next(filter(None, (one_line(value, LABEL_CHARS) for value in found)), "")
