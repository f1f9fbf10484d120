"""Published operations, from `/mcp/config`. An operation is checked only when it is asked for."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from connected_services import limits
from connected_services.diagnostics import Diagnostic
from connected_services.nyxid import catalog_text
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.entries import Entry, read_entry
from connected_services.nyxid.operations import Parameters, parse_operation
from connected_services.nyxid.schemas import ContractError
from connected_services.nyxid.sources import NOT_AN_OBJECT, ProxyScopeMissing, Source
from connected_services.proto.contracts_pb2 import Operation, ServiceInstance
from foundation.refusals import BadGateway, Forbidden, Refusal, Unauthorized
from foundation.text import is_identifier, one_line

USE_DELEGATED = (
    "Delegated requests need no catalog: call nyxid_invoke_operation with method and relative_path."
)
AUTHORITY_DRIFT = "NYXID_OPERATION_AUTHORITY_DRIFT"
_ADMIT_AGAIN = "Nothing was sent. Look the operation up again, then call or bind anew."

CONFIG = Source(
    "operation catalog",
    "/api/v1/mcp/config",
    limits.CATALOG_BYTES,
    unavailable_code="operation_source_unavailable",
    invalid_code="operation_source_unavailable",
    denied_code="operation_source_unavailable",
    when_denied=USE_DELEGATED,
    when_unavailable=USE_DELEGATED,
)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


class Offering:
    """One service's catalog entries. It admits them on demand, and records why any was dropped."""

    def __init__(
        self, instance: ServiceInstance, endpoints: list[Any], obstacle: Diagnostic | None = None
    ) -> None:
        self.instance = instance
        self._obstacle = obstacle
        self._groups = _group(endpoints, "endpoint_id").values()
        self._parameters = Parameters()
        self._dropped: defaultdict[tuple[str, str, bool], list[Any]] = defaultdict(list)
        if sum(map(len, self._groups)) < len(endpoints):
            nameless = [entry for entry in endpoints if not _has_id(entry, "endpoint_id")]
            self._dropped["INVALID_ENDPOINT_IDENTITY", "it has no usable id", True] = nameless

    def entries(self) -> list[Entry]:
        return list(map(read_entry, self._groups))

    def admit(self, entry: Entry) -> Operation | None:
        return self._admit(entry.endpoints)

    def admit_all(self) -> list[Operation]:
        return list(filter(None, map(self._admit, self._groups)))

    def diagnostics(self) -> list[Diagnostic]:
        if self._obstacle:
            return [self._obstacle]
        return [
            _dropped(ContractError(*cause), self.instance, entries)
            for cause, entries in self._dropped.items()
        ]

    def _admit(self, entries: list[dict[str, Any]]) -> Operation | None:
        try:
            return _only_operation(entries, self._parameters)
        except ContractError as error:
            self._dropped[error.code, str(error), error.can_be_delegated] += entries
            return None


@dataclass(frozen=True)
class Catalog:
    _services: dict[str, list[dict[str, Any]]]

    def offering(self, instance: ServiceInstance) -> Offering:
        try:
            return Offering(instance, self._endpoints(instance, catalog_text.parse_all))
        except ContractError as error:
            return Offering(instance, [], _diagnostic(error, instance, "Typed calls to"))

    def operations(self, instance: ServiceInstance) -> tuple[list[Operation], list[Diagnostic]]:
        """Every admitted operation of one service, and why the others were dropped."""
        offering = self.offering(instance)
        return offering.admit_all(), offering.diagnostics()

    def operation(self, instance: ServiceInstance, operation_id: str) -> Operation:
        try:
            parse = partial(catalog_text.parse_with_id, endpoint_id=operation_id)
            entries = self._endpoints(instance, parse)
        except ContractError as error:
            raise _not_offered(_diagnostic(error, instance, "Typed calls to")) from error
        if not entries or not is_identifier(operation_id):
            raise Refusal(
                "operation_not_visible",
                f"{instance.service_slug} publishes no operation with this operation_id.",
                "Find the operation_id with nyxid_search_operations. It is not the name.",
                status=404,
            )
        try:
            return _only_operation(entries)
        except ContractError as error:
            raise _not_offered(_dropped(error, instance, entries)) from error

    def lists(self, instance: ServiceInstance) -> bool:
        return instance.user_service_id in self._services

    def require(self, instance: ServiceInstance, operation_id: str, digest: str) -> None:
        """Refuse unless an operation that was admitted earlier is still exactly as it was."""
        if not self.lists(instance):
            message = f"{instance.service_slug} is no longer in this caller's catalog."
            raise Refusal(AUTHORITY_DRIFT, message, _ADMIT_AGAIN, status=409)
        try:
            if self.operation(instance, operation_id).digest == digest:
                return
        except Refusal as refusal:
            if refusal.code == AUTHORITY_DRIFT:
                raise
        message = "The operation has been changed or withdrawn since it was admitted."
        raise Refusal("NYXID_OPERATION_CONTRACT_DRIFT", message, _ADMIT_AGAIN, status=409)

    def _endpoints(
        self, instance: ServiceInstance, parse: Callable[[list[Any]], list[Any]]
    ) -> list[Any]:
        match self._services.get(instance.user_service_id, []):
            case []:
                raise ContractError("NO_PUBLISHED_OPERATIONS", "it is not in the catalog")
            case [_, _, *_]:
                raise ContractError("AMBIGUOUS_SERVICE_IDENTITY", "the catalog lists it twice")
            case [{"is_user_service": False}]:
                raise ContractError("NO_EXACT_USER_SERVICE", "its entry is not one exact account")
            case [{"is_generic_proxy": True}]:
                raise ContractError("GENERIC_PROXY_REJECTED", "it has no API description")
            case [
                {
                    "service_slug": str(slug),
                    "service_name": str(),
                    "is_user_service": True,
                    "is_generic_proxy": False,
                    "endpoints": list(endpoints),
                }
            ]:
                if slug != instance.service_slug:
                    raise ContractError(AUTHORITY_DRIFT, "the catalog gives it another slug")
                try:
                    return parse(endpoints)
                except ValueError as error:
                    raise CONFIG.invalid(NOT_AN_OBJECT) from error
        raise ContractError("INVALID_SERVICE_IDENTITY", "its catalog entry is incomplete")


def read_catalog(credential: Credential) -> Catalog:
    try:
        document = catalog_text.split(CONFIG.fetch(credential).content)
    except Unauthorized as refusal:
        # The inventory has just accepted this credential, so the fault is the catalog's.
        raise CONFIG.unavailable(refusal.message, BadGateway) from refusal
    except ValueError as error:
        raise CONFIG.invalid(NOT_AN_OBJECT) from error
    match document:
        case {
            "contract_version": "1.0",
            "catalog_digest": str(catalog_digest),
            "user_id": str(),
            "services": list(services),
        } if _DIGEST.fullmatch(catalog_digest):
            return Catalog(_group(services, "service_id"))
    raise CONFIG.invalid("it is not contract version 1.0 with a digest, a user and services")


def is_catalog_failure(refusal: Refusal) -> bool:
    """Whether only the catalog could not be read, so that a request without it may work."""
    return refusal.code == CONFIG.unavailable_code and not isinstance(refusal, ProxyScopeMissing)


def without_delegated_requests(refusal: Refusal) -> str:
    """Return a refusal's next action, reworded for a caller that cannot make delegated requests."""
    if not is_catalog_failure(refusal):
        return refusal.next_action
    if isinstance(refusal, Forbidden):
        return "Use an Agent Key or an access token: this credential may not read the catalog."
    return "Try again shortly. If it goes on, ask an operator to run `aevatar doctor`."


def _has_id(entry: Any, id_field: str) -> bool:
    return isinstance(entry, dict) and is_identifier(entry.get(id_field))


def _group(entries: list[Any], id_field: str) -> dict[str, list[dict[str, Any]]]:
    groups = defaultdict(list)
    for entry in entries:
        if _has_id(entry, id_field):
            groups[entry[id_field]].append(entry)
    return dict(groups)


def _only_operation(entries: list[dict[str, Any]], seen: Parameters | None = None) -> Operation:
    if len(entries) > 1:
        raise ContractError("AMBIGUOUS_ENDPOINT_IDENTITY", "several operations share one id")
    return parse_operation(entries[0], seen)


def _diagnostic(error: ContractError, instance: ServiceInstance, subject: str) -> Diagnostic:
    return Diagnostic(
        error.code,
        f"{subject} {instance.service_slug} cannot be offered: {error}.",
        USE_DELEGATED if error.can_be_delegated else "No request can do this. Use another route.",
        instance.user_service_id,
        instance.service_slug,
    )


def _dropped(error: ContractError, instance: ServiceInstance, entries: list[Any]) -> Diagnostic:
    """Return one diagnostic for entries dropped for the same reason, naming the first's route."""
    first = entries[0] if isinstance(entries[0], dict) else {}
    route = " ".join(one_line(first.get(part), limits.SUMMARY_CHARS) for part in ("method", "path"))
    others = f" and {len(entries) - 1} more" if len(entries) > 1 else ""
    return replace(
        _diagnostic(error, instance, f"{route.strip() or 'An operation'}{others} of"),
        operation_id=first["endpoint_id"] if _has_id(first, "endpoint_id") else None,
        count=len(entries),
    )


def _not_offered(diagnostic: Diagnostic) -> Refusal:
    drifted = diagnostic.code == AUTHORITY_DRIFT
    return Refusal(
        AUTHORITY_DRIFT if drifted else "operation_not_visible",
        diagnostic.message,
        diagnostic.next_action,
        status=409 if drifted else 404,
        diagnostics=[diagnostic.document()],
    )
