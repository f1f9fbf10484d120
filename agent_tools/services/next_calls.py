"""Spells out the call that would take a read further: its next page, or less of a large answer.

A model obeys `next_action`, so a call holds the caller's own arguments and numbers, and none of a
service's text.
"""

from typing import Any

from agent_tools.limits import SHOWN_ARGUMENT_BYTES
from agent_tools.registry import INVOKE, Arguments
from agent_tools.services import blanks
from connected_services import limits
from connected_services.execution.advice import spelt_out
from connected_services.execution.projection import SHRINK_IT
from foundation.text import json_fits

Document = dict[str, Any]

# They name one call, and the next is another.
_NOT_REPEATED = ("idempotency_key", "repeat_of")


def offer(arguments: Arguments) -> str:
    """Return the words that follow "make", or "" if the call is too long to show."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return spelt_out(INVOKE, given) if json_fits(given, SHOWN_ARGUMENT_BYTES) else ""


def after_read(document: Document, arguments: Arguments) -> Document:
    again = {name: value for name, value in arguments.items() if name not in _NOT_REPEATED}
    if document.get("next_page"):
        purpose, call = "For the rest", _for_next_page(document["next_page"], again)
    elif (document.get("retry_hints") or {}).get("retry_guidance") == SHRINK_IT:
        purpose, call = "To look for a word", again | {"find": blanks.WORD}
    else:
        return document
    if not (call and (offered := offer(call))):
        return document
    advised = document | {"next_action": f"{document['next_action']} {purpose}, make {offered}"}
    return advised if json_fits(advised, limits.PROJECTION_BYTES) else document


def _for_next_page(page: Document, arguments: Arguments) -> Arguments | None:
    name, typed = page.get("parameter"), arguments.get("operation_arguments", {})
    # A request with a body may take its position there.
    has_body = arguments.get("body") or typed.get("body")
    if not name or has_body or arguments.keys() & {"document_request", "from_call"}:
        return None
    query, position = arguments.get("query", {}) | (typed.get("query") or {}), _position(page)
    if str(position) == str(query.get(name)):
        return None
    query[name] = position
    if "operation_id" not in arguments:
        return arguments | {"query": query}
    # It may have come outside its slot.
    typed = {slot: value for slot, value in typed.items() if slot != name}
    return arguments | {"query": None, "operation_arguments": typed | {"query": query}}


def _position(page: Document) -> str | int:
    cursor = page["cursor"]
    if cursor is None:
        return page["number"] or blanks.NUMBER
    # Digits can say nothing to a model.
    return cursor if str(cursor).isdecimal() else blanks.CURSOR
