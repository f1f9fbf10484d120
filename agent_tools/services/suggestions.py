"""Adds what a model may have meant to the refusal of an account or operation that it made up.

Nothing is called in its place. A model takes what it is offered, so an offer is always on one
account, and never on another than the call names.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agent_tools.limits import MATCHES_WITH_ARGUMENTS
from agent_tools.registry import Arguments
from agent_tools.services import accounts, blanks, search
from agent_tools.services.argument_schemas import input_schema
from connected_services import limits
from connected_services.admission.targets import candidates_for_slug
from connected_services.callers.caller import Caller
from connected_services.nyxid.catalog import read_catalog
from foundation.refusals import Refusal

_CHOOSE = (
    "If one of details.operations fits, call nyxid_invoke_operation with its user_service_id, "
    "operation_id and operation_arguments. If not, use nyxid_search_operations."
)


@contextmanager
def suggesting(caller: Caller, arguments: Arguments) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.code == "operation_not_visible":
            with suppress(Refusal):
                _suggest(refusal, caller, arguments)
        raise


def _suggest(refusal: Refusal, caller: Caller, arguments: Arguments) -> None:
    wanted = arguments.get("operation_id", "")
    is_a_name = accounts.is_a_name(caller.inventory, arguments.get("user_service_id", ""))
    if accounts.is_uuid(wanted):
        if is_a_name:
            _add_publisher(refusal, caller, arguments)
    elif wanted:
        _add_matches(refusal, caller, wanted, arguments)
    elif is_a_name:
        route = f"{arguments['method']} {arguments['relative_path']}"
        _add_matches(refusal, caller, route[: limits.SEARCH_QUERY_CHARS], arguments)


def _named_ids(caller: Caller, arguments: Arguments) -> set[str]:
    """Return the accounts that the call's id, its word for an id, or its slug may stand for."""
    account, slug = arguments.get("user_service_id", ""), arguments.get("service_slug", "")
    if account and not accounts.is_a_name(caller.inventory, account):
        return {account}
    named = accounts.meant_by(caller.inventory, account) + accounts.meant_by(caller.inventory, slug)
    return {instance.user_service_id for instance in named}


def _add_publisher(refusal: Refusal, caller: Caller, arguments: Arguments) -> None:
    catalog, publishers = read_catalog(caller.credential), []
    for instance in caller.inventory.ready:
        with suppress(Refusal):
            catalog.operation(instance, arguments["operation_id"])
            publishers.append(instance)
    if len(publishers) == 1 and _named_ids(caller, arguments) <= {publishers[0].user_service_id}:
        refusal.details["accounts"] = accounts.choices(publishers)
        refusal.next_action = (
            "Only the account in details.accounts has this operation. If the person means that "
            f"one, call again with the user_service_id {publishers[0].user_service_id}."
        )


def _add_matches(refusal: Refusal, caller: Caller, wanted: str, arguments: Arguments) -> None:
    if len(named := _named_ids(caller, arguments)) != 1:
        return
    found, _ = search.find_operations(caller, wanted, named.pop(), enough=MATCHES_WITH_ARGUMENTS)
    if best := search.with_raised_risks(caller, found[:MATCHES_WITH_ARGUMENTS]):
        refusal.details.pop("accounts", None)
        refusal.details["operations"] = [
            search.operation_summary(instance, operation)
            | blanks.for_search(input_schema(operation))
            for instance, operation in best
        ]
        # A slug's refusal already gives its id.
        account = arguments.get("user_service_id", "")
        is_slug = account and candidates_for_slug(caller.inventory, account)
        refusal.next_action = f"{refusal.next_action} {_CHOOSE}" if is_slug else _CHOOSE
