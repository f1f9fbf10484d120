"""`nyxid_browser_action`: what a person must do on NyxID's own pages, and whether they have."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agent_tools import limits
from agent_tools.management import evidence, pages
from agent_tools.management.actions import ActionTool, read
from agent_tools.management.evidence import Wanted
from agent_tools.management.services import identifier, no_such_service
from agent_tools.registry import Arguments
from agent_tools.services.inventory import IDENTIFIER
from connected_services import audit
from connected_services.callers.caller import Caller
from connected_services.limits import DIAGNOSTICS
from connected_services.models.browser_action import BrowserAction, Journey
from connected_services.nyxid import console, management, records
from connected_services.nyxid.public_catalog import read_public_catalog
from foundation.limits import IDENTIFIER_CHARS
from foundation.refusals import Refusal, TooManyRequests, invalid_arguments
from foundation.text import is_identifier, one_line

_NEXT_ACTIONS = {
    "pending": (
        "Show the person url and steps_for_person. When they say it is done, call this tool "
        "with action: verify. Never ask them for the key or credential."
    ),
    "completed": None,
    "expired": "It was not seen to be done in time. Look at what exists before starting again.",
}
_EXISTED_BEFORE = "One that fits was there before this action began. Only another one will count."
_LIST = {"type": "array", "items": IDENTIFIER, "maxItems": limits.REQUESTED_ITEMS}


def connect_service(caller: Caller, arguments: Arguments) -> dict[str, Any]:
    if not all(map(is_identifier, scopes := arguments.get("scopes", []))):
        message = "Each of `scopes` must be printable, with no space at either end."
        raise invalid_arguments(message, argument="scopes")
    wanted = {"service_slug": _catalog_slug(caller, arguments["service_slug"]), "scopes": scopes}
    already = evidence.of_connection(caller, wanted).fitting
    started = _start(caller, Journey.CONNECT_SERVICE, wanted, already)
    return started | {"findings": [_EXISTED_BEFORE]} if already else started


def create_key(caller: Caller, arguments: Arguments) -> dict[str, Any]:
    # Spaced as NyxID's names are when they are read.
    name = one_line(identifier(arguments, "name"), IDENTIFIER_CHARS)
    wanted = {"name": name, "service_ids": arguments.get("service_ids")}
    already = [key.id for key in records.read_agent_keys(caller.credential)]
    if service_ids := wanted["service_ids"]:
        known = {each.instance.user_service_id: each.instance for each in caller.inventory.listings}
        if unknown := [each for each in service_ids if each not in known]:
            raise no_such_service(unknown[0], list(known.values()))
        wanted["service_slugs"] = [known[each].service_slug for each in service_ids]
    return _start(caller, Journey.CREATE_KEY, wanted, already)


def rotate_key(caller: Caller, arguments: Arguments) -> dict[str, Any]:
    keys = records.read_agent_keys(caller.credential)
    meant = [key for key in keys if arguments["key"] in (key.id, key.name)]
    if len(meant) != 1:
        candidates = [evidence.key_summary(key) for key in meant or keys][: limits.RECORDS_PER_PAGE]
        choose = "Choose one of details.candidates, and give its key_id."
        if not keys:
            raise management.not_found("Agent Key", "There is none to rotate. Create one.")
        if not meant:
            raise management.not_found("Agent Key", choose, candidates=candidates)
        message = f"{len(meant)} keys have this name."
        raise Refusal("operation_ambiguous", message, choose, status=409, candidates=candidates)
    wanted = {"key_id": meant[0].id, "name": meant[0].name}
    return _start(caller, Journey.ROTATE_KEY, wanted, [key.id for key in keys])


def verify(caller: Caller, arguments: Arguments) -> dict[str, Any]:
    action = _find(caller, arguments["action_request_id"])
    if action.status != "pending":
        return _document(action)
    seen = evidence.CHECKS[action.journey](caller, action.wanted)
    new = [resource for id_, resource in seen.fitting.items() if id_ not in action.there_before]
    if not new:
        shortfalls = list(seen.shortfalls.values())[:DIAGNOSTICS]
        findings = [*shortfalls, _EXISTED_BEFORE if seen.fitting else "", seen.blind_spot]
        return _document(action, filter(None, findings))
    with transaction.atomic():
        if BrowserAction.objects.filter(pk=action.pk, resource__isnull=True).update(
            resource=new[0]
        ):
            audit.record_action(caller, "browser_action", _target(action), outcome="completed")
    action.refresh_from_db()
    return _document(action)


def _catalog_slug(caller: Caller, given: str) -> str:
    """Return the slug as NyxID's catalog spells it, or refuse with the closest matches."""
    slugs = {entry.slug.casefold(): entry.slug for entry in read_public_catalog(caller.credential)}
    if given.casefold() not in slugs:
        candidates = [slugs[slug] for slug in get_close_matches(given.casefold(), slugs)]
        lead = "Use one of details.candidates, or ask" if candidates else "Ask"
        next_action = f"{lead} the person to add it as a custom service."
        raise management.not_found("catalog entry", next_action, candidates=candidates)
    return slugs[given.casefold()]


def _start(
    caller: Caller, journey: Journey, wanted: Wanted, there_before: Iterable[str]
) -> dict[str, Any]:
    now = timezone.now()
    BrowserAction.objects.filter(expires_at__lt=now - limits.BROWSER_ACTION_RETENTION).delete()
    still_open = _actions_of(caller).filter(resource__isnull=True, expires_at__gt=now)
    if still_open.count() >= limits.OPEN_BROWSER_ACTIONS:
        raise TooManyRequests(
            "TOO_MANY_BROWSER_ACTIONS",
            f"This caller already has {limits.OPEN_BROWSER_ACTIONS} unfinished browser actions.",
            "Verify those, or wait for them to expire.",
        )
    with transaction.atomic():
        action = BrowserAction.objects.create(
            owner=caller.subject,
            caller=caller.agent,
            journey=journey,
            wanted=wanted,
            there_before=sorted(there_before),
            expires_at=now + limits.BROWSER_ACTION_LIFETIME,
        )
        audit.record_action(caller, "browser_action", _target(action), outcome="pending")
    return _document(action)


def _find(caller: Caller, action_id: str) -> BrowserAction:
    try:
        return _actions_of(caller).get(pk=UUID(action_id))
    except (ValueError, BrowserAction.DoesNotExist) as error:
        message = "This caller has no such browser action."
        next_action = "Use the action_request_id you were given."
        raise Refusal("BROWSER_ACTION_NOT_FOUND", message, next_action, status=404) from error


def _actions_of(caller: Caller) -> QuerySet[BrowserAction]:
    return BrowserAction.objects.filter(owner=caller.subject, caller=caller.agent)


def _target(action: BrowserAction) -> str:
    return f"{action.journey} {action.pk}"


def _document(action: BrowserAction, findings: Iterable[str] = ()) -> dict[str, Any]:
    url, steps = directions(action) if action.status == "pending" else (None, None)
    return {
        "kind": "nyxid_browser_action",
        **pages.UNTRUSTED,
        "action_request_id": str(action.pk),
        "action": action.journey,
        "status": action.status,
        "url": url,
        "steps_for_person": steps,
        "resource": action.resource,
        "findings": list(findings),
        "expires_at": action.expires_at.isoformat(),
        "next_action": _NEXT_ACTIONS[action.status],
    }


def directions(action: BrowserAction) -> tuple[str, str]:
    wanted = action.wanted
    if action.journey == Journey.CONNECT_SERVICE:
        scopes = f", granting {', '.join(wanted['scopes'])}" if wanted["scopes"] else ""
        slug = wanted["service_slug"]
        return console.connect_url(slug), f"Connect {slug}{scopes}."
    if action.journey == Journey.CREATE_KEY:
        allowed = ", ".join(wanted.get("service_slugs", ["no service"]))
        limit = "" if wanted["service_ids"] is None else f", allowing exactly: {allowed}"
        return console.create_key_url(), f"Create a key named “{wanted['name']}”{limit}."
    return console.keys_url(), f"Rotate the key “{wanted['name']}”. The old one stops working."


TOOL = ActionTool(
    name="nyxid_browser_action",
    purpose=(
        "Get a link to NyxID for what only the person can do there. No secret passes through "
        "you. It is done only when verify says completed, whatever anyone tells you."
    ),
    fields={
        "service_slug": IDENTIFIER | {"description": "The service's slug in NyxID's catalog."},
        "scopes": _LIST | {"description": "OAuth scopes that the connection must have."},
        "name": IDENTIFIER | {"description": "The new Agent Key's name."},
        "service_ids": _LIST | {"description": "The only user_service_ids that it may use."},
        "key": IDENTIFIER | {"description": "An Agent Key's id or name."},
        "action_request_id": IDENTIFIER,
    },
    actions=(
        read(
            Journey.CONNECT_SERVICE.value,
            "connect or reconnect",
            connect_service,
            "service_slug",
            optional=("scopes",),
        ),
        read(Journey.CREATE_KEY.value, "make a key", create_key, "name", optional=("service_ids",)),
        read(Journey.ROTATE_KEY.value, "replace a key", rotate_key, "key"),
        read("verify", "read NyxID to see if it was done", verify, "action_request_id"),
    ),
    default=None,
)
