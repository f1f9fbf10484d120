"""Identifying the holder of a NyxID JWT."""

import time
from dataclasses import dataclass
from typing import Any

import jwt
from django.conf import settings

from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.nyxid.credentials import Credential, CredentialKind
from connected_services.nyxid.identity import Issuer, read_issuer
from connected_services.refusals import unauthorized
from connected_services.text import is_identifier


@dataclass(frozen=True)
class _Fetched:
    issuer: Issuer
    at: float


_issuers: dict[str, _Fetched] = {}


def identify_token(credential: Credential) -> Caller:
    claims = _verified_claims(credential.secret)
    if claims["token_type"] != "access":
        raise unauthorized("This is not an access token.")
    actor = claims["act"].get("sub") if isinstance(claims.get("act"), dict) else None
    if bool(claims.get("delegated")) != bool(actor):
        raise unauthorized("A delegation token needs both `delegated` and `act.sub`.")

    client = claims.get("client_id")
    match credential.kind:
        case CredentialKind.DELEGATION:
            agent = f"client:{actor}"
        case CredentialKind.RELAY:
            agent = f"relay:{claims.get('relay_api_key_id')}"
        case CredentialKind.SERVICE_ACCOUNT:
            agent = "service-account"
        case _:
            agent = "first-party" if client is None else f"client:{client}"
    if not (is_identifier(claims["sub"]) and is_identifier(agent)):
        raise unauthorized("The token's subject or client is malformed.")

    is_trusted = client is None or client in settings.TRUSTED_CLIENTS
    is_person = is_trusted and credential.kind is CredentialKind.ACCESS_TOKEN
    return Caller(claims["sub"], agent, credential, is_person=is_person)


def _verified_claims(token: str) -> dict[str, Any]:
    try:
        key_id = jwt.get_unverified_header(token).get("kid")
        issuer = _issuer_with(key_id)
        if key_id not in issuer.keys:
            raise unauthorized("The token was not signed with one of NyxID's keys.")
        claims = jwt.decode(
            token,
            issuer.keys[key_id].key,
            algorithms=["RS256"],
            issuer=issuer.name,
            audience=[settings.NYXID_URL, issuer.name],
            # NyxID's clock may be ahead of ours, and a token is no worse for being new.
            options={"require": ["exp", "sub", "token_type"], "verify_iat": False},
        )
    except jwt.PyJWTError as error:
        raise unauthorized(f"The token is not valid: {error}.") from error
    return claims


def _issuer_with(key_id: str | None) -> Issuer:
    """NyxID's signing keys, fetched again when they are old or one is unknown."""
    if fetched := _issuers.get(settings.NYXID_URL):
        known = key_id in fetched.issuer.keys
        max_age = limits.SIGNING_KEY_MEMORY if known else limits.SIGNING_KEY_REFETCH
        if time.monotonic() - fetched.at < max_age:
            return fetched.issuer
    fetched = _issuers[settings.NYXID_URL] = _Fetched(read_issuer(), time.monotonic())
    return fetched.issuer
