"""NyxID's own API keys: planning, making, listing, rotating and revoking them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from aiohttp import web

from nyxid_sandbox.accounts import Account, ApiKey
from nyxid_sandbox.api.bodies import FLAG, TEXT, TEXTS, body_of
from nyxid_sandbox.callers import ACCOUNT, MANAGEMENT, Caller
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to, taking
from nyxid_sandbox.services import Service
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, Json, digest, new_id, timestamp
from nyxid_sandbox.world import World, may_manage, may_use

routes = web.RouteTableDef()

DEFAULT_LIFETIME = timedelta(days=90)

_PLAN = body_of(
    "selected_service_ids",
    selected_service_ids=TEXTS,
    target_org_id=TEXT,
    selected_operations={"type": "array"},
)
_NEW = body_of(
    "name",
    **dict.fromkeys(("name", "scopes", "expires_at", "scope_plan_digest", "target_org_id"), TEXT),
    callback_url=TEXT,
    **dict.fromkeys(("allowed_service_ids", "allowed_node_ids"), TEXTS),
    **dict.fromkeys(("allow_all_services", "allow_all_nodes"), FLAG),
)


@routes.post(f"{API_PREFIX}/api-keys/scope-plan")
@taking(MANAGEMENT, _PLAN)
def plan_scope(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    if body.get("selected_operations"):
        raise NyxIdError(1000, "The sandbox plans no durable operation grants")
    owner_id, selected = _owner_id(caller.account, body), body["selected_service_ids"]
    plan = _plan(world, caller.account, owner_id, selected)
    return web.json_response(plan | {"evaluated_at": timestamp()})


@routes.post(f"{API_PREFIX}/api-keys")
@taking(MANAGEMENT, _NEW)
def create_key(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    return web.json_response(issue(world, caller.account, body))


@routes.get(f"{API_PREFIX}/api-keys")
@open_to(ACCOUNT)
def list_keys(request: web.Request, world: World, caller: Caller) -> web.Response:
    owner_id = request.query.get("org_id", caller.account.id)
    _require_admin(caller.account, owner_id)
    return web.json_response({"keys": [_describe(world, key) for key in world.keys_of(owner_id)]})


@routes.get(f"{API_PREFIX}/api-keys/{{id:{SEGMENT}}}")
@open_to(ACCOUNT)
def show_key(request: web.Request, world: World, caller: Caller) -> web.Response:
    key = _find_manageable_key(world, caller.account, request.match_info["id"])
    return web.json_response(_describe(world, key))


@routes.delete(f"{API_PREFIX}/api-keys/{{id:{SEGMENT}}}")
@open_to(MANAGEMENT)
def revoke_key(request: web.Request, world: World, caller: Caller) -> web.Response:
    world.revoke_key(_find_manageable_key(world, caller.account, request.match_info["id"]))
    return web.json_response({"message": "API key deleted"})


@routes.post(f"{API_PREFIX}/api-keys/{{id:{SEGMENT}}}/rotate")
@open_to(MANAGEMENT)
def rotate_key(request: web.Request, world: World, caller: Caller) -> web.Response:
    return web.json_response(rotate(world, caller.account, request.match_info["id"]))


def issue(world: World, account: Account, body: Json) -> Json:
    if not body["name"].strip():
        raise NyxIdError(1008, "API key name is required")
    owner_id = _owner_id(account, body)
    services, nodes = body.get("allowed_service_ids", []), body.get("allowed_node_ids", [])
    for service_id in services:
        if not _may_include(account, owner_id, world.services.get(service_id)):
            reason = f"UserService '{service_id}' not found or not permitted for this API key"
            raise NyxIdError(1008, reason)
    key = ApiKey(
        id=new_id(),
        owner_id=owner_id,
        name=body["name"],
        scopes=body.get("scopes", "read"),
        service_ids=None if body.get("allow_all_services") else frozenset(services),
        node_ids=None if body.get("allow_all_nodes") else frozenset(nodes),
        expires_at=_expiry(body.get("expires_at")),
        callback_url=body.get("callback_url") or None,
    )
    if "scope_plan_digest" in body:
        plan = _plan(world, account, owner_id, services)
        planned = (frozenset(services), frozenset(plan["allowed_node_ids"]))
        is_current = body["scope_plan_digest"] == plan["normalized_grant_digest"]
        if not is_current or (key.service_ids, key.node_ids) != planned:
            raise NyxIdError(9007, "Plan the key's scope again")
    return _register_key(world, key)


def rotate(world: World, account: Account, key_id: str) -> Json:
    old = _find_manageable_key(world, account, key_id)
    world.revoke_key(old)
    successor = replace(old, id=new_id(), created_at=timestamp(), predecessor_id=old.id)
    return _register_key(world, successor)


def _register_key(world: World, key: ApiKey) -> Json:
    value = world.add_key(key)
    return _describe(world, key) | {"full_key": value}


def _plan(world: World, account: Account, owner_id: str, selected: list[str]) -> Json:
    if len(set(selected)) < len(selected):
        raise NyxIdError(1008, "selected_service_ids contains a duplicate")
    nodes = set()
    for service_id in selected:
        service = world.services.get(service_id)
        if service is None or not service.facts["is_active"]:
            raise NyxIdError(9003, f"UserService '{service_id}' not found")
        if not _may_include(account, owner_id, service):
            raise NyxIdError(9004, f"UserService '{service_id}' is not permitted")
        nodes.add(service.facts.get("node_id"))
    plan = {
        "authority": "nyxid",
        "contract_version": "1",
        "authenticated_actor": {"id": account.id, "type": "personal"},
        "intended_key_owner": {
            "id": owner_id,
            "type": "personal" if owner_id == account.id else "organization",
        },
        "allowed_service_ids": sorted(selected),
        "allowed_node_ids": sorted(filter(None, nodes)),
    }
    return plan | {"normalized_grant_digest": digest(plan)}


def _may_include(account: Account, owner_id: str, service: Service | None) -> bool:
    if service is None or not service.facts["is_active"]:
        return False
    return may_use(account, service) if owner_id == account.id else service.owner_id == owner_id


def _owner_id(account: Account, body: Json) -> str:
    owner_id: str = body.get("target_org_id", account.id)
    _require_admin(account, owner_id)
    return owner_id


def _require_admin(account: Account, owner_id: str) -> None:
    if not may_manage(account, owner_id):
        raise NyxIdError(8103, "you must be an admin of the API key owner")


def _expiry(text: str | None) -> datetime:
    now = datetime.now(UTC)
    try:
        expiry = datetime.fromisoformat(text) if text else now + DEFAULT_LIFETIME
    except ValueError as error:
        raise NyxIdError(1008, "expires_at must be an RFC 3339 time") from error
    expiry = expiry if expiry.tzinfo else expiry.replace(tzinfo=UTC)
    if expiry <= now:
        raise NyxIdError(1008, "expires_at must be in the future")
    return expiry


def _find_manageable_key(world: World, account: Account, key_id: str) -> ApiKey:
    for owner_id in (account.id, *account.roles):
        for key in world.keys_of(owner_id):
            if key.id == key_id:
                _require_admin(account, owner_id)
                return key
    raise NyxIdError(1003, "API key not found")


def _describe(world: World, key: ApiKey) -> Json:
    return {
        "id": key.id,
        "name": key.name,
        "key_prefix": world.key_traces[key.id].shown_prefix,
        "scopes": key.scopes,
        "is_active": True,
        "created_at": key.created_at,
        "expires_at": key.expires_at and key.expires_at.isoformat(),
        "allow_all_services": key.service_ids is None,
        "allowed_service_ids": sorted(key.service_ids or ()),
        "allow_all_nodes": key.node_ids is None,
        "allowed_node_ids": sorted(key.node_ids or ()),
        "rotation_predecessor_id": key.predecessor_id,
        "callback_url": key.callback_url,
    }
