"""Identifying the holder of a NyxID JWT."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import jwt
from django.conf import settings

from connected_services import limits
from connected_services.callers.caller import FIRST_PARTY, Caller
from connected_services.nyxid.credentials import Credential, CredentialKind
from connected_services.nyxid.identity import Issuer, read_issuer
from foundation.refusals import unauthorized
from foundation.text import is_identifier


@dataclass(frozen=True)
class _Fetched:
    issuer: Issuer
    at: float


_issuers: dict[str, _Fetched] = {}


def identify_token(credential: Credential) -> Caller:
    claims = verified_claims(credential.secret, required=("sub", "token_type"))
    if claims["token_type"] != "access":
        raise unauthorized("This is not an access token.")
    if not credential.has_usable_expiry:
        raise unauthorized("The token's expiry is malformed.")
    actor = claims["act"].get("sub") if isinstance(claims.get("act"), dict) else None
    if bool(claims.get("delegated")) != bool(actor):
        raise unauthorized("A delegation token needs both `delegated` and `act.sub`.")

    client = claims.get("client_id")
    match credential.kind:
        case CredentialKind.DELEGATION:
            agent = _agent("client", actor)
        case CredentialKind.RELAY:
            agent = _agent("relay", claims.get("relay_api_key_id"))
        case CredentialKind.SERVICE_ACCOUNT:
            agent = "service-account"
        case _:
            agent = FIRST_PARTY if client is None else _agent("client", client)
    if not is_identifier(claims["sub"]):
        raise unauthorized("The token's subject is malformed.")

    is_person = credential.kind is CredentialKind.ACCESS_TOKEN and _is_trusted(client)
    return Caller(claims["sub"], agent, credential, is_person=is_person)


def _is_trusted(client: str | None) -> bool:
    if client is None:
        return FIRST_PARTY in settings.TRUSTED_CLIENTS
    return client != FIRST_PARTY and client in settings.TRUSTED_CLIENTS


def names_a_person(caller_id: str) -> bool:
    """Whether a person acts under this caller id: in their browser, or with a trusted token."""
    kind, _, client = caller_id.partition(":")
    if kind in (FIRST_PARTY, "client"):
        return _is_trusted(client or None)
    return kind == "browser"


def _agent(kind: str, name: object) -> str:
    # Without a name of their own, several agents would see each other's calls.
    if not (is_identifier(name) and is_identifier(agent := f"{kind}:{name}")):
        raise unauthorized("The token does not name the client that holds it.")
    return agent


def verified_claims(
    token: str, *, required: Sequence[str] = (), audience: str = "", leeway: timedelta = timedelta()
) -> dict[str, Any]:
    """Check a JWT that NyxID signed, and return its claims. The default audience is NyxID."""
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
            audience=audience or [settings.NYXID_URL, issuer.name],
            leeway=leeway,
            # NyxID's clock may be ahead of ours, and a token is no worse for being new.
            options={"require": ["exp", *required], "verify_iat": False},
        )
    except jwt.PyJWTError as error:
        raise unauthorized(f"The token is not valid: {error}.") from error
    return claims


def _issuer_with(key_id: str | None) -> Issuer:
    """Return NyxID's signing keys, refetching them if they are stale or lack this key id."""
    if fetched := _issuers.get(settings.NYXID_URL):
        known = key_id in fetched.issuer.keys
        max_age = limits.SIGNING_KEY_MEMORY if known else limits.SIGNING_KEY_REFETCH
        if time.monotonic() - fetched.at < max_age:
            return fetched.issuer
    fetched = _issuers[settings.NYXID_URL] = _Fetched(read_issuer(), time.monotonic())
    return fetched.issuer
