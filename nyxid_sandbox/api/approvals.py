"""NyxID's own approvals: pending requests, grants and settings."""

from collections.abc import Iterator

from aiohttp import web

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.api.bodies import FLAG, NUMBER, body_of
from nyxid_sandbox.api.user_services import writable
from nyxid_sandbox.callers import ACCOUNT, APPROVAL_STATUS, MANAGEMENT, Caller
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to, taking
from nyxid_sandbox.proxy.desk import Desk, HeldCall
from nyxid_sandbox.services import Service
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, Json
from nyxid_sandbox.world import World, may_manage

routes = web.RouteTableDef()

PREFIX = f"{API_PREFIX}/approvals"
DEFAULT_PAGE_SIZE = 20
MAX_PAGE_SIZE = 100

_STATUSES = ("pending", "approved", "rejected", "expired")
_RANGES = {"approval_timeout_secs": (10, 300), "grant_expiry_days": (1, 365)}
_DURATION = NUMBER | {"minimum": 1, "maximum": 365 * 24 * 3600}
_CONFIG = body_of(
    approval_required=FLAG,
    approval_mode={"enum": ["per_request", "grant"]},
    default_effect={"enum": ["require_approval", "auto_allow", "deny"]},
    rules={"type": "array"},
)


@routes.get(f"{PREFIX}/requests")
@open_to(ACCOUNT)
def list_requests(request: web.Request, world: World, caller: Caller) -> web.Response:
    status = request.query.get("status")
    if status not in (None, *_STATUSES):
        raise NyxIdError(1008, f"status must be one of: {', '.join(_STATUSES)}")
    calls = (call for desk in _desks(world, caller.account) for call in desk.requests.values())
    rows = [call.describe() for call in calls if status in (None, call.status)]
    return _page(request, "requests", sorted(rows, key=lambda row: row["created_at"]))


@routes.get(f"{PREFIX}/requests/{{id:{SEGMENT}}}")
@open_to(ACCOUNT)
def get_request(request: web.Request, world: World, caller: Caller) -> web.Response:
    _, call = _find_request(world, caller.account, request.match_info["id"])
    return web.json_response(call.describe())


@routes.get(f"{PREFIX}/requests/{{id:{SEGMENT}}}/status")
@open_to(APPROVAL_STATUS)
def get_status(request: web.Request, world: World, caller: Caller) -> web.Response:
    for owner_id in (caller.account.id, *caller.account.roles):
        call = world.accounts[owner_id].desk.requests.get(request.match_info["id"])
        if call and call.requester.id == caller.requester.id:
            return web.json_response({"status": call.status, "expires_at": call.expires_at})
    raise NyxIdError(1003, "Approval request not found")


@routes.post(f"{PREFIX}/requests/{{id:{SEGMENT}}}/decide")
@taking(MANAGEMENT, body_of("approved", approved=FLAG, duration_sec=_DURATION))
def decide(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    desk, call = _find_request(world, caller.account, request.match_info["id"])
    key = request.headers.get("Idempotency-Key")
    desk.decide(call, body["approved"], key, body.get("duration_sec"))
    return web.json_response({"id": call.id, "status": call.status, "decided_at": call.decided_at})


@routes.get(f"{PREFIX}/grants")
@open_to(ACCOUNT)
def list_grants(request: web.Request, world: World, caller: Caller) -> web.Response:
    grants = [grant for desk in _desks(world, caller.account) for grant in desk.live_grants()]
    return _page(request, "grants", grants)


@routes.delete(f"{PREFIX}/grants/{{id:{SEGMENT}}}")
@open_to(MANAGEMENT)
def revoke_grant(request: web.Request, world: World, caller: Caller) -> web.Response:
    for desk in _desks(world, caller.account):
        if desk.grants.pop(request.match_info["id"], None):
            return web.json_response({"message": "Grant revoked"})
    raise NyxIdError(1003, "Grant not found")


@routes.get(f"{PREFIX}/service-configs")
@open_to(ACCOUNT)
def list_configs(request: web.Request, world: World, caller: Caller) -> web.Response:
    configs = [each for desk in _desks(world, caller.account) for each in desk.configs.values()]
    return web.json_response({"configs": configs})


@routes.put(f"{PREFIX}/service-configs/{{id:{SEGMENT}}}")
@taking(MANAGEMENT, _CONFIG)
def set_config(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    service = _find_configured_service(world, caller.account, request.match_info["id"])
    if not body:
        raise NyxIdError(1008, "At least one field must be provided")
    if body.get("rules"):
        raise NyxIdError(1000, "The sandbox applies no per-operation rules")
    desk, key = world.accounts[service.owner_id].desk, service.catalog_id or service.id
    new = {
        "service_id": key,
        "service_name": service.label,
        "user_service_id": service.id,
        "approval_required": True,
        "approval_mode": "per_request",
        "rules": [],
        "default_effect": None,
    }
    desk.configs[key] = desk.configs.get(key, new) | body
    return web.json_response(desk.configs[key])


@routes.delete(f"{PREFIX}/service-configs/{{id:{SEGMENT}}}")
@open_to(MANAGEMENT)
def delete_config(request: web.Request, world: World, caller: Caller) -> web.Response:
    service = _find_configured_service(world, caller.account, request.match_info["id"])
    desk = world.accounts[service.owner_id].desk
    if not desk.configs.pop(service.catalog_id or service.id, None):
        raise NyxIdError(1003, "Approval config not found")
    return web.json_response({"message": "Approval config removed"})


@routes.get(f"{API_PREFIX}/notifications/settings")
@open_to(ACCOUNT)
def get_settings(request: web.Request, world: World, caller: Caller) -> web.Response:
    return web.json_response(caller.account.desk.settings)


@routes.put(f"{API_PREFIX}/notifications/settings")
@taking(MANAGEMENT, body_of(approval_required=FLAG, **dict.fromkeys(_RANGES, NUMBER)))
def set_settings(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    for name, (least, most) in _RANGES.items():
        if not least <= body.get(name, least) <= most:
            raise NyxIdError(1008, f"{name} must be between {least} and {most}")
    caller.account.desk.settings |= body
    return web.json_response(caller.account.desk.settings)


def _desks(world: World, account: Account) -> Iterator[Desk]:
    for owner_id in (account.id, *account.roles):
        if may_manage(account, owner_id):
            yield world.accounts[owner_id].desk


def _find_request(world: World, account: Account, request_id: str) -> tuple[Desk, HeldCall]:
    for desk in _desks(world, account):
        if request_id in desk.requests:
            return desk, desk.requests[request_id]
    raise NyxIdError(1003, "Approval request not found")


def _find_configured_service(world: World, account: Account, given: str) -> Service:
    """Find the service that an approval setting names, by its id or its catalog id."""
    by_catalog = (s.id for s in world.services_visible_to(account) if s.catalog_id == given)
    return writable(world, account, next(by_catalog, given))


def _page(request: web.Request, name: str, oldest_first: list[Json]) -> web.Response:
    try:
        page = max(int(request.query.get("page", 1)), 1)
        size = min(max(int(request.query.get("per_page", DEFAULT_PAGE_SIZE)), 1), MAX_PAGE_SIZE)
    except ValueError as error:
        raise web.HTTPBadRequest(text="Failed to deserialize query string") from error
    rows = oldest_first[::-1][(page - 1) * size : page * size]
    return web.json_response(
        {name: rows, "total": len(oldest_first), "page": page, "per_page": size}
    )
