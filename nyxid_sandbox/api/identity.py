from aiohttp import web

from nyxid_sandbox.callers import ACCOUNT, USERINFO, Caller, Kind
from nyxid_sandbox.gate import open_to, public
from nyxid_sandbox.wire import API_PREFIX, Json
from nyxid_sandbox.world import World

routes = web.RouteTableDef()

# The oldest NyxID that lets a key read /keys, as the sandbox does.
VERSION = "0.23.3"


@routes.get("/health")
@public
def health(world: World) -> Json:
    return {"status": "ok", "version": VERSION}


@routes.get("/.well-known/jwks.json")
@public
def jwks(world: World) -> Json:
    return world.signer.jwks()


@routes.get("/oauth/userinfo")
@routes.post("/oauth/userinfo")
@open_to(USERINFO)
def userinfo(request: web.Request, world: World, caller: Caller) -> web.Response:
    if caller.kind is Kind.SERVICE_ACCOUNT:
        return web.json_response({"sub": caller.claims["sub"], "name": "Service account"})
    return web.json_response({"sub": caller.account.id, **caller.account.profile()})


@routes.get(f"{API_PREFIX}/users/me")
@open_to(ACCOUNT)
def me(request: web.Request, world: World, caller: Caller) -> web.Response:
    account = caller.account
    return web.json_response(
        {
            "id": account.id,
            "email": account.email,
            "display_name": account.name,
            "avatar_url": None,
            "email_verified": account.email_verified,
            "is_active": account.is_active,
        }
    )
