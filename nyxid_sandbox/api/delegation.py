from aiohttp import web

from nyxid_sandbox.callers import DELEGATION, Caller
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to
from nyxid_sandbox.tokens import DELEGATION_TOKEN_SECONDS, grant_of
from nyxid_sandbox.wire import API_PREFIX
from nyxid_sandbox.world import World

routes = web.RouteTableDef()


@routes.post(f"{API_PREFIX}/delegation/refresh")
@open_to(DELEGATION)
def refresh(request: web.Request, world: World, caller: Caller) -> web.Response:
    actor = caller.claims["act"]
    if "account:read" in caller.scopes:
        raise NyxIdError(3002, "account:read cannot be refreshed")
    # A token minted by the proxy names a service here, so it always ends at this refusal.
    if actor.get("sub") not in world.clients:
        raise NyxIdError(1002, "Acting OAuth client no longer exists")
    if actor["sub"] not in caller.account.consented_clients:
        raise NyxIdError(1002, "User consent has been revoked")

    claims = grant_of(caller.claims) | {"delegated": True, "act": actor}
    return web.json_response(
        {
            "access_token": world.signer.issue(caller.account.id, DELEGATION_TOKEN_SECONDS, claims),
            "token_type": "Bearer",
            "expires_in": DELEGATION_TOKEN_SECONDS,
            "scope": claims.get("scope", ""),
        }
    )
