"""Turns a file's slugs and operation names into exact ids, and back, from what NyxID shows now."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from connected_services.admission.targets import candidates_for_slug
from connected_services.callers.caller import Caller
from connected_services.limits import INVENTORY_PAGE
from connected_services.nyxid.catalog import Catalog, read_catalog
from connected_services.nyxid.entries import Entry
from connected_services.proto.contracts_pb2 import ServiceInstance
from workflows.language.problems import (
    SELECTION_REQUIRED,
    InvalidWorkflow,
    Problem,
    did_you_mean,
    quoted,
)
from workflows.language.reading.nodes import as_read
from workflows.language.references import Reference, Target, rewrite, targets_in
from workflows.language.selectors import NAME_FIELDS
from workflows.language.text import is_name, is_static

_ID_FIELDS = {name: id for id, name in NAME_FIELDS.items()}


class _Unresolved(Exception):
    def __init__(self, reference: Reference, message: str, fix: str) -> None:
        self.problem = reference.place.problem(SELECTION_REQUIRED, message, fix)


class Directory:
    """One caller's services and operations. An outage of NyxID is raised as its Refusal."""

    def __init__(self, caller: Caller, catalog: Callable[[], Catalog] | None = None) -> None:
        self._caller = caller
        self._catalog = catalog or cache(lambda: read_catalog(caller.credential))
        self._entries_by_service: dict[str, list[Entry]] = {}

    def with_ids(self, text: str) -> str:
        """Replace every name by its id, or raise InvalidWorkflow."""
        changes: dict[Reference, tuple[str, str]] = {}
        problems: list[Problem] = []
        for target in targets_in(text):
            try:
                changes |= {
                    reference: (_ID_FIELDS[reference.field], id)
                    for reference, id in self._ids(target).items()
                }
            except _Unresolved as unresolved:
                problems.append(unresolved.problem)
        if problems:
            raise InvalidWorkflow(dict.fromkeys(problems))
        return rewrite(text, changes)

    def with_names(self, text: str) -> str:
        """Replace each id by its name, where that name leads back to the id."""
        changes: dict[Reference, tuple[str, str]] = {}
        for target in targets_in(text):
            for reference, name in self._names(target).items():
                if is_name(name) and is_static(name) and name == name.strip():
                    changes[reference] = (NAME_FIELDS[reference.field], name)
        with suppress(InvalidWorkflow):
            return rewrite(text, changes)
        return as_read(text)

    def service(self, user_service_id: str) -> ServiceInstance | None:
        instances = (listing.instance for listing in self._caller.inventory.listings)
        return next((each for each in instances if each.user_service_id == user_service_id), None)

    def operation(self, service: ServiceInstance, endpoint_id: str) -> Entry | None:
        return next((each for each in self._entries(service) if _id_of(each) == endpoint_id), None)

    def _ids(self, target: Target) -> dict[Reference, str]:
        service, operation, ids = self._resolve_service(target.service), target.operation, {}
        if service and target.service.is_name:
            ids[target.service] = service.user_service_id
        if operation and operation.is_name:
            if service is None:
                raise self._absent(target.service)
            ids[operation] = self._resolve_operation(service, operation)
        return ids

    def _names(self, target: Target) -> dict[Reference, str]:
        names: dict[Reference, str] = {}
        if target.service.is_name or not (service := self.service(target.service.value)):
            return names
        if self._with_slug(service.service_slug) == [service]:
            names[target.service] = service.service_slug
        if (operation := target.operation) and not operation.is_name:
            entry = self.operation(service, operation.value)
            if entry and self._called(service, entry.name) == [entry]:
                names[operation] = entry.name
        return names

    def _resolve_service(self, reference: Reference) -> ServiceInstance | None:
        """Return None for an id that this caller cannot see, which a colleague's run may use."""
        written = quoted(reference.value)
        if not reference.is_name:
            found = self.service(reference.value)
            if found is None and self._with_slug(reference.value):
                message = f"{written} is a slug, and not an id."
                raise _Unresolved(
                    reference, message, "Write service: in place of user_service_id:."
                )
            return found
        match self._with_slug(reference.value):
            case []:
                raise self._absent(reference)
            case [only]:
                return only
            case several:
                shown = (
                    f"{s.user_service_id} ({s.service_slug}, {quoted(s.label)})" for s in several
                )
                message = f"{len(several)} accounts match {written}: {_listed(shown)}."
                raise _Unresolved(
                    reference, message, "Write one's own slug, or its user_service_id."
                )

    def _resolve_operation(self, service: ServiceInstance, reference: Reference) -> str:
        written, slug = quoted(reference.value), service.service_slug
        match self._called(service, reference.value):
            case []:
                names = [entry.name for entry in self._entries(service)]
                fix = did_you_mean(reference.value, names) or (
                    "Find its name with Studio's Insert a call, or use nyxid_request."
                )
                raise _Unresolved(reference, f"{slug} publishes no operation {written}.", fix)
            case [only]:
                return _id_of(only)
            case several:
                shown = (f"{_id_of(each)} ({each.method} {quoted(each.path)})" for each in several)
                message = (
                    f"{len(several)} operations of {slug} are called {written}: {_listed(shown)}."
                )
                raise _Unresolved(reference, message, "Write the endpoint_id of one.")

    def _absent(self, reference: Reference) -> _Unresolved:
        inventory = self._caller.inventory
        why = inventory.why_absent(quoted(reference.value))
        slugs = [listing.instance.service_slug for listing in inventory.listings]
        hint = did_you_mean(reference.value, slugs)
        return _Unresolved(reference, why.message, hint or why.next_action)

    def _with_slug(self, slug: str) -> list[ServiceInstance]:
        # A blank would match every service that has no catalog slug.
        found = candidates_for_slug(self._caller.inventory, slug) if slug else []
        return [listing.instance for listing in found]

    def _called(self, service: ServiceInstance, name: str) -> list[Entry]:
        return [entry for entry in self._entries(service) if name and entry.name == name]

    def _entries(self, service: ServiceInstance) -> list[Entry]:
        if (id := service.user_service_id) not in self._entries_by_service:
            self._entries_by_service[id] = self._catalog().offering(service).entries()
        return self._entries_by_service[id]


def _id_of(entry: Entry) -> str:
    return str(entry.endpoints[0]["endpoint_id"])


def _listed(candidates: Iterable[str]) -> str:
    found = list(candidates)
    return ", ".join(found[:INVENTORY_PAGE]) + (", ..." if len(found) > INVENTORY_PAGE else "")
