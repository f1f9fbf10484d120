"""Saves services, and what their providers have stored."""

from copy import copy

from yarl import URL

from nyxid_sandbox.openapi import Operation
from nyxid_sandbox.providers.base import Provider
from nyxid_sandbox.providers.builtin import BuiltInProvider
from nyxid_sandbox.providers.code_runner import CodeRunner
from nyxid_sandbox.providers.echo import Echo
from nyxid_sandbox.providers.file_store import FileStore
from nyxid_sandbox.providers.notes import Notes
from nyxid_sandbox.providers.ornn import Ornn
from nyxid_sandbox.providers.quota_ledger import QuotaLedger
from nyxid_sandbox.providers.remote import Remote
from nyxid_sandbox.providers.skill_registry import SkillRegistry
from nyxid_sandbox.providers.tracker import Tracker
from nyxid_sandbox.services import Service
from nyxid_sandbox.wire import Json
from nyxid_sandbox.world import World

_FIELDS = (
    *("owner_id", "slug", "label", "catalog_slug", "operations", "facts", "state_version"),
    *("catalog_skill_refs", "catalog_skill_names"),
    *("endpoints", "catalog_entry", "key_entry", "listed_twice"),
)
_BUILT_IN = {
    kind.__name__: kind for kind in (CodeRunner, Echo, FileStore, Notes, QuotaLedger, Tracker)
}


class SavedServices:
    """Of a service that is there at start, only the changes are saved.

    So an edit to the services file takes effect, and its credentials are never written.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self._at_start = {
            service.id: {name: copy(getattr(service, name)) for name in _FIELDS}
            for service in world.services.values()
        }
        self._providers = {service.id: service.provider for service in world.services.values()}

    def dump(self) -> list[Json]:
        return [self._dump(service) for service in self._world.services.values()]

    def load(self, saved: list[Json]) -> None:
        for each in saved:
            # Otherwise it has been taken out of the services file.
            if each["id"] in self._at_start or not each["is_there_at_start"]:
                self._load(each)

    def _dump(self, service: Service) -> Json:
        provider, at_start = service.provider, self._at_start.get(service.id)
        fields = {name: getattr(service, name) for name in _FIELDS}
        if at_start:
            fields = {name: value for name, value in fields.items() if value != at_start[name]}
        is_original = provider is self._providers.get(service.id)
        described = {"kind": type(provider).__name__, "base_url": str(provider.base_url)}
        return {
            "id": service.id,
            "is_there_at_start": at_start is not None,
            "is_listed": self._world.is_listed(service),
            "fields": fields | {"updated_at": service.updated_at},
            "provider": None if is_original else described,
            "stored": provider.dump() if isinstance(provider, BuiltInProvider) else None,
            "connected_at": self._world.connected_at[service.id],
            "credential": self._world.stored_credentials.get(service.id),
        }

    def _load(self, saved: Json) -> None:
        world, fields = self._world, saved["fields"]
        if fields.get("operations"):
            fields["operations"] = [Operation(**each) for each in fields["operations"]]
        service = world.services.get(saved["id"])
        if saved["provider"]:
            owner_id = service.owner_id if service else fields["owner_id"]
            fields["provider"] = _provider(owner_id, **saved["provider"])
        if service:
            vars(service).update(fields)
        else:
            service = world.add_service(Service(id=saved["id"], **fields))
        if isinstance(service.provider, BuiltInProvider) and saved["stored"]:
            service.provider.load(saved["stored"])
        world.connected_at[service.id] = saved["connected_at"]
        if saved["credential"] is not None:
            world.stored_credentials[service.id] = saved["credential"]
        if not saved["is_listed"]:
            world.remove_service(service)


def _provider(owner_id: str, kind: str, base_url: str) -> Provider:
    if kind == Remote.__name__:
        return Remote(URL(base_url), {})
    return Ornn(SkillRegistry(), owner_id) if kind == Ornn.__name__ else _BUILT_IN[kind]()
