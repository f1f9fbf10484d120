"""OAuth client authentication."""

import base64
import hmac
from collections.abc import Mapping
from urllib.parse import unquote_plus

from aiohttp import web

from nyxid_sandbox.accounts import OAuthClient
from nyxid_sandbox.oidc.protocol import OAuthError
from nyxid_sandbox.world import World


def authenticate_client(
    world: World, request: web.Request, fields: Mapping[str, str]
) -> OAuthClient:
    client_id, secret = fields.get("client_id", ""), fields.get("client_secret", "")
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    if scheme == "Basic":
        try:
            client_id, secret = map(unquote_plus, base64.b64decode(encoded).decode().split(":", 1))
        except ValueError as error:
            raise OAuthError("invalid_client", "Malformed Basic credentials") from error
    client = world.clients.get(client_id)
    if client is None or not hmac.compare_digest(client.secret.encode(), secret.encode()):
        raise OAuthError("invalid_client", "Invalid client credentials")
    return client
