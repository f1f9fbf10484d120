"""Reads NyxID's signing keys, and the account behind a credential."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jwt

from connected_services import limits
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.sources import Source
from foundation.limits import IDENTIFIER_CHARS
from foundation.text import is_identifier, one_line


def _source(name: str, path: str) -> Source:
    return Source(
        name,
        path,
        limits.IDENTITY_BYTES,
        unavailable_code="NYXID_UNAVAILABLE",
        invalid_code="NYXID_UNAVAILABLE",
        denied_code="credential_denied",
        when_denied="Use an access token or an ordinary Agent Key, not a scheduled one.",
    )


DISCOVERY = _source("discovery document", "/.well-known/openid-configuration")
JWKS = _source("signing key set", "/.well-known/jwks.json")
USERINFO = _source("account lookup", "/oauth/userinfo")


@dataclass(frozen=True)
class Issuer:
    name: str
    keys: dict[str | None, jwt.PyJWK]


@dataclass(frozen=True)
class Account:
    subject: str
    name: str
    # An organisation's address is never verified, so having one marks a person.
    verified_email: str


def read_issuer() -> Issuer:
    name = DISCOVERY.read().get("issuer")
    if not isinstance(name, str):
        raise DISCOVERY.invalid("it names no issuer")
    keys = _rsa_keys(JWKS.read().get("keys"))
    if not keys:
        raise JWKS.invalid("it holds no usable RSA key")
    return Issuer(name, keys)


def _rsa_keys(published: Any) -> dict[str | None, jwt.PyJWK]:
    """Return the RSA keys by id, skipping malformed keys and other types."""
    keys: dict[str | None, jwt.PyJWK] = {}
    for entry in published if isinstance(published, list) else []:
        match entry:
            case {"kty": "RSA", "kid": str(key_id), "n": str(modulus), "e": str(exponent)}:
                with suppress(jwt.PyJWTError, ValueError):
                    keys[key_id] = jwt.PyJWK({"kty": "RSA", "n": modulus, "e": exponent})
    return keys


def read_account(credential: Credential) -> Account:
    info = USERINFO.read(credential)
    if not is_identifier(info.get("sub")):
        raise USERINFO.invalid("it names no subject")
    email = info.get("email") if info.get("email_verified") is True else ""
    return Account(
        info["sub"],
        one_line(info.get("name"), limits.LABEL_CHARS),
        one_line(email, IDENTIFIER_CHARS),
    )
