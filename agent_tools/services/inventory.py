from typing import Any

from agent_tools import shapes
from agent_tools.registry import Arguments, Context, Reply, Tool, closed_object
from agent_tools.services import cursors, no_match
from agent_tools.skills import recommendations
from connected_services import limits
from connected_services.admission.targets import account_summary, why_id_is_absent
from connected_services.diagnostics import Diagnostic, report
from connected_services.execution.advice import START_WITH_SEARCH
from connected_services.nyxid.inventory import Inventory, Listing, Obstacle
from connected_services.nyxid.sources import GET_PROXY_SCOPE
from connected_services.proto.contracts_pb2 import ServiceInstance
from foundation.limits import IDENTIFIER_CHARS
from foundation.shapes import OBJECT, TEXT, list_of, object_of, or_null

_NO_PROXY_SCOPE = Diagnostic(
    "PROXY_SCOPE_MISSING", "This token may list services but not call them.", GET_PROXY_SCOPE
)
_NEXT = f"This tool finds accounts, and not what is inside them. {START_WITH_SEARCH}"


def list_services(context: Context, arguments: Arguments) -> Reply:
    inventory = context.caller.inventory
    words, ids = arguments.get("query", "").casefold().split(), arguments.get("service_ids", [])
    matches = [row for row in inventory.listings if _matches(row.instance, words, ids)]
    ready = [row.instance for row in matches if row.obstacle is None]
    page, next_cursor = cursors.window(arguments.get("cursor"), limits.INVENTORY_PAGE, len(ready))
    diagnostics = explain_not_ready(matches, is_narrowed=bool(words or ids)) + _absences(
        inventory, ids
    )
    if not matches and words and not ids:
        diagnostics += no_match.diagnose(context.caller, arguments["query"])
    elif not matches and not diagnostics:
        diagnostics.append(inventory.why_absent("this query") if words else inventory.why_empty())
    diagnostics += recommendations.add_inherited_names(context.caller, ready[page])
    if context.caller.presented.lacks_proxy_scope:
        diagnostics.insert(0, _NO_PROXY_SCOPE)
    return Reply(
        {
            "instances": [_document(instance, in_detail=bool(ids)) for instance in ready[page]],
            "diagnostics": report(diagnostics + inventory.unreadable),
            "next_cursor": next_cursor,
            "next_action": _NEXT if inventory.ready else None,
        }
    )


def explain_not_ready(listings: list[Listing], *, is_narrowed: bool) -> list[Diagnostic]:
    """Return why listed services are not ready.

    Those that the credential may not use are only counted, unless the query narrows the list.
    """
    obstacle = Obstacle.SERVICE_NOT_ALLOWED
    blocked = [row for row in listings if row.obstacle]
    diagnostics = [r.diagnostic() for r in blocked if is_narrowed or r.obstacle is not obstacle]
    if hidden := len(blocked) - len(diagnostics):
        message = "Some services are connected that this credential is not allowed to use."
        diagnostics.append(Diagnostic(obstacle.name, message, obstacle.value[1], count=hidden))
    return diagnostics


def _absences(inventory: Inventory, ids: list[str]) -> list[Diagnostic]:
    listed = {row.instance.user_service_id for row in inventory.listings}
    return [
        why_id_is_absent(inventory, missing)
        for missing in dict.fromkeys(ids)
        if missing not in listed
    ]


def _matches(instance: ServiceInstance, words: list[str], ids: list[str]) -> bool:
    text = no_match.names_of(instance)
    return (not ids or instance.user_service_id in ids) and all(word in text for word in words)


def _document(instance: ServiceInstance, *, in_detail: bool) -> dict[str, Any]:
    scopes = list(instance.granted_scopes)
    return {
        **account_summary(instance),
        "service_name": instance.service_name or None,
        "catalog_slug": instance.catalog_slug or None,
        **recommendations.document(instance),
        **({"granted_scopes": scopes} if in_detail and scopes else {}),
    }


IDENTIFIER = {"type": "string", "minLength": 1, "maxLength": IDENTIFIER_CHARS}

TOOL = Tool(
    name="nyxid_service_inventory",
    description=(
        "List the connected accounts you can call now, but none of their contents. "
        "`diagnostics` says why one is missing and what would fix it."
    ),
    input_schema=closed_object(
        {
            "query": {
                "type": "string",
                "maxLength": limits.SEARCH_QUERY_CHARS,
                "description": "Words in the service's name, slug or label.",
            },
            "service_ids": {
                "type": "array",
                "items": IDENTIFIER,
                "maxItems": limits.INVENTORY_PAGE,
            },
            "cursor": cursors.CURSOR,
        }
    ),
    result_schema=object_of(
        instances=list_of(
            object_of(
                **shapes.ACCOUNT,
                service_name=or_null("string"),
                catalog_slug=or_null("string"),
                recommended_skill_refs=list_of(OBJECT),
                unpinned_skills=list_of(TEXT),
            )
        ),
        next_action=or_null("string"),
        **shapes.PAGE,
    ),
    read_only=True,
    run=list_services,
)
