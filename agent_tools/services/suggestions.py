"""Adds what a model may have meant to the refusal of an account or operation that it made up.

Nothing is called in its place. A model takes what it is offered, so an offer is always on one
account, and never on another than the call names.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agent_tools.limits import MATCHES_WITH_ARGUMENTS, SHOWN_ARGUMENT_BYTES
from agent_tools.registry import Arguments
from agent_tools.services import accounts, blanks, search
from agent_tools.services.argument_schemas import input_schema
from connected_services import limits
from connected_services.admission.targets import candidates_for_slug
from connected_services.callers.caller import Caller
from connected_services.execution.advice import next_call
from connected_services.nyxid.catalog import read_catalog
from connected_services.proto.contracts_pb2 import ServiceInstance
from foundation.refusals import Refusal
from foundation.text import json_fits

_CHOOSE = (
    "If one of details.operations fits, call nyxid_invoke_operation with its user_service_id, "
    "operation_id and operation_arguments. If not, use nyxid_search_operations."
)


@contextmanager
def suggesting(caller: Caller, tool: str, arguments: Arguments) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.code == "operation_not_visible":
            with suppress(Refusal):
                _suggest(refusal, caller, tool, arguments)
        raise


def _suggest(refusal: Refusal, caller: Caller, tool: str, arguments: Arguments) -> None:
    wanted = arguments.get("operation_id", "")
    is_a_name = accounts.is_a_name(caller.inventory, arguments.get("user_service_id", ""))
    if accounts.is_uuid(wanted):
        if is_a_name:
            _correct_account(refusal, caller, tool, arguments)
    elif wanted:
        _add_matches(refusal, caller, wanted, arguments)
    elif is_a_name:
        route = f"{arguments['method']} {arguments['relative_path']}"
        _add_matches(refusal, caller, route[: limits.SEARCH_QUERY_CHARS], arguments)


def _named(caller: Caller, arguments: Arguments) -> list[ServiceInstance]:
    """Return the accounts that the call's slug, or else its word for an id, may stand for."""
    slug, name = arguments.get("service_slug", ""), arguments.get("user_service_id", "")
    return accounts.named_in(caller.inventory, slug) or accounts.named_in(caller.inventory, name)


def _correct_account(refusal: Refusal, caller: Caller, tool: str, arguments: Arguments) -> None:
    """If only one account can be meant, give the same call with that account's id."""
    named, ready = _named(caller, arguments), caller.inventory.ready
    if any(instance not in ready for instance in named):
        return
    catalog, publishers = read_catalog(caller.credential), []
    for instance in named or ready:
        with suppress(Refusal):
            catalog.operation(instance, arguments["operation_id"])
            publishers.append(instance.user_service_id)
    if len(publishers) == 1:
        corrected = arguments | {"user_service_id": publishers[0]}
        corrected.pop("service_slug", None)
        refusal.details.pop("accounts", None)
        refusal.next_action = f"Use the user_service_id {publishers[0]}."
        if json_fits(corrected, SHOWN_ARGUMENT_BYTES):
            refusal.next_action += f" {next_call(tool, corrected)}"


def _add_matches(refusal: Refusal, caller: Caller, wanted: str, arguments: Arguments) -> None:
    account = arguments.get("user_service_id", "")
    if best := search.with_raised_risks(caller, _matches(caller, wanted, arguments)):
        refusal.details.pop("accounts", None)
        refusal.details["operations"] = [
            search.operation_summary(instance, operation)
            | blanks.for_search(input_schema(operation))
            for instance, operation in best
        ]
        # A slug's refusal already gives its id.
        is_slug = account and candidates_for_slug(caller.inventory, account)
        refusal.next_action = f"{refusal.next_action} {_CHOOSE}" if is_slug else _CHOOSE


def _matches(caller: Caller, wanted: str, arguments: Arguments) -> list[search.Candidate]:
    account = arguments.get("user_service_id", "")
    if not account or accounts.is_a_name(caller.inventory, account):
        named = _named(caller, arguments)
        if len(named) > 1:
            return []
        account = named[0].user_service_id if named else ""
    found, _ = search.find_operations(caller, wanted, account, enough=MATCHES_WITH_ARGUMENTS)
    best = found[:MATCHES_WITH_ARGUMENTS]
    return best if len({instance.user_service_id for instance, _ in best}) == 1 else []
