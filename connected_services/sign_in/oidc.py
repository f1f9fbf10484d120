"""NyxID as an OpenID Connect provider."""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import jwt
from django.conf import settings
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from connected_services import limits
from connected_services.callers.tokens import verified_claims
from connected_services.nyxid import oauth, transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.identity import USERINFO, Account, read_account
from foundation.refusals import BadGateway, Refusal, Unauthorized, Unavailable
from foundation.text import one_line

SCOPE = "openid profile email proxy"
# NyxID answers an expired refresh token with the first two, where the standard has the third.
_FINAL_ERRORS = ("invalid_client", "invalid_request", "invalid_grant")


class Rejected(Refusal):
    """NyxID refused the sign-in or the refresh, and a retry would be refused too."""

    def __init__(self, error: str, description: object) -> None:
        reason = one_line(f"{error}. {description or ''}", limits.MESSAGE_CHARS)
        super().__init__(
            "SIGN_IN_REJECTED",
            f"NyxID refused the sign-in: {reason}",
            "Try again. If it happens again, ask an operator to check this site's NyxID client.",
        )


def _random() -> str:
    return secrets.token_urlsafe(32)


@dataclass(frozen=True)
class Attempt:
    destination: str
    state: str = field(default_factory=_random)
    nonce: str = field(default_factory=_random)
    verifier: str = field(default_factory=_random, repr=False)
    begun_at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Tokens:
    access: Credential
    refresh: str = field(repr=False)


def missing_settings() -> list[str]:
    needed = ("NYXID_CLIENT_ID", "NYXID_CLIENT_SECRET")
    return [name for name in needed if not getattr(settings, name)]


def redirect_uri() -> str:
    return settings.PUBLIC_URL + reverse("sign_in:callback")


def authorization_url(attempt: Attempt) -> str:
    return oauth.authorization_url(
        client_id=settings.NYXID_CLIENT_ID,
        redirect_uri=redirect_uri(),
        scope=SCOPE,
        state=attempt.state,
        nonce=attempt.nonce,
        verifier=attempt.verifier,
    )


def exchange_code(code: str, attempt: Attempt) -> tuple[Account, Tokens]:
    granted = _grant(
        "authorization_code",
        code=code,
        redirect_uri=redirect_uri(),
        code_verifier=attempt.verifier,
    )
    with _reading_tokens():
        subject, tokens = _subject(granted, attempt), _tokens(granted)
    return _account(subject, tokens.access), tokens


def refresh(tokens: Tokens) -> Tokens:
    granted = _grant("refresh_token", refresh_token=tokens.refresh)
    with _reading_tokens():
        return _tokens(granted)


def unavailable(reason: str, kind: type[Unavailable] = Unavailable) -> Unavailable:
    return kind("NYXID_UNAVAILABLE", reason, "Try again shortly.")


def _grant(grant_type: str, **fields: str) -> dict[str, Any]:
    client = settings.NYXID_CLIENT_ID, settings.NYXID_CLIENT_SECRET
    try:
        answer = oauth.request_token(grant_type, *client, **fields)
    except transport.TransportError as error:
        raise unavailable(str(error)) from error
    match answer.status, answer.json:
        case 200, dict(granted):
            return granted
        # NyxID calls its own failures `invalid_request` too, so the status decides.
        case 400 | 401, {"error": str(code)}:
            raise refusal_for(code, answer.json.get("error_description"))
    raise unavailable(f"NyxID answered {answer.status} without a token.", BadGateway)


def refusal_for(error: str, description: object) -> Refusal:
    if error in _FINAL_ERRORS:
        return Rejected(error, description)
    return unavailable(f"NyxID gave no token: {one_line(error, limits.LABEL_CHARS)}.", BadGateway)


@contextmanager
def _reading_tokens() -> Iterator[None]:
    try:
        yield
    except (Unauthorized, jwt.PyJWTError, KeyError, TypeError, ValueError) as error:
        raise unavailable("NyxID's tokens are incomplete or not valid.", BadGateway) from error


def _subject(granted: Mapping[str, Any], attempt: Attempt) -> str:
    """Validate the ID token as OpenID Connect Core 3.1.3.7 requires, and return its subject."""
    client_id, skew = settings.NYXID_CLIENT_ID, limits.ID_TOKEN_SKEW
    claims = verified_claims(granted["id_token"], audience=client_id, leeway=skew)
    # A token with several audiences must name the one that it was issued to.
    has_one_audience = claims["aud"] in (client_id, [client_id])
    issued_to = claims.get("azp") or (client_id if has_one_audience else None)
    if claims["nonce"] != attempt.nonce or issued_to != client_id:
        raise ValueError("The ID token is for another sign-in.")
    if claims["iat"] > time.time() + skew.total_seconds():
        raise ValueError("The ID token was issued in the future.")
    if claims.get("at_hash") and claims["at_hash"] != _at_hash(str(granted["access_token"])):
        raise ValueError("The ID token is for another access token.")
    subject: str = claims["sub"]
    return subject


def _at_hash(access_token: str) -> str:
    return urlsafe_base64_encode(sha256(access_token.encode()).digest()[:16])


def _tokens(answer: Mapping[str, Any]) -> Tokens:
    access, refresh_token = Credential(str(answer["access_token"])), answer["refresh_token"]
    if not (isinstance(access.claims["exp"], int) and isinstance(refresh_token, str)):
        raise ValueError("The tokens are malformed.")
    return Tokens(access, refresh_token)


def _account(subject: str, credential: Credential) -> Account:
    account = read_account(credential)
    if account.subject != subject or len(subject) > limits.SUBJECT_CHARS:
        raise USERINFO.invalid("its subject is malformed, or is not the one who signed in")
    return account
