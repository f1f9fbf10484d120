"""Refreshes a short-lived delegation token."""

import jwt

from connected_services import limits
from connected_services.nyxid import transport
from connected_services.nyxid.credentials import Credential, CredentialKind
from connected_services.nyxid.errors import envelope
from foundation.refusals import BadGateway, Forbidden, RateLimited, Refusal, Unavailable

REFRESH_FAILED = "NYXID_CHAT_DELEGATION_REFRESH_FAILED"
_NOT_REFRESHED = "The delegation token is about to expire and could not be refreshed."
_GET_ANOTHER = "Nothing was sent to the service. Get a new delegation token and call again."


def refreshed(credential: Credential) -> Credential:
    """Refresh a delegation token that is near its expiry, or raise. Return any other unchanged."""
    is_delegation = credential.kind is CredentialKind.DELEGATION
    if not (is_delegation and credential.expires_within(limits.DELEGATION_REFRESH_MARGIN)):
        return credential
    try:
        answer = transport.send(
            "POST",
            "/api/v1/delegation/refresh",
            headers=credential.headers,
            max_bytes=limits.IDENTITY_BYTES,
            timeout=limits.REFRESH_TIMEOUT,
        )
    except transport.Throttled as error:
        message = f"{_NOT_REFRESHED} {error}"
        raise RateLimited(REFRESH_FAILED, message, _GET_ANOTHER, error.retry_after) from error
    except transport.TransportError as error:
        raise _failed(str(error), Unavailable) from error
    match answer.json:
        case {"access_token": str(token)} if answer.is_success and _is_delegation(token):
            return Credential(token)
    if refusal := envelope(answer):
        raise _failed(refusal.message, Forbidden if answer.status < 500 else BadGateway)
    raise _failed(f"NyxID answered {answer.status} without a delegation token.", BadGateway)


def _is_delegation(token: str) -> bool:
    credential = Credential(token)
    try:
        return credential.kind is CredentialKind.DELEGATION and credential.has_usable_expiry
    except jwt.PyJWTError:
        return False


def _failed(reason: str, kind: type[Refusal]) -> Refusal:
    return kind(REFRESH_FAILED, f"{_NOT_REFRESHED} {reason}", _GET_ANOTHER)
