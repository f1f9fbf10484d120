"""Spells out the call that may come next: search's best match, a next page, or a smaller read.

A model obeys `next_action`, so a call holds the caller's own arguments, numbers and a catalog's
single words, and never a service's sentences.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from agent_tools.limits import SHOWN_ARGUMENT_BYTES
from agent_tools.registry import INVOKE, Arguments
from agent_tools.services import blanks
from agent_tools.services.mentions import Mentions
from connected_services import limits
from connected_services.execution.advice import spelt_out
from foundation.text import json_fits, levels

Document = dict[str, Any]

_WORD = re.compile(r"[\w.$\[\]-]{1,64}")
# They name one call, and the next is another.
_NOT_REPEATED = ("idempotency_key", "repeat_of")


def offer(arguments: Arguments) -> str:
    """Return the words that follow "make", or "" if the call is too long to show."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return spelt_out(INVOKE, given) if json_fits(given, SHOWN_ARGUMENT_BYTES) else ""


def for_best(matches: list[Document], mentions: Mentions) -> str:
    """Return advice to call the first match, or "". A small model does so without a thought."""
    best, *others = matches
    if best["risk"] != "read_only" and not mentions.asks_to_change(best["path"]):
        return ""
    # Only the caller can choose between two accounts of one service.
    if best.get("operation_arguments") is None or any(m["name"] == best["name"] for m in others):
        return ""
    call = {name: best[name] for name in ("user_service_id", "operation_id", "operation_arguments")}
    if not (all(map(_WORD.fullmatch, _catalog_texts(call))) and (offered := offer(call))):
        return ""
    return f"If the first fits, fill in its blanks and make {offered}"


def _catalog_texts(call: Arguments) -> Iterator[str]:
    for value in chain.from_iterable(levels(call)):
        if isinstance(value, dict):
            yield from value
        elif isinstance(value, str):
            yield from blanks.choices_in(value) if blanks.is_blank(value) else [value]


def after_read(document: Document, arguments: Arguments) -> Document:
    again = {name: value for name, value in arguments.items() if name not in _NOT_REPEATED}
    if document.get("next_page"):
        purpose, call = "For the rest", _for_next_page(document["next_page"], again)
    elif document.get("status") == "retry_required":
        purpose, call = "To look for a word", _for_less(again)
    else:
        return document
    if not (call and (offered := offer(call))):
        return document
    advised = document | {"next_action": f"{document['next_action']} {purpose}, make {offered}"}
    return advised if json_fits(advised, limits.PROJECTION_BYTES) else document


def _for_less(arguments: Arguments) -> Arguments | None:
    return None if arguments.keys() & {"find", "select"} else arguments | {"find": blanks.WORD}


def _for_next_page(page: Document, arguments: Arguments) -> Arguments | None:
    typed = arguments.get("operation_arguments", {})
    # A request with a body may take its position there.
    has_other_place = (
        arguments.keys() & {"body", "document_request", "from_call"} or "body" in typed
    )
    if has_other_place or not (name := page.get("parameter")):
        return None
    position = {name: _position(page)}
    if "operation_id" not in arguments or "query" in arguments:
        return arguments | {"query": arguments.get("query", {}) | position}
    typed = {slot: value for slot, value in typed.items() if slot != name}
    return arguments | {
        "operation_arguments": typed | {"query": (typed.get("query") or {}) | position}
    }


def _position(page: Document) -> str | int:
    cursor = page["cursor"]
    if cursor is None:
        return page["number"] or blanks.NUMBER
    # Digits can say nothing to a model.
    return cursor if str(cursor).isdecimal() else blanks.CURSOR
