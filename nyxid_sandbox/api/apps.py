"""Registering and deleting an OAuth client."""

import secrets

from aiohttp import web

from nyxid_sandbox.accounts import OAuthClient
from nyxid_sandbox.api.bodies import FLAG, TEXT, TEXTS, body_of
from nyxid_sandbox.callers import MANAGEMENT, Caller
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to, taking
from nyxid_sandbox.oidc.protocol import BINDING_SCOPE, DEFAULT_SCOPES, KNOWN_SCOPES
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, Json, new_id
from nyxid_sandbox.world import World

routes = web.RouteTableDef()

_NEW = body_of(
    "name",
    "redirect_uris",
    name=TEXT,
    redirect_uris=TEXTS,
    client_type=TEXT,
    allowed_scopes=TEXTS,
    broker_capability_enabled=FLAG,
)


@routes.post(f"{API_PREFIX}/developer/oauth-clients")
@taking(MANAGEMENT, _NEW)
def register(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    if not (body["name"].strip() and body["redirect_uris"]):
        raise NyxIdError(1008, "An app needs a name and a redirect URI")
    if body.get("client_type") != "confidential":
        raise NyxIdError(1008, "The sandbox registers confidential clients only")
    scopes = tuple(dict.fromkeys(["openid", *body.get("allowed_scopes", DEFAULT_SCOPES)]))
    if unknown := [scope for scope in scopes if scope not in KNOWN_SCOPES]:
        raise NyxIdError(1008, f"Unknown scope '{unknown[0]}'")
    client = OAuthClient(
        id=new_id(),
        name=body["name"],
        secret=secrets.token_hex(32),
        scopes=scopes,
        redirect_uris=set(body["redirect_uris"]),
        is_broker=body.get("broker_capability_enabled") or BINDING_SCOPE in scopes,
        owner_id=caller.account.id,
    )
    world.clients[client.id] = client
    return web.json_response(
        {
            "id": client.id,
            "client_name": client.name,
            "client_type": "confidential",
            "client_secret": client.secret,
            "redirect_uris": body["redirect_uris"],
            "allowed_scopes": " ".join(scopes),
            "is_active": True,
        }
    )


@routes.delete(f"{API_PREFIX}/developer/oauth-clients/{{id:{SEGMENT}}}")
@open_to(MANAGEMENT)
def delete(request: web.Request, world: World, caller: Caller) -> web.Response:
    client = world.clients.get(request.match_info["id"])
    if client is None or client.owner_id != caller.account.id:
        raise NyxIdError(1003, "OAuth client not found")
    del world.clients[client.id]
    for account in world.accounts.values():
        account.revoke_sessions(client.id)
        account.consented_clients.discard(client.id)
    return web.json_response({"message": "The app is deleted"})
