"""Adds what a model may have meant to the refusal of an account or operation that it made up.

Nothing is called in its place. A model takes what it is offered, so an offer is always on one
account, and never on another than the call names.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agent_tools.limits import MATCHES_WITH_ARGUMENTS
from agent_tools.registry import Arguments
from agent_tools.services import accounts, blanks, next_calls, search
from agent_tools.services.facts import Facts
from agent_tools.services.mentions import Mentions
from connected_services import limits
from connected_services.admission.targets import candidates_for_slug
from connected_services.callers.caller import Caller
from connected_services.proto.contracts_pb2 import ServiceInstance
from foundation.refusals import Refusal

_CHOOSE = (
    "If one of details.operations fits, call nyxid_invoke_operation with its user_service_id, "
    "operation_id and operation_arguments. If not, use nyxid_search_operations."
)


@contextmanager
def suggesting(facts: Facts, arguments: Arguments, *, spells_out: bool = False) -> Iterator[None]:
    """With `spells_out`, the arguments are a whole invoke call, which may be offered corrected."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code == "operation_not_visible" and "document_request" not in arguments:
            with suppress(Refusal):
                _suggest(refusal, facts, arguments, spells_out=spells_out)
        raise


def _suggest(refusal: Refusal, facts: Facts, arguments: Arguments, *, spells_out: bool) -> None:
    caller = facts.caller
    wanted = arguments.get("operation_id", "")
    is_a_name = accounts.is_a_name(caller.inventory, arguments.get("user_service_id", ""))
    if accounts.is_uuid(wanted):
        if is_a_name and (publisher := _only_publisher(facts, arguments)):
            _add_account(refusal, publisher, arguments if spells_out else None)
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


def _only_publisher(facts: Facts, arguments: Arguments) -> ServiceInstance | None:
    caller, catalog, publishers = facts.caller, facts.catalog(), []
    for instance in caller.inventory.ready:
        with suppress(Refusal):
            catalog.operation(instance, arguments["operation_id"])
            publishers.append(instance)
    if len(publishers) == 1 and _named_ids(caller, arguments) <= {publishers[0].user_service_id}:
        return publishers[0]
    return None


def _add_account(refusal: Refusal, instance: ServiceInstance, call: Arguments | None) -> None:
    account = instance.user_service_id
    offered = call and next_calls.offer(call | {"user_service_id": account, "service_slug": None})
    how = f"make {offered}" if offered else f"call again with the user_service_id {account}."
    refusal.details["accounts"] = accounts.choices([instance])
    refusal.next_action = (
        "Only the account in details.accounts has this operation. "
        f"If the person means that one, {how}"
    )


def _add_matches(refusal: Refusal, caller: Caller, wanted: str, arguments: Arguments) -> None:
    if len(named := _named_ids(caller, arguments)) != 1:
        return
    found, _ = search.find_operations(caller, wanted, named.pop(), enough=MATCHES_WITH_ARGUMENTS)
    if best := search.with_raised_risks(caller, found[:MATCHES_WITH_ARGUMENTS]):
        refusal.details.pop("accounts", None)
        refusal.details["operations"] = [
            search.operation_summary(instance, operation)
            | blanks.for_search(operation, Mentions(""))
            for instance, operation in best
        ]
        # A slug's refusal already gives its id.
        account = arguments.get("user_service_id", "")
        is_slug = account and candidates_for_slug(caller.inventory, account)
        refusal.next_action = f"{refusal.next_action} {_CHOOSE}" if is_slug else _CHOOSE
