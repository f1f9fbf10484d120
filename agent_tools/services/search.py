from collections.abc import Callable
from functools import partial
from typing import Any

from agent_tools import shapes
from agent_tools.limits import CHECKED_WHOLE, MATCHES_WITH_ARGUMENTS, USER_REQUEST_CHARS
from agent_tools.registry import INVOKE, Arguments, Context, Reply, Tool, closed_object
from agent_tools.services import accounts, blanks, cursors, ranking
from agent_tools.services.inventory import IDENTIFIER, explain_not_ready
from agent_tools.services.mentions import Mentions
from connected_services import limits
from connected_services.admission.profiles import Profiles
from connected_services.admission.targets import candidates_for_slug
from connected_services.callers.caller import Caller
from connected_services.diagnostics import Diagnostic, report
from connected_services.execution.advice import SEARCH
from connected_services.nyxid.catalog import USE_DELEGATED, Offering, read_catalog
from connected_services.nyxid.entries import Entry
from connected_services.nyxid.inventory import Inventory
from connected_services.proto.contracts_pb2 import Operation, ServiceInstance
from connected_services.risks import risk_name
from foundation.shapes import list_of, object_of, or_null
from foundation.text import one_line

Candidate = tuple[ServiceInstance, Operation]

# It spells out no match: a small model would call that one, even a wrong write, without a thought.
_AFTER_MATCHES = (
    "These are operations, and none has run. Choose the one that fits, and make this call next: "
    f'{{"name": "{INVOKE}", "arguments": {{"user_service_id": "<its user_service_id>", '
    '"operation_id": "<its operation_id>", '
    '"operation_arguments": <its operation_arguments, filled in>}}'
)
_MAY_BE_ELSEWHERE = (
    "The request seems to name an account that has no operations here: see diagnostics. "
    "Call no other account in its place."
)
_SEARCHED_ALL = Diagnostic(
    "SEARCHED_ALL_ACCOUNTS",
    "That is not the id or the slug of one account, so every account was searched.",
    "Use the user_service_id of the match that you choose.",
)


def search_operations(context: Context, arguments: Arguments) -> Reply:
    query, user_request = (arguments.get(name, "").strip() for name in ("query", "user_request"))
    is_ranked = bool(query or user_request)
    usual_size = limits.SEARCH_PAGE if is_ranked else limits.LISTING_PAGE
    cursor, size = arguments.get("cursor"), int(arguments.get("limit", usual_size))
    page, _ = cursors.window(cursor, size, total=0)
    inventory = context.caller.inventory
    account, hint = _scope(inventory, arguments, is_ranked=is_ranked)
    # One more shows whether there is a next page.
    found, diagnostics = find_operations(
        context.caller, query, account, user_request=user_request, hint=hint, enough=page.stop + 1
    )
    _, next_cursor = cursors.window(cursor, size, len(found))
    shown = with_raised_risks(context.caller, found[page])
    summaries = [operation_summary(*candidate) for candidate in shown]
    # A list without a query has no best matches.
    if is_ranked:
        best, mentions = found[page.start : MATCHES_WITH_ARGUMENTS], Mentions(user_request)
        for summary, (_, operation) in zip(summaries, best, strict=False):
            summary |= blanks.for_search(operation, mentions)
    next_action = _AFTER_MATCHES
    if _names_one_without_operations(inventory, f"{user_request} {query} {hint}", diagnostics):
        next_action = f"{_MAY_BE_ELSEWHERE} {next_action}"
    return Reply(
        {
            "operations": summaries,
            "diagnostics": report([_SEARCHED_ALL, *diagnostics] if hint else diagnostics),
            "next_cursor": next_cursor,
            "next_action": next_action if summaries else None,
        }
    )


def _scope(inventory: Inventory, arguments: Arguments, *, is_ranked: bool) -> tuple[str, str]:
    """Return the id of the one account to search, or else the names that point to none."""
    account, slug = arguments.get("user_service_id", ""), arguments.get("service_slug", "")
    if is_ranked and (not account or accounts.is_a_name(inventory, account)):
        by_slug = [candidates_for_slug(inventory, name) for name in (account, slug) if name]
        ids = {row.instance.user_service_id for rows in by_slug for row in rows}
        # Each match names its own account, so a name that fits none or several is only a hint.
        return (ids.pop(), "") if len(ids) == 1 else ("", f"{account} {slug}".strip())
    return accounts.resolve(inventory, account, slug).user_service_id if slug else account, ""


def _names_one_without_operations(
    inventory: Inventory, text: str, diagnostics: list[Diagnostic]
) -> bool:
    named = {instance.user_service_id for instance in accounts.named_in(inventory, text)}
    return any(each.user_service_id in named and not each.operation_id for each in diagnostics)


def find_operations(
    caller: Caller,
    query: str,
    user_service_id: str = "",
    *,
    user_request: str = "",
    hint: str = "",
    enough: int | None = None,
) -> tuple[list[Candidate], list[Diagnostic]]:
    """Return the matching operations, best first, and diagnostics.

    With `enough`, a search of a large catalog stops once it has validated that many matches.
    `hint` may name a service.
    """
    inventory = caller.inventory
    if user_service_id:
        instances, diagnostics = [accounts.resolve(inventory, user_service_id)], []
    else:
        instances, diagnostics = (
            inventory.ready,
            explain_not_ready(inventory.listings, is_narrowed=False),
        )
        diagnostics += inventory.unreadable

    offerings = list(map(read_catalog(caller.credential).offering, instances))
    if is_ranked := bool(query.strip() or user_request):
        rank = partial(ranking.rank, query, user_request=user_request, hint=hint)
        found = _best_matches(rank, offerings, enough)
    else:
        found = [(each.instance, operation) for each in offerings for operation in each.admit_all()]
    for offering in offerings:
        diagnostics += offering.diagnostics()
    if not inventory.listings:
        diagnostics.append(inventory.why_empty())
    elif not found:
        message = "No published operation matches."
        next_action = _after_no_match(offerings, is_ranked=is_ranked)
        diagnostics.insert(0, Diagnostic("NO_MATCHING_OPERATION", message, next_action))
    return found, diagnostics


def _after_no_match(offerings: list[Offering], *, is_ranked: bool) -> str:
    if not offerings:
        return "No service is ready to be called. The other diagnostics say what would fix that."
    if is_ranked and any(offering.entries() for offering in offerings):
        return f"Try other words, or no query to list them all. {USE_DELEGATED}"
    return USE_DELEGATED


def _best_matches(
    rank: Callable[[ranking.Services], list[Entry]], offerings: list[Offering], enough: int | None
) -> list[Candidate]:
    # Validating a contract costs several times more than ranking it, so ranking comes first.
    entries = {offering: offering.entries() for offering in offerings}
    unchecked = {entry: offering for offering in offerings for entry in entries[offering]}
    if len(unchecked) <= CHECKED_WHOLE:
        enough = None
    found: list[Candidate] = []
    services = [(each.instance, entries[each]) for each in offerings]
    for entry in rank(services):
        offering = unchecked.pop(entry)
        if operation := offering.admit(entry):
            found.append((offering.instance, operation))
        if len(found) == enough:
            break
    if enough is None:
        # What does not match is checked for its diagnostics alone.
        for entry, offering in unchecked.items():
            offering.admit(entry)
    return found


def with_raised_risks(caller: Caller, shown: list[Candidate]) -> list[Candidate]:
    """Raise each operation's risk to what its profiles say."""
    # Separate from the search, so that profiles are matched to one page and not a whole catalog.
    profiles = Profiles(caller.subject)
    return [
        (instance, profiles.with_minimum_risk(instance, operation)) for instance, operation in shown
    ]


def operation_summary(instance: ServiceInstance, operation: Operation) -> dict[str, Any]:
    # A small model copies the first operation_id after the text that fits, so it comes last.
    return {
        "user_service_id": instance.user_service_id,
        "service_label": instance.label,
        "summary": one_line(operation.description or operation.name, limits.SUMMARY_CHARS),
        "name": operation.name,
        "method": operation.method,
        "path": operation.path,
        "risk": risk_name(operation.risk),
        "operation_id": operation.operation_id,
    }


_MATCH = object_of(**shapes.OPERATION)
_MATCH["properties"] |= dict.fromkeys(
    ("operation_arguments", "optional_arguments"), or_null("object")
)

TOOL = Tool(
    name=SEARCH,
    description=(
        "Call this first, for any request or question about the person's services. It finds "
        "how to get, list, create, change or delete anything in them, best matches first."
    ),
    input_schema=closed_object(
        {
            "user_request": {
                "type": "string",
                "maxLength": USER_REQUEST_CHARS,
                "description": "What the person asked you, word for word.",
            },
            "query": {
                "type": "string",
                "maxLength": limits.SEARCH_QUERY_CHARS,
                # No example: a small model searches for it, whatever it was asked.
                "description": "What to do: a verb, the kind of record, and the service's name.",
            },
            "user_service_id": IDENTIFIER | {"description": "Leave out to search every account."},
            "service_slug": IDENTIFIER,
            "limit": {"type": "integer", "minimum": 1, "maximum": limits.SEARCH_PAGE_MAX},
            "cursor": cursors.CURSOR,
        }
    ),
    result_schema=object_of(
        operations=list_of(_MATCH), next_action=or_null("string"), **shapes.PAGE
    ),
    read_only=True,
    run=search_operations,
    # A model that wants one record asks for one match, and then takes it whatever it is.
    # One that knows `service_slug` from invoke gives it unasked.
    unlisted=("limit", "service_slug"),
)
