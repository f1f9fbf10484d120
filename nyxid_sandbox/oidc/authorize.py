"""Sign-in: pick an account, then choose which services the app may use.

Both pages post back to the address they came from, so the app's request needs no storing. A
caller with a token gets the JSON answer and the decision route that NyxID's own page uses.
"""

from aiohttp import web
from multidict import MultiMapping
from yarl import URL

from nyxid_sandbox import demo
from nyxid_sandbox.accounts import Account, OAuthClient
from nyxid_sandbox.callers import MANAGEMENT, Credential, identify
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.oidc import pages
from nyxid_sandbox.oidc.codes import Authorization
from nyxid_sandbox.oidc.protocol import OAuthError, read_form
from nyxid_sandbox.proxy.target import SLUG_PREFIX
from nyxid_sandbox.services import Service
from nyxid_sandbox.tokens import service_claims
from nyxid_sandbox.world import WORLD, World, may_use

routes = web.RouteTableDef()


@routes.get("/oauth/authorize")
@routes.post("/oauth/authorize")
async def authorize(request: web.Request) -> web.Response:
    world, query = request.app[WORLD], request.query
    if "application/json" in request.headers.get("Accept", ""):
        _authenticate_request(request, query)
        raise NyxIdError(3003, consent_url=f"{world.url}{request.raw_path}")
    client = world.clients.get(query.get("client_id", ""))
    # Until both are known to be the app's own, an error must not be sent to the address given.
    if client is None:
        return pages.refusal("The app's client_id is not registered.")
    if query.get("redirect_uri") not in client.redirect_uris:
        return pages.refusal(
            f"{query.get('redirect_uri', 'An empty redirect_uri')} is not registered for this app. "
            "Start the sandbox with --redirect-uri to add it."
        )
    try:
        _check_request(client, query)
        return _next_step(world, client, query, await read_form(request))
    except OAuthError as error:
        return _return_to_app(query, error.fields)


@routes.post("/oauth/authorize/decision")
async def decide(request: web.Request) -> web.Response:
    form = await read_form(request)
    client, account = _authenticate_request(request, form)
    if "decision" not in form:
        raise web.HTTPUnprocessableEntity(text="The form has no decision")
    try:
        return _consent(request.app[WORLD], client, account, form, form)
    except OAuthError as error:
        return _return_to_app(form, error.fields)


def _authenticate_request(
    request: web.Request, asked: MultiMapping[str]
) -> tuple[OAuthClient, Account]:
    world = request.app[WORLD]
    if (client := world.clients.get(asked.get("client_id", ""))) is None:
        raise NyxIdError(1003, "OAuth client not found")
    if asked.get("redirect_uri") not in client.redirect_uris:
        raise NyxIdError(3001)
    try:
        _check_request(client, asked)
    except OAuthError as error:
        code = 3002 if error.fields["error"] == "invalid_scope" else 1000
        raise NyxIdError(code, str(error)) from error
    caller = MANAGEMENT.admit(identify(world, Credential.presented_in(request.headers)))
    return client, caller.account


def _check_request(client: OAuthClient, query: MultiMapping[str]) -> None:
    if query.get("response_type") != "code":
        raise OAuthError("unsupported_response_type", "Only response_type=code is supported")
    if not query.get("code_challenge") or query.get("code_challenge_method") != "S256":
        raise OAuthError("invalid_request", "PKCE with code_challenge_method=S256 is required")
    for scope in query.get("scope", "").split():
        if scope not in client.scopes:
            raise OAuthError("invalid_scope", f"Scope '{scope}' is not allowed for this client")


def _next_step(
    world: World, client: OAuthClient, query: MultiMapping[str], form: MultiMapping[str]
) -> web.Response:
    account = world.accounts.get(form.get("account", "").strip())
    if account is None or not account.is_active:
        offered = dict.fromkeys([query.get("login_hint", ""), *demo.PEOPLE.values()])
        accounts = [world.accounts[id] for id in offered if id in world.accounts]
        return pages.pick_account(client.name, accounts, unknown_id="account" in form)
    return _consent(world, client, account, query, form)


def _consent(
    world: World,
    client: OAuthClient,
    account: Account,
    query: MultiMapping[str],
    form: MultiMapping[str],
) -> web.Response:
    usable = [each for each in world.services_visible_to(account) if may_use(account, each)]
    resources = query.getall("resource", [])
    requested = {_service_at(world, resource, usable).id for resource in resources}
    scope = query.get("scope") or " ".join(client.scopes)
    if "decision" not in form:
        return pages.consent(client, account, scope, usable, requested)
    if form["decision"] != "allow":
        raise OAuthError("access_denied", "The user denied the request")

    chosen = requested.union(form.getall("service", []))
    granted = None if "all_services" in form else [s.id for s in usable if s.id in chosen]
    account.consented_clients.add(client.id)
    authorization = Authorization(
        account=account,
        client_id=client.id,
        redirect_uri=query["redirect_uri"],
        code_challenge=query["code_challenge"],
        nonce=query.get("nonce"),
        grant={"client_id": client.id, "scope": scope, "resources": resources or None}
        | service_claims(granted),
    )
    return _return_to_app(query, {"code": world.codes.issue(authorization)})


def _service_at(world: World, resource: str, usable: list[Service]) -> Service:
    for service in usable:
        if resource == world.url + SLUG_PREFIX + service.slug:
            return service
    raise OAuthError("invalid_target", "The resource is not one of the user's services")


def _return_to_app(query: MultiMapping[str], fields: dict[str, str]) -> web.Response:
    state = {"state": query["state"]} if "state" in query else {}
    location = URL(query["redirect_uri"]).update_query(fields | state)
    return web.Response(status=302, headers={"Location": str(location)})
