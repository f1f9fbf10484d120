"""NyxID's broker bindings: a person's lasting consent, which is exchanged for short tokens."""

from base64 import b64encode
from typing import Any
from urllib.parse import quote

from django.conf import settings

from connected_services import limits
from connected_services.nyxid import oauth, transport
from connected_services.nyxid.credentials import Credential
from foundation.refusals import BadGateway, Forbidden, Refusal
from foundation.text import is_identifier, one_line

SCOPE = "openid urn:nyxid:scope:broker_binding proxy"
_TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
_BINDING = "urn:nyxid:params:oauth:token-type:binding-id"
_CHECK_CLIENT = "Ask an operator to check this site's NyxID broker client."


class InvalidGrant(Forbidden):
    """NyxID has permanently rejected the broker binding or the authorization code."""

    def __init__(self) -> None:
        message = "NyxID no longer accepts this consent."
        super().__init__("NYXID_INVALID_GRANT", message, "Start again.")


def is_configured() -> bool:
    return bool(settings.NYXID_BROKER_CLIENT_ID and settings.NYXID_BROKER_CLIENT_SECRET)


def consent_url(redirect_uri: str, state: str, verifier: str) -> str:
    return oauth.authorization_url(
        client_id=settings.NYXID_BROKER_CLIENT_ID,
        redirect_uri=redirect_uri,
        scope=SCOPE,
        state=state,
        verifier=verifier,
    )


def redeem(code: str, redirect_uri: str, verifier: str) -> tuple[str, Credential]:
    """Exchange an authorization code for a broker binding's id and its first token."""
    fields = {"code": code, "redirect_uri": redirect_uri, "code_verifier": verifier}
    granted = _grant("authorization_code", **fields)
    if not is_identifier(granted.get("binding_id")):
        raise _failed("NyxID gave no binding, so the client is not in broker mode.", _CHECK_CLIENT)
    return granted["binding_id"], Credential(granted["access_token"])


def exchange(binding_id: str) -> Credential:
    granted = _grant(_TOKEN_EXCHANGE, subject_token=binding_id, subject_token_type=_BINDING)
    return Credential(granted["access_token"])


def revoke(binding_id: str) -> bool:
    """Revoke a broker binding, and return whether it is confirmed as revoked."""
    basic = b64encode(":".join(quote(part, "") for part in _client()).encode()).decode()
    path = f"/oauth/bindings/{quote(binding_id, '')}"
    try:
        oauth.send("DELETE", path, {"authorization": f"Basic {basic}"})
        # NyxID answers 204 whatever it did, so only a refused exchange confirms it.
        exchange(binding_id)
    except (Refusal, transport.TransportError) as error:
        return isinstance(error, InvalidGrant)
    return False


def _client() -> tuple[str, str]:
    return settings.NYXID_BROKER_CLIENT_ID, settings.NYXID_BROKER_CLIENT_SECRET


def _grant(grant_type: str, **fields: str) -> dict[str, Any]:
    try:
        answer = oauth.request_token(grant_type, *_client(), **fields)
    except transport.TransportError as failure:
        raise _failed(str(failure)) from failure
    match answer.status, answer.json:
        case 200, {"access_token": str(token)} if token.isascii():
            return dict(answer.json)
        case 400, {"error": "invalid_grant"}:
            raise InvalidGrant
        case 400 | 401, {"error": str(error)}:
            reason = one_line(error, limits.LABEL_CHARS)
            raise _failed(f"NyxID gave no token: {reason}.", _CHECK_CLIENT)
    raise _failed(f"NyxID answered {answer.status} without a token.")


def _failed(message: str, next_action: str = "Try again shortly.") -> Refusal:
    return BadGateway("NYXID_BROKER_UNAVAILABLE", message, next_action)
