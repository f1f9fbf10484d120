"""NyxID's OAuth routes, which an app calls with its own id and secret."""

from hashlib import sha256
from urllib.parse import urlencode

import httpx
from django.utils.http import urlsafe_base64_encode

from connected_services import limits
from connected_services.nyxid import transport
from connected_services.nyxid.identity import DISCOVERY
from connected_services.nyxid.transport import Answer


def authorization_url(*, verifier: str, **parameters: str) -> str:
    """The address of NyxID's consent page, asking for an authorization code with PKCE."""
    endpoint = DISCOVERY.read().get("authorization_endpoint")
    if not isinstance(endpoint, str):
        raise DISCOVERY.invalid("it has no authorization_endpoint")
    challenge = urlsafe_base64_encode(sha256(verifier.encode()).digest())
    pkce = {"code_challenge": challenge, "code_challenge_method": "S256"}
    return str(httpx.URL(endpoint).copy_merge_params({"response_type": "code"} | parameters | pkce))


def request_token(grant_type: str, client_id: str, client_secret: str, **fields: str) -> Answer:
    client = {"client_id": client_id, "client_secret": client_secret}
    form = urlencode({"grant_type": grant_type} | client | fields)
    as_form = {"content-type": "application/x-www-form-urlencoded"}
    return send("POST", "/oauth/token", as_form, form.encode())


def send(method: str, path: str, headers: dict[str, str], content: bytes | None = None) -> Answer:
    return transport.send(
        method,
        path,
        headers=headers,
        content=content,
        max_bytes=limits.IDENTITY_BYTES,
        timeout=limits.REFRESH_TIMEOUT,
    )
