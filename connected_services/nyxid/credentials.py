"""NyxID's kinds of credential, and the header that carries each."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

import jwt
from django.utils import timezone
from django.utils.functional import cached_property

KEY_PREFIXES = ("nyxid_ag_", "nyx_")
_LAST_TIMESTAMP = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class CredentialKind(StrEnum):
    API_KEY = "api_key"
    ACCESS_TOKEN = "access_token"
    DELEGATION = "delegation"
    RELAY = "relay"
    SERVICE_ACCOUNT = "service_account"


@dataclass(frozen=True)
class Credential:
    secret: str = field(repr=False)

    @property
    def is_key(self) -> bool:
        return self.secret.startswith(KEY_PREFIXES)

    @cached_property
    def claims(self) -> dict[str, Any]:
        """A JWT's claims. Its signature is checked once, when the caller is identified."""
        return {} if self.is_key else jwt.decode(self.secret, options={"verify_signature": False})

    @property
    def kind(self) -> CredentialKind:
        if self.is_key:
            return CredentialKind.API_KEY
        if self.claims.get("delegated"):
            return CredentialKind.DELEGATION
        if self.claims.get("relay"):
            return CredentialKind.RELAY
        if self.claims.get("sa"):
            return CredentialKind.SERVICE_ACCOUNT
        return CredentialKind.ACCESS_TOKEN

    @property
    def headers(self) -> dict[str, str]:
        # NyxID may forward a Bearer value downstream. It never forwards X-API-Key.
        return {"x-api-key": self.secret} if self.is_key else self.forwardable_headers

    @property
    def forwardable_headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.secret}"}

    @property
    def has_usable_expiry(self) -> bool:
        expiry = self.claims.get("exp")
        return isinstance(expiry, int | float) and 0 < expiry < _LAST_TIMESTAMP

    @property
    def lacks_proxy_scope(self) -> bool:
        """Whether this is a token without the proxy scope. A key does not show its scopes."""
        scope = self.claims.get("scope")
        return isinstance(scope, str) and {"proxy", "proxy:*"}.isdisjoint(scope.split())

    def expires_within(self, margin: timedelta) -> bool:
        if self.is_key:
            return False
        return datetime.fromtimestamp(self.claims["exp"], UTC) <= timezone.now() + margin
