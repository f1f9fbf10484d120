"""NyxID's OAuth routes, which an app calls with its own id and secret."""

from authlib.oauth2.rfc6749.parameters import prepare_token_request

from connected_services import limits
from connected_services.nyxid import transport
from connected_services.nyxid.transport import Answer


def request_token(grant_type: str, client_id: str, client_secret: str, **fields: str) -> Answer:
    form = prepare_token_request(
        grant_type, client_id=client_id, client_secret=client_secret, **fields
    )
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
