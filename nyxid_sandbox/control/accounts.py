from aiohttp import web

from nyxid_sandbox.accounts import Account, Traffic
from nyxid_sandbox.control.orders import (
    FLAG,
    REPLY,
    SECONDS,
    TEXT,
    TIMES,
    canned_reply,
    look_up,
    read_order,
    shape,
)
from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.faults import Fault
from nyxid_sandbox.rate_limit import RateLimit, ServerRateLimit
from nyxid_sandbox.wire import new_id
from nyxid_sandbox.world import WORLD

routes = web.RouteTableDef()

ANONYMOUS = "anonymous"

_ROLE = {"enum": ["admin", "member", "viewer", None]}
_NEW_USER = shape("name", name=TEXT, email=TEXT, email_verified=FLAG)
_NEW_ORGANISATION = shape("name", name=TEXT)
_CHANGES = shape(
    is_active=FLAG,
    access_token_seconds={"type": "number"},
    refresh_reuse_seconds=SECONDS,
)
_RATE = shape("per_second", "burst", per_second=SECONDS, burst={"type": "integer", "minimum": 0})
_SERVER_RATE = shape("per_second", "burst", **_RATE["properties"], retry_after=FLAG)
_FAULT = shape("path", path=TEXT, times=TIMES, delay=SECONDS, drop=FLAG, respond=REPLY, act=FLAG)


@routes.post("/users")
async def create_user(request: web.Request) -> web.Response:
    order = await read_order(request, _NEW_USER)
    user_id = new_id()
    order.setdefault("email", f"user-{user_id[:13]}@example.test")
    return _describe(request.app[WORLD].add_account(Account(id=user_id, **order)))


@routes.post("/organisations")
async def create_organisation(request: web.Request) -> web.Response:
    order = await read_order(request, _NEW_ORGANISATION)
    return _describe(request.app[WORLD].add_account(Account.organisation(new_id(), order["name"])))


@routes.put("/users/{id}/roles/{organisation}")
async def set_role(request: web.Request) -> web.Response:
    order = await read_order(request, shape("role", role=_ROLE))
    member, organisation = _account(request), _account(request, "organisation")
    if order["role"] is None:
        member.roles.pop(organisation.id, None)
    else:
        member.roles[organisation.id] = order["role"]
    return _describe(member)


@routes.patch("/users/{id}")
async def update_user(request: web.Request) -> web.Response:
    account = _account(request)
    for name, value in (await read_order(request, _CHANGES)).items():
        setattr(account, name, value)
    return _describe(account)


@routes.delete("/users/{id}/sessions")
async def revoke_sessions(request: web.Request) -> web.Response:
    _account(request).revoke_sessions()
    return web.json_response({})


@routes.delete("/users/{id}/consents")
async def revoke_consents(request: web.Request) -> web.Response:
    _account(request).consented_clients.clear()
    return web.json_response({})


@routes.get("/users/{id}/bindings")
async def list_bindings(request: web.Request) -> web.Response:
    bindings = _account(request).bindings
    return web.json_response([each.id for each in bindings if each.is_live])


@routes.patch("/users/{id}/bindings")
async def age_bindings(request: web.Request) -> web.Response:
    order = await read_order(request, shape("idle_seconds", idle_seconds=SECONDS))
    for binding in _account(request).bindings:
        binding.used_at -= order["idle_seconds"]
    return web.json_response({})


@routes.delete("/users/{id}/bindings")
async def revoke_bindings(request: web.Request) -> web.Response:
    for binding in _account(request).bindings:
        binding.session.revoked = True
    return web.json_response({})


@routes.put("/users/{id}/rate-limit")
async def limit_rate(request: web.Request) -> web.Response:
    _traffic(request).rate_limit = RateLimit(**await read_order(request, _RATE))
    return web.json_response({})


@routes.put("/rate-limit")
async def limit_everyones_rate(request: web.Request) -> web.Response:
    request.app[WORLD].rate_limit = ServerRateLimit(**await read_order(request, _SERVER_RATE))
    return web.json_response({})


@routes.get("/rate-limit")
async def count_limited_requests(request: web.Request) -> web.Response:
    if (limit := request.app[WORLD].rate_limit) is None:
        raise SetupError("the server has no rate limit")
    return web.json_response({"admitted": limit.admitted, "refused": limit.refused})


@routes.delete("/rate-limit")
async def lift_rate_limit(request: web.Request) -> web.Response:
    request.app[WORLD].rate_limit = None
    return web.json_response({})


@routes.get("/users/{id}/requests")
async def list_requests(request: web.Request) -> web.Response:
    return web.json_response(_traffic(request).journal.entries())


@routes.post("/users/{id}/faults")
async def add_fault(request: web.Request) -> web.Response:
    order = await read_order(request, _FAULT)
    if order.get("act") and not (order.get("drop") or "respond" in order):
        raise SetupError("'act' needs 'drop' or 'respond', to take the place of the answer")
    _traffic(request).faults.add(
        Fault(
            path=order["path"],
            times=order.get("times", 1),
            delay_before=order.get("delay", 0),
            drop="before" if order.get("drop") else None,
            reply=canned_reply(order["respond"]) if "respond" in order else None,
            act=order.get("act", False),
        )
    )
    return web.json_response({})


@routes.delete("/users/{id}/faults")
async def clear_faults(request: web.Request) -> web.Response:
    _traffic(request).faults.clear()
    return web.json_response({})


def _account(request: web.Request, parameter: str = "id") -> Account:
    return look_up(request.app[WORLD].accounts, request.match_info[parameter], "account")


def _traffic(request: web.Request) -> Traffic:
    if request.match_info["id"] == ANONYMOUS:
        return request.app[WORLD].anonymous_traffic
    return _account(request).traffic


def _describe(account: Account) -> web.Response:
    return web.json_response({"id": account.id, "name": account.name, "email": account.email})
