"""Authlib's authorization server, over our clients and grants."""

import re
from typing import Any

from authlib.integrations.django_oauth2 import AuthorizationServer
from authlib.oauth2 import OAuth2Error, OAuth2Request, rfc6749, rfc7009, rfc7636
from authlib.oauth2.rfc6749 import InvalidGrantError, InvalidRequestError
from django.conf import settings
from django.http import HttpRequest

from connected_services.callers.caller import Caller
from connected_services.models import Agent
from host_sign_in import clients, grants, limits, resources
from host_sign_in.models import AUTH_METHODS, Client, Grant

_S256_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)
_STATE = re.compile(rf"[ -~]{{0,{limits.OAUTH_STATE_CHARS}}}")


class InvalidTargetError(OAuth2Error):
    error = "invalid_target"


class _Pkce(rfc7636.CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: OAuth2Request) -> bool:
        return True


class _CodeGrant(rfc6749.AuthorizationCodeGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        super().validate_authorization_request_payload(redirect_uri)
        payload = self.request.payload
        if not _STATE.fullmatch(payload.state or ""):
            most = limits.OAUTH_STATE_CHARS
            raise InvalidRequestError(f"state must be at most {most} printable ASCII characters.")
        if not _S256_CHALLENGE.fullmatch(payload.data.get("code_challenge", "")):
            raise InvalidRequestError("A code_challenge made with S256 is required.")
        _resource_of(self.request)

    def query_authorization_code(self, code: str, client: Client) -> Grant | None:
        grant = grants.with_code(code)
        return grant if grant and grant.check_client(client) else None

    def authenticate_user(self, authorization_code: Grant) -> Agent:
        return authorization_code.agent

    def delete_authorization_code(self, authorization_code: Grant) -> None:
        """Do nothing: `_issue_tokens` has spent it."""


class _RefreshGrant(rfc6749.RefreshTokenGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def authenticate_refresh_token(self, refresh_token: str) -> Grant | None:
        return grants.with_refresh_token(refresh_token)

    def authenticate_user(self, refresh_token: Grant) -> Agent:
        # A paused agent's host may refresh, so that resuming needs no new sign-in.
        if refresh_token.agent.status == "expired":
            raise InvalidGrantError("The agent has expired.")
        return refresh_token.agent

    def revoke_old_credential(self, refresh_token: Grant) -> None:
        """Do nothing: `_issue_tokens` has spent it."""


class _Revocation(rfc7009.RevocationEndpoint):
    def query_token(self, token_string: str, token_type_hint: str) -> Grant | None:
        if token_type_hint == "access_token":
            return grants.with_access_token(token_string)
        return grants.with_refresh_token(token_string)

    def revoke_token(self, token: Grant, request: OAuth2Request) -> None:
        grants.end(token, "host_signed_out")


class _Server(AuthorizationServer):
    def query_client(self, client_id: str) -> Client | None:
        return clients.find(client_id)

    def save_token(self, token: dict[str, Any], request: OAuth2Request) -> None:
        """Do nothing: `_issue_tokens` saves them in the update that spends their predecessor."""


def _issue_tokens(request: OAuth2Request, **unused: Any) -> dict[str, Any]:
    grant = request.authorization_code or request.refresh_token
    if _resource_of(request, grant.resource) != grant.resource:
        raise InvalidTargetError("resource is not the one that the person allowed.")
    refresh_token = request.form["refresh_token"] if request.refresh_token else None
    if tokens := grants.exchange(grant, refresh_token):
        return tokens
    raise InvalidGrantError("It was used before, so its tokens are revoked. Sign in again.")


def _resource_of(request: OAuth2Request, default: str = resources.ROOT) -> str:
    # Hosts that follow MCP's revisions before 2025-06-18 name none.
    named = [each for each in request.payload.datalist.get("resource", []) if each]
    paths = set(map(resources.path_of, named)) if named else {default}
    if len(paths) > 1 or not (path := paths.pop()):
        ours = settings.PUBLIC_URL + resources.ROOT
        raise InvalidTargetError(f"resource must be {ours}, or one tool set's URL below it.")
    return path


server = _Server(Client, Grant)
server.register_token_generator("default", _issue_tokens)
server.register_grant(_CodeGrant, [_Pkce()])
server.register_grant(_RefreshGrant)
server.register_endpoint(_Revocation)


def read_authorization_request(http: HttpRequest, person: Caller) -> grants.Asked:
    """Validate the request. An OAuth2Error has a `redirect_uri` only if it is the client's own."""
    request = server.get_consent_grant(http, end_user=person).request
    return grants.Asked(
        client=request.client,
        redirect_uri=request.payload.data["redirect_uri"],
        resource=_resource_of(request),
        state=request.payload.state or "",
        code_challenge=request.payload.data["code_challenge"],
    )
