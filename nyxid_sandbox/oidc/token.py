"""The token endpoint: exchanges a code or a broker binding, or rotates a refresh token."""

import base64
import hashlib
import time
from collections.abc import Mapping

from aiohttp import web

from nyxid_sandbox.accounts import Account, OAuthClient, Session
from nyxid_sandbox.gate import serve
from nyxid_sandbox.oidc import bindings
from nyxid_sandbox.oidc.clients import authenticate_client
from nyxid_sandbox.oidc.protocol import TOKEN_EXCHANGE, OAuthError, read_form
from nyxid_sandbox.tokens import REFRESH_TOKEN_SECONDS, grant_of, has_expired
from nyxid_sandbox.wire import Json, fingerprint
from nyxid_sandbox.world import WORLD, World

routes = web.RouteTableDef()

ID_TOKEN_SECONDS = 3600
_NO_STORE = {"Cache-Control": "no-store"}


@routes.post("/oauth/token")
async def token(request: web.Request) -> web.StreamResponse:
    world, form = request.app[WORLD], await read_form(request)
    account = _account_behind(world, form)

    def answer() -> web.Response:
        try:
            return web.json_response(_grant(world, request, form), headers=_NO_STORE)
        except OAuthError as error:
            return web.json_response(error.fields, status=error.status, headers=_NO_STORE)

    traffic = account.traffic if account else world.anonymous_traffic
    return await serve(request, traffic, {"grant_type": form.get("grant_type")}, answer)


def _account_behind(world: World, form: Mapping[str, str]) -> Account | None:
    if authorization := world.codes.find(form.get("code", "")):
        return authorization.account
    if binding := world.bindings.get(form.get("subject_token", "")):
        return world.accounts[binding.account_id]
    claims = world.signer.read(form.get("refresh_token", ""))
    return world.accounts.get(claims["sub"]) if claims else None


def _grant(world: World, request: web.Request, form: Mapping[str, str]) -> Json:
    match form.get("grant_type"):
        case "authorization_code":
            return _exchange_code(world, authenticate_client(world, request, form), form)
        case "refresh_token":
            return _rotate(world, form.get("refresh_token", ""))
        case grant_type if grant_type == TOKEN_EXCHANGE:
            return bindings.exchange(world, authenticate_client(world, request, form), form)
    raise OAuthError("unsupported_grant_type", "Unsupported grant_type")


def _exchange_code(world: World, client: OAuthClient, form: Mapping[str, str]) -> Json:
    authorization = world.codes.find(form.get("code", ""))
    if authorization is None or authorization.client_id != client.id:
        raise OAuthError("invalid_request", "Invalid or expired authorization code")
    account = authorization.account
    if authorization.redeemed:
        account.revoke_sessions(client.id)
        raise OAuthError("invalid_request", "Authorization code has already been used")
    authorization.redeemed = True
    if form.get("redirect_uri") != authorization.redirect_uri:
        raise OAuthError("invalid_grant", "Invalid redirect URI")
    if _challenge_for(form.get("code_verifier", "")) != authorization.code_challenge:
        raise OAuthError("invalid_grant", "PKCE verification failed")

    scope = authorization.grant["scope"]
    tokens = _token_pair(world, account, account.open_session(client.id), authorization.grant)
    if client.is_broker:
        refresh_token = tokens["refresh_token"] if "offline_access" in scope.split() else None
        tokens = bindings.bind(world, account, authorization.grant)
        tokens["refresh_token"] = refresh_token
    if "openid" in scope.split():
        claims = {"aud": client.id, "nonce": authorization.nonce, "token_type": None}
        tokens["id_token"] = world.signer.issue(
            account.id, ID_TOKEN_SECONDS, claims | account.profile()
        )
    return tokens | {"scope": scope}


def _challenge_for(verifier: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


def _rotate(world: World, refresh_token: str) -> Json:
    claims = world.signer.read(refresh_token)
    if claims is not None and has_expired(claims):
        raise OAuthError("invalid_request", "Token expired")
    if claims is None or claims.get("token_type") != "refresh":
        raise OAuthError("invalid_client", "This is no refresh token")
    account = world.accounts.get(claims["sub"])
    if account is None or not account.is_active or fingerprint(refresh_token) in world.revoked:
        raise OAuthError("invalid_client", "Refresh token has been revoked")

    # A session from before a restart is taken up again on the strength of its signature.
    session_id = claims.get("sid") or claims["jti"]
    session = account.sessions.setdefault(session_id, Session(claims.get("client_id")))
    now = time.time()
    if now - session.rotated_at.setdefault(claims["jti"], now) > account.refresh_reuse_seconds:
        session.revoked = True
    if session.revoked:
        raise OAuthError("invalid_client", "Refresh token has been revoked")
    return _token_pair(world, account, session_id, grant_of(claims))


def _token_pair(world: World, account: Account, session_id: str, grant: Json) -> Json:
    refresh_claims = grant | {"token_type": "refresh", "sid": session_id}
    return {
        "access_token": world.signer.issue(account.id, account.access_token_seconds, grant),
        "token_type": "Bearer",
        "expires_in": int(account.access_token_seconds),
        "refresh_token": world.signer.issue(account.id, REFRESH_TOKEN_SECONDS, refresh_claims),
        "id_token": None,
        "scope": None,
    }
