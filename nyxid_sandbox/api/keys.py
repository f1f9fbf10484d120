"""The inventory. NyxID calls a connected service a key."""

from collections.abc import Iterator

from aiohttp import web

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.callers import INVENTORY, Caller, Kind
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to
from nyxid_sandbox.proxy.injection import ROUTE_DEFAULTS
from nyxid_sandbox.services import Service
from nyxid_sandbox.wire import API_PREFIX, PROXY_PREFIX, SEGMENT, Json, stable_id
from nyxid_sandbox.world import World, may_manage, may_use

routes = web.RouteTableDef()


@routes.get(f"{API_PREFIX}/keys")
@open_to(INVENTORY)
def list_keys(request: web.Request, world: World, caller: Caller) -> web.Response:
    rows = []
    for service in _listed(world, caller):
        rows.append(row_of(world, caller.account, service))
        if service.listed_twice is not None:
            rows.append(rows[-1] | service.listed_twice)
    return web.json_response({"keys": rows})


@routes.get(f"{API_PREFIX}/keys/{{id_or_slug:{SEGMENT}}}")
@open_to(INVENTORY)
def get_key(request: web.Request, world: World, caller: Caller) -> web.Response:
    for service in _listed(world, caller):
        if request.match_info["id_or_slug"] in (service.id, service.slug):
            return web.json_response(row_of(world, caller.account, service))
    raise NyxIdError(1003, "Key not found")


def _listed(world: World, caller: Caller) -> Iterator[Service]:
    # Only a key's allowlist narrows the list: a token also sees what it cannot call.
    for service in world.services_visible_to(caller.account):
        if caller.kind is not Kind.API_KEY or caller.allows_service(service):
            yield service


def row_of(world: World, viewer: Account, service: Service) -> Json:
    row: Json = {
        "id": service.id,
        "slug": service.slug,
        "label": service.label,
        "name": service.label,
        "source": "custom",
        "endpoint_id": stable_id("endpoint", service.id),
        "endpoint_url": str(service.provider.base_url),
        "proxy_url": f"{world.url}{PROXY_PREFIX}/{service.id}/{{path}}",
        "api_key_id": stable_id("credential", service.id),
        "credential_type": "api_key",
        "connected": True,
        "connection_status": None,
        "granted_scopes": None,
        "has_node_binding": bool(service.facts.get("node_id")),
        "execution_unavailable_reason": "The node is not online" if service.node_is_down else None,
        "credential_source": _credential_source(world, viewer, service),
        "auto_connected": False,
        "can_edit_configuration": may_manage(viewer, service.owner_id),
        **ROUTE_DEFAULTS,
        "state_version": service.state_version,
        "updated_at": service.updated_at,
    }
    if service.catalog_slug:
        catalog_name = service.catalog_slug.replace("-", " ").capitalize()
        row |= {
            "source": "catalog",
            "name": catalog_name,
            "catalog_service_id": service.catalog_id,
            "catalog_service_slug": service.catalog_slug,
            "catalog_service_name": catalog_name,
        }
    return row | service.skills() | service.facts | service.key_entry


def _credential_source(world: World, viewer: Account, service: Service) -> Json:
    if service.owner_id == viewer.id:
        return {"type": "personal"}
    return {
        "type": "org",
        "org_id": service.owner_id,
        "org_name": world.accounts[service.owner_id].name,
        "avatar_url": None,
        "role": viewer.roles[service.owner_id],
        "allowed": may_use(viewer, service),
    }
