from aiohttp import web

from nyxid_sandbox import demo
from nyxid_sandbox.accounts import Account, ApiKey, OAuthClient
from nyxid_sandbox.control.orders import FLAG, OBJECT, TEXT, TEXTS, look_up, read_order, shape
from nyxid_sandbox.state import new_signing_key
from nyxid_sandbox.tokens import ACCESS_TOKEN_SECONDS, FIRST_PARTY_SCOPE, service_claims
from nyxid_sandbox.wire import Json, fingerprint, new_id, stable_id
from nyxid_sandbox.world import WORLD, World

routes = web.RouteTableDef()

# The actor in a delegation token that the proxy minted for a service.
MINTING_SERVICE_SLUG = "sandbox-service"

_NEW_KEY = shape("owner", owner=TEXT, services=TEXTS, nodes=TEXTS, scopes=TEXT, scheduled=FLAG)
_NEW_TOKEN = shape(
    "user",
    user=TEXT,
    kind={"enum": ["access", "refresh", "delegation", "relay", "service_account"]},
    client_id=TEXT,
    scope=TEXT,
    services=TEXTS,
    ttl={"type": "number"},
    claims=OBJECT,
)


@routes.get("/demo/agent-key")
async def demo_agent_key(request: web.Request) -> web.Response:
    return web.Response(text=demo.agent_key(request.app[WORLD], _demo_role(request)))


@routes.get("/demo/access-token")
async def demo_access_token(request: web.Request) -> web.Response:
    subject = demo.PEOPLE[_demo_role(request)]
    claims = {"scope": FIRST_PARTY_SCOPE}
    return web.Response(text=request.app[WORLD].signer.issue(subject, ACCESS_TOKEN_SECONDS, claims))


def _demo_role(request: web.Request) -> str:
    role = request.query.get("account", "owner")
    look_up(demo.PEOPLE, role, "demo account")
    return role


@routes.post("/keys")
async def create_key(request: web.Request) -> web.Response:
    world, order = request.app[WORLD], await read_order(request, _NEW_KEY)
    key = ApiKey(
        id=new_id(),
        owner_id=look_up(world.accounts, order["owner"], "account").id,
        scopes=order.get("scopes", "proxy"),
        service_ids=frozenset(order["services"]) if "services" in order else None,
        node_ids=frozenset(order["nodes"]) if "nodes" in order else None,
        scheduled=order.get("scheduled", False),
    )
    return web.json_response({"id": key.id, "key": world.add_key(key)})


@routes.post("/tokens")
async def create_token(request: web.Request) -> web.Response:
    world, order = request.app[WORLD], await read_order(request, _NEW_TOKEN)
    account = look_up(world.accounts, order["user"], "account")
    claims = _claims_of_kind(world, account, order.get("kind", "access"), order.get("client_id"))
    if "scope" in order:
        claims["scope"] = order["scope"]
    if "services" in order:
        claims |= service_claims(order["services"])
    seconds = order.get("ttl", ACCESS_TOKEN_SECONDS)
    token = world.signer.issue(account.id, seconds, claims | order.get("claims", {}))
    return web.json_response({"token": token})


def _claims_of_kind(world: World, account: Account, kind: str, client_id: str | None) -> Json:
    claims: Json = {"scope": FIRST_PARTY_SCOPE, "client_id": client_id}
    match kind:
        case "refresh":
            return claims | {"token_type": "refresh", "sid": account.open_session(client_id)}
        case "relay":
            return claims | {"scope": "proxy", "relay": True, "relay_api_key_id": new_id()}
        case "service_account":
            subject = stable_id("service account", account.id, client_id or "")
            world.service_account_owners[subject] = account.id
            return {"scope": "proxy", "sa": True, "sub": subject}
        case "delegation":
            if client_id is not None:
                client = OAuthClient(client_id, client_id, new_id(), scopes=())
                world.clients.setdefault(client_id, client)
                account.consented_clients.add(client_id)
            actor = {"sub": client_id or MINTING_SERVICE_SLUG}
            return {"scope": "proxy:*", "delegated": True, "act": actor}
    return claims


@routes.post("/revocations")
async def revoke(request: web.Request) -> web.Response:
    order = await read_order(request, shape("credential", credential=TEXT))
    request.app[WORLD].revoked.add(fingerprint(order["credential"]))
    return web.json_response({})


@routes.post("/signing-keys")
async def rotate_signing_key(request: web.Request) -> web.Response:
    order = await read_order(request, shape(retire_others=FLAG))
    request.app[WORLD].signer.sign_with(new_signing_key(), **order)
    return web.json_response({})


@routes.post("/redirect-uris")
async def allow_redirect(request: web.Request) -> web.Response:
    order = await read_order(request, shape("uri", uri=TEXT))
    for client_id in (demo.CLIENT_ID, demo.BROKER_CLIENT_ID):
        request.app[WORLD].clients[client_id].redirect_uris.add(order["uri"])
    return web.json_response({})
