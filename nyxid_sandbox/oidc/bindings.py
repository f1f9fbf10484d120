"""Broker bindings: a handle that an app keeps in place of a refresh token."""

import secrets
import time
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import web

from nyxid_sandbox.accounts import Account, Binding, OAuthClient
from nyxid_sandbox.gate import serve
from nyxid_sandbox.oidc.clients import authenticate_client
from nyxid_sandbox.oidc.protocol import OAuthError
from nyxid_sandbox.wire import SEGMENT, Json
from nyxid_sandbox.world import WORLD, World

routes = web.RouteTableDef()

TOKEN_SECONDS = 300
SUBJECT_TOKEN_TYPE = "urn:nyxid:params:oauth:token-type:binding-id"


def bind(world: World, account: Account, grant: Json) -> Json:
    """Create a broker binding, and return its id with its first access token."""
    session = account.sessions[account.open_session(grant["client_id"])]
    binding = Binding(f"bnd_{secrets.token_hex(16)}", account.id, session, grant)
    world.bindings[binding.id] = binding
    account.bindings.append(binding)
    return _token_response(world, binding, grant["scope"]) | {"binding_id": binding.id}


def exchange(world: World, client: OAuthClient, form: Mapping[str, str]) -> Json:
    if "subject_token" not in form or form.get("subject_token_type") != SUBJECT_TOKEN_TYPE:
        raise OAuthError("invalid_request", f"Expected a subject_token of {SUBJECT_TOKEN_TYPE}")
    binding = _find_live_binding(world, client, form["subject_token"])
    if binding is None or not world.accounts[binding.account_id].is_active:
        raise OAuthError("invalid_grant", "The binding is unknown or revoked")
    scope = form.get("scope", binding.grant["scope"])
    if not set(scope.split()) <= set(binding.grant["scope"].split()):
        raise OAuthError("invalid_scope", "The binding does not have that scope")
    binding.used_at = time.time()
    issued = {"issued_token_type": "urn:ietf:params:oauth:token-type:access_token"}
    return _token_response(world, binding, scope) | issued


@routes.delete(f"/oauth/bindings/{{id:{SEGMENT}}}")
async def revoke(request: web.Request) -> web.StreamResponse:
    world, binding_id = request.app[WORLD], request.match_info["id"]

    def answer() -> web.Response:
        # The answer never tells whether the binding exists, or even whether the app was believed.
        with suppress(OAuthError):
            client = authenticate_client(world, request, request.query)
            if binding := _find_live_binding(world, client, binding_id):
                binding.session.revoked = True
        return web.Response(status=204)

    known = world.bindings.get(binding_id)
    traffic = world.accounts[known.account_id].traffic if known else world.anonymous_traffic
    return await serve(request, traffic, {}, answer)


def _find_live_binding(world: World, client: OAuthClient, binding_id: str) -> Binding | None:
    binding = world.bindings.get(binding_id)
    if binding is None or not binding.is_live or binding.session.client_id != client.id:
        return None
    return binding


def _token_response(world: World, binding: Binding, scope: str) -> Json:
    token = world.signer.issue(binding.account_id, TOKEN_SECONDS, binding.grant | {"scope": scope})
    return {
        "access_token": token,
        "token_type": "Bearer",
        "expires_in": TOKEN_SECONDS,
        "refresh_token": None,
        "id_token": None,
        "scope": scope,
    }
