"""Signs and reads NyxID's JWTs."""

import time
from collections.abc import Collection

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from nyxid_sandbox.wire import Json, new_id, sha256_hex

ALGORITHM = "RS256"
ACCESS_TOKEN_SECONDS = 900
DELEGATION_TOKEN_SECONDS = 300
REFRESH_TOKEN_SECONDS = 7 * 24 * 3600
FIRST_PARTY_SCOPE = "openid profile email proxy"

# What a token passes on to the one that replaces it.
_GRANT_CLAIMS = (
    "client_id",
    "scope",
    "allow_all_services",
    "allowed_service_ids",
    "allow_all_nodes",
    "allowed_node_ids",
    "resources",
)


def service_claims(service_ids: Collection[str] | None) -> Json:
    """The claims that restrict a token to some services, or with None allow them all."""
    return {
        "allow_all_services": service_ids is None,
        "allowed_service_ids": list(service_ids or ()),
    }


def grant_of(claims: Json) -> Json:
    return {name: claims[name] for name in _GRANT_CLAIMS if name in claims}


def has_expired(claims: Json) -> bool:
    expiry = claims["exp"]
    return not isinstance(expiry, int | float) or expiry <= time.time()


class Signer:
    def __init__(self, issuer: str, key: rsa.RSAPrivateKey) -> None:
        self._issuer = issuer
        self._public_keys: dict[str, rsa.RSAPublicKey] = {}
        self.sign_with(key)

    def sign_with(self, key: rsa.RSAPrivateKey, *, retire_others: bool = False) -> None:
        if retire_others:
            self._public_keys.clear()
        self._key = key
        self._key_id = sha256_hex(str(key.public_key().public_numbers().n))[:16]
        self._public_keys[self._key_id] = key.public_key()

    def jwks(self) -> Json:
        keys = []
        for key_id, key in self._public_keys.items():
            jwk = RSAAlgorithm.to_jwk(key, as_dict=True)
            keys.append(
                {"kty": "RSA", "use": "sig", "alg": ALGORITHM, "kid": key_id}
                | {"n": jwk["n"], "e": jwk["e"]}
            )
        return {"keys": keys}

    def issue(self, subject: str | None, seconds: float, claims: Json) -> str:
        """Sign an access token, unless `claims` say otherwise. A claim of None is left out."""
        now = int(time.time())
        expiry = now + int(seconds)
        standard = {
            "sub": subject,
            "iss": self._issuer,
            "aud": self._issuer,
            "iat": min(now, expiry),
            "exp": expiry,
            "jti": new_id(),
            "token_type": "access",
        }
        payload = {name: value for name, value in (standard | claims).items() if value is not None}
        return jwt.encode(payload, self._key, ALGORITHM, headers={"kid": self._key_id})

    def read(self, token: str, audience: str | None = None) -> Json | None:
        """The claims of a token issued here, even an expired one, or else None.

        A token for an audience other than NyxID itself need have no subject.
        """
        if not token.isascii():
            return None
        required = ["exp", "jti"] if audience else ["sub", "exp", "jti"]
        try:
            key = self._public_keys.get(jwt.get_unverified_header(token).get("kid", ""))
            if key is None:
                return None
            return jwt.decode(
                token,
                key,
                [ALGORITHM],
                audience=audience or self._issuer,
                issuer=self._issuer,
                options={"verify_exp": False, "require": required},
            )
        except jwt.InvalidTokenError:
            return None
