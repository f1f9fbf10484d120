"""Which operations a caller is offered as tools now."""

from collections import Counter
from collections.abc import Iterator
from itertools import starmap

from agent_tools import dialects
from agent_tools.operations.tool import NAME_PREFIX, as_tool, name_of, with_shallow_schema
from agent_tools.registry import Narrowing, Offer, Tool, ToolSet
from connected_services import limits
from connected_services.admission.profiles import Profiles
from connected_services.admission.targets import resolve_instance
from connected_services.callers.caller import Caller
from connected_services.diagnostics import Diagnostic
from connected_services.nyxid.catalog import read_catalog, without_delegated_requests
from connected_services.proto.contracts_pb2 import DESTRUCTIVE, Operation, ServiceInstance
from foundation.refusals import Refusal, Unauthorized
from foundation.text import json_fits

# Each with whether it only reads.
Offered = list[tuple[ServiceInstance, Operation, bool]]


class OperationsSet(ToolSet):
    def offer(self, caller: Caller, narrowing: Narrowing) -> Offer:
        try:
            offered, left_out = _discover(caller, narrowing)
        except Unauthorized:
            raise
        except Refusal as refusal:
            return Offer((), [_failure_diagnostic(refusal).document()])
        if len(offered) > limits.OPERATION_TOOLS:
            raise _over_budget(len(offered))
        tools = tuple(starmap(as_tool, offered))
        if not json_fits([dialects.plain(tool) for tool in tools], limits.OPERATION_TOOL_BYTES):
            raise _over_budget(len(offered))
        diagnostics = [
            *starmap(_left_out_diagnostic, left_out.items()),
            *_warnings_about(tools, narrowing),
        ]
        return Offer(tools, [diagnostic.document() for diagnostic in diagnostics])

    def tool(self, caller: Caller, name: str) -> Tool:
        offered = _discover(caller, Narrowing())[0] if name.startswith(NAME_PREFIX) else []
        for instance, operation, only_reads in offered:
            if name_of(instance, operation) == name:
                return with_shallow_schema(as_tool(instance, operation, only_reads))
        raise Refusal(
            "TOOL_NOT_FOUND",
            "No such tool is offered now. A tool's name changes when its operation does.",
            "List the tools again. Nothing was sent.",
            status=404,
        )


def _discover(caller: Caller, narrowing: Narrowing) -> tuple[Offered, Counter[str]]:
    """Return the operations to offer, and a count by cause of what was left out."""
    inventory, left_out = caller.inventory, Counter[str]()
    if narrowing.services:
        named = (_instance_named(caller, name) for name in narrowing.services)
        instances = list({instance.user_service_id: instance for instance in named}.values())
    else:
        instances = inventory.ready
        left_out.update(row.obstacle.name for row in inventory.listings if row.obstacle)

    catalog, words = read_catalog(caller.credential), narrowing.query.casefold().split()
    profiles = Profiles(caller.subject)
    offered: Offered = []
    for instance in instances:
        operations, dropped = catalog.operations(instance)
        for diagnostic in dropped:
            left_out[diagnostic.code] += diagnostic.count
        for operation in operations:
            if not _mentions(instance, operation, words):
                continue
            if profiles.with_minimum_risk(instance, operation).risk == DESTRUCTIVE:
                left_out["DESTRUCTIVE_NOT_OFFERED"] += 1
            else:
                offered.append((instance, operation, profiles.only_reads(instance, operation)))
    return offered, left_out


def _instance_named(caller: Caller, name: str) -> ServiceInstance:
    is_id = any(row.instance.user_service_id == name for row in caller.inventory.listings)
    return resolve_instance(caller.inventory, name if is_id else None, None if is_id else name)


def _mentions(instance: ServiceInstance, operation: Operation, words: list[str]) -> bool:
    facts = (
        instance.label,
        operation.method,
        operation.path,
        operation.name,
        operation.description,
    )
    text = " ".join(facts).casefold()
    return all(word in text for word in words)


def _failure_diagnostic(refusal: Refusal) -> Diagnostic:
    next_action = without_delegated_requests(refusal)
    # The usual advice names accounts by their ids, which a model must not see here.
    if refusal.code == "operation_ambiguous":
        next_action = "Give ?service= one account's id. The services set lists them."
    return Diagnostic(refusal.code, refusal.message, next_action)


def _left_out_diagnostic(code: str, count: int) -> Diagnostic:
    # The diagnostic names no service, because a host may show it to the model.
    message = "Some services or operations are not offered as tools."
    return Diagnostic(code, message, "The services set can say which.", count=count)


def _warnings_about(tools: tuple[Tool, ...], narrowing: Narrowing) -> Iterator[Diagnostic]:
    if not tools:
        advice = "Widen `service` and `query`."
        if narrowing == Narrowing():
            advice = "Use the services set, which says why and needs no published operations."
        yield Diagnostic("NO_MATCHING_OPERATION", "No operation is offered.", advice)
    titles = Counter(tool.title for tool in tools)
    if alike := sum(count for count in titles.values() if count > 1):
        yield Diagnostic(
            "TOOLS_LOOK_ALIKE",
            "Some tools share a description, so a model may pick the wrong account or operation.",
            "Narrow the set with ?service=, or give each account its own label, without its slug.",
            count=alike,
        )


def _over_budget(count: int) -> Refusal:
    return Refusal(
        "CatalogOverBudget",
        f"These {count} operations are over the budget of {limits.OPERATION_TOOLS} tools and "
        f"{limits.OPERATION_TOOL_BYTES} bytes. None was left out to make them fit.",
        "Narrow the set with ?service= or ?query=, or use the services set.",
        count=count,
    )
