"""Extracts a record's identifiers from a write's answer, for its receipt. Free text is left out."""

import re
from itertools import islice
from typing import Any
from urllib.parse import unquote

from jsonpointer import JsonPointerException, resolve_pointer

from connected_services import limits
from connected_services.nyxid.transport import Answer
from connected_services.proto.contracts_pb2 import Profile, Receipt
from foundation.limits import IDENTIFIER_CHARS
from foundation.numbers import is_number
from foundation.text import is_identifier, json_text

_USUAL = ("id", "number", "iid", "sha", "sid", "ts", "uuid", "html_url")
_OTHER_ID = re.compile(r"\w{1,60}_id", re.ASCII)


def identifiers_in(record: Any, profile: Profile) -> dict[str, Any]:
    """Return a bounded number of identifiers: the profile's, then the usual ones, then `*_id`."""
    found = {name: _at(record, at) for name, at in sorted(profile.identifier_pointers.items())}
    if isinstance(record, dict):
        for name in (*_USUAL, *filter(_OTHER_ID.fullmatch, record)):
            if found.get(name) is None:
                found[name] = record.get(name)
    usable = ((name, value) for name, value in found.items() if _is_short_scalar(value))
    return dict(islice(usable, limits.RECEIPT_IDENTIFIERS))


def add_identifiers(receipt: Receipt, identifiers: dict[str, Any]) -> None:
    receipt.identifiers_json = json_text(identifiers) if identifiers else ""
    # On Gitea and GitLab, a route that takes a number would find another record by this one's id.
    for name in ("number", "iid"):
        if name in identifiers and receipt.resource_id not in ("", str(identifiers[name])):
            advice = f"Where a path wants its {name}, use identifiers.{name}, not resource_id."
            receipt.next_action = f"{receipt.next_action} {advice}".strip()


def resource_id_in(answer: Answer, profile: Profile) -> str:
    found = _at(answer.json, profile.resource_id_pointer or "/id")
    if found is None and answer.status == 201:
        location = answer.headers.get("location", "").partition("?")[0]
        found = unquote(location.rstrip("/").rpartition("/")[2])
    return as_resource_id(found)


def as_resource_id(value: Any) -> str:
    return str(value) if type(value) in (str, int) and is_identifier(str(value)) else ""


def _at(document: Any, pointer: str) -> Any:
    try:
        return resolve_pointer(document, pointer)
    except (JsonPointerException, TypeError):
        return None


def _is_short_scalar(value: Any) -> bool:
    text = str(value) if isinstance(value, str) or is_number(value) else ""
    # Of all white space, only the space itself counts as printable.
    return 0 < len(text) <= IDENTIFIER_CHARS and text.isprintable() and " " not in text
