"""A service's route: how NyxID reaches it, and what it tells it about the caller."""

from aiohttp import web

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.api.bodies import FLAG, NUMBER, TEXT, body_of
from nyxid_sandbox.api.keys import row_of
from nyxid_sandbox.callers import INVENTORY, MANAGEMENT, Caller, Kind
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to, taking
from nyxid_sandbox.proxy.injection import ROUTE_DEFAULTS
from nyxid_sandbox.services import Service
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, Json
from nyxid_sandbox.world import World, may_manage

routes = web.RouteTableDef()

ROUTE_FIELDS: dict[str, Json] = {
    **dict.fromkeys(("auth_method", "auth_key_name", "node_id"), TEXT),
    **dict.fromkeys(("identity_propagation_mode", "identity_jwt_audience"), TEXT),
    **{name: FLAG for name, default in ROUTE_DEFAULTS.items() if default is False},
    **dict.fromkeys(("is_active", "admin_only"), FLAG),
    "node_priority": NUMBER,
    "delegation_token_scope": TEXT,
}
_CHOICES = {
    "auth_method": {"bearer", "header", "query", "basic", "none"},
    "identity_propagation_mode": {"none", "headers", "jwt", "both"},
}
_DELEGATION_SCOPES = {"llm:proxy", "proxy:*", "llm:status", "account:read", "sandbox:execute"}
_SHOWN = {
    *("id", "slug", "endpoint_id", "api_key_id", "catalog_service_id", "credential_source"),
    *("updated_at", *ROUTE_FIELDS),
}


@routes.get(f"{API_PREFIX}/user-services")
@open_to(INVENTORY)
def list_routes(request: web.Request, world: World, caller: Caller) -> web.Response:
    rows = [
        _route_of(world, caller.account, service)
        for service in world.services_visible_to(caller.account)
        if service.facts["is_active"]
        and (caller.kind is not Kind.API_KEY or caller.allows_service(service))
    ]
    return web.json_response({"services": rows})


@routes.put(f"{API_PREFIX}/user-services/{{id:{SEGMENT}}}")
@taking(MANAGEMENT, body_of(**ROUTE_FIELDS))
def update_route(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    service = editable(world, caller.account, request.match_info["id"])
    service.facts |= route_changes(body)
    service.mark_changed()
    return web.json_response(_route_of(world, caller.account, service))


@routes.delete(f"{API_PREFIX}/user-services/{{id:{SEGMENT}}}")
@open_to(MANAGEMENT)
def deactivate_route(request: web.Request, world: World, caller: Caller) -> web.Response:
    service = editable(world, caller.account, request.match_info["id"])
    service.facts["is_active"] = False
    service.mark_changed()
    return web.Response(status=204)


def writable(world: World, account: Account, service_id: str) -> Service:
    for service in world.services_visible_to(account):
        if service.id == service_id:
            if not may_manage(account, service.owner_id):
                raise NyxIdError(8103, "you must be an admin to modify this service")
            return service
    raise NyxIdError(1003, "Service not found")


def editable(world: World, account: Account, service_id: str) -> Service:
    service = writable(world, account, service_id)
    if service.facts.get("auto_connected"):
        raise NyxIdError(1002, "Auto-connected services cannot be modified")
    return service


def route_changes(body: Json) -> Json:
    changes = {name: body[name] for name in ROUTE_FIELDS if name in body}
    for name, choices in _CHOICES.items():
        if name in changes and changes[name] not in choices:
            raise NyxIdError(1008, f"{name} must be one of: {', '.join(sorted(choices))}")
    if not set(changes.get("delegation_token_scope", "").split()) <= _DELEGATION_SCOPES:
        raise NyxIdError(1008, "Invalid delegation_token_scope")
    if "node_id" in changes:
        # The sandbox keeps no list of nodes: any that is named is taken to be online.
        node_id = changes["node_id"] or None
        changes |= {"node_id": node_id, "node_status": node_id and "online"}
    return changes


def _route_of(world: World, viewer: Account, service: Service) -> Json:
    row = row_of(world, viewer, service)
    shown = {name: value for name, value in row.items() if name in _SHOWN and value is not None}
    return shown | {"created_at": world.connected_at[service.id]}
