"""Who is calling, and which routes that kind of credential may use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.proxy.desk import Requester
from nyxid_sandbox.services import Service
from nyxid_sandbox.tokens import has_expired
from nyxid_sandbox.wire import Json, fingerprint
from nyxid_sandbox.world import World


class Kind(StrEnum):
    HUMAN = "user_session"
    API_KEY = "api_key"
    SCHEDULED_KEY = "scheduled_key"
    DELEGATED = "delegated"
    RELAY = "relay"
    SERVICE_ACCOUNT = "service_account"


_PLURALS = {
    Kind.HUMAN: "User sessions",
    Kind.API_KEY: "API keys",
    Kind.DELEGATED: "Delegated tokens",
    Kind.RELAY: "Relay tokens",
    Kind.SERVICE_ACCOUNT: "Service accounts",
}


@dataclass(frozen=True)
class Credential:
    value: str = field(repr=False)
    header: str | None

    @classmethod
    def presented_in(cls, headers: Mapping[str, str]) -> "Credential":
        if "Authorization" in headers:
            scheme, _, value = headers["Authorization"].partition(" ")
            return cls(value if scheme == "Bearer" else "", "authorization")
        if "X-API-Key" in headers:
            return cls(headers["X-API-Key"], "x-api-key")
        return cls("", None)

    def describe(self) -> Json:
        return {
            "credential_header": self.header,
            "credential": fingerprint(self.value) if self.header else None,
        }


@dataclass(frozen=True, kw_only=True)
class Caller:
    kind: Kind
    account: Account
    scopes: frozenset[str]
    service_ids: frozenset[str] | None
    node_ids: frozenset[str] | None
    key_id: str | None = None
    key_name: str | None = None
    claims: Json = field(default_factory=dict)
    revoked: bool = False

    @property
    def requester(self) -> Requester:
        client_id = self.claims.get("client_id") or self.claims.get("act", {}).get("sub")
        identity = self.key_id or client_id or self.claims["sub"]
        return Requester(self.kind, identity, self.key_name)

    def allows_service(self, service: Service) -> bool:
        return self.service_ids is None or service.id in self.service_ids

    def allows_node_of(self, service: Service) -> bool:
        node_id = service.facts.get("node_id")
        return not node_id or self.node_ids is None or node_id in self.node_ids


def identify(world: World, credential: Credential) -> Caller | None:
    """Return a credential's caller, or None if it is unknown. It may be expired or revoked."""
    known_as = fingerprint(credential.value)
    if key := world.keys.get(known_as):
        return Caller(
            kind=Kind.SCHEDULED_KEY if key.scheduled else Kind.API_KEY,
            account=world.accounts[key.owner_id],
            scopes=frozenset(key.scopes.split()),
            service_ids=key.service_ids,
            node_ids=key.node_ids,
            key_id=key.id,
            key_name=key.name,
            revoked=known_as in world.revoked or key.has_expired,
        )

    claims = world.signer.read(credential.value) if credential.header == "authorization" else None
    if claims is None or (kind := _kind_of(claims)) is None:
        return None
    subject: str = claims["sub"]
    account = world.accounts.get(world.service_account_owners.get(subject, subject))
    if account is None:
        return None
    return Caller(
        kind=kind,
        account=account,
        scopes=frozenset(str(claims.get("scope", "")).split()),
        service_ids=_allowlist(claims, "allow_all_services", "allowed_service_ids"),
        node_ids=_allowlist(claims, "allow_all_nodes", "allowed_node_ids"),
        claims=claims,
        revoked=known_as in world.revoked or _relay_key_is_gone(world, claims),
    )


def _relay_key_is_gone(world: World, claims: Json) -> bool:
    """Return whether the Agent Key behind a relay token is no longer live."""
    # A relay token minted by a test names a key that never existed, and stays valid.
    key_id = str(claims.get("relay_api_key_id"))
    return key_id in world.key_traces and world.live_key(claims["sub"], key_id) is None


def _kind_of(claims: Json) -> Kind | None:
    if claims.get("token_type") != "access" or bool(claims.get("delegated")) != ("act" in claims):
        return None
    if claims.get("delegated"):
        return Kind.DELEGATED
    if claims.get("relay"):
        return Kind.RELAY
    return Kind.SERVICE_ACCOUNT if claims.get("sa") else Kind.HUMAN


def _allowlist(claims: Json, allow_all: str, allowed: str) -> frozenset[str] | None:
    return None if claims.get(allow_all, True) else frozenset(claims.get(allowed, ()))


@dataclass(frozen=True)
class Access:
    """A row of NyxID's table of routes and credential kinds."""

    kinds: tuple[Kind, ...]
    delegated_with_account_read: bool = False
    # It needs one of these, if there are any.
    scopes: tuple[str, ...] = ()

    def admit(self, caller: Caller | None) -> Caller:
        if caller is None or caller.revoked or not caller.account.is_active:
            raise NyxIdError(1001, "Invalid credentials")
        if caller.claims and has_expired(caller.claims):
            raise NyxIdError(2001)
        if not self._accepts(caller):
            raise self._refusal_of(caller.kind)
        if self.scopes and caller.scopes.isdisjoint(self.scopes):
            raise NyxIdError(
                1002,
                "Missing required scope for proxy access. "
                f"Expected one of: {', '.join(self.scopes)}",
                details={"reason": "insufficient_scope", "hint": "Ask for the proxy scope."},
            )
        return caller

    def _accepts(self, caller: Caller) -> bool:
        if caller.kind is Kind.DELEGATED and self.delegated_with_account_read:
            return "account:read" in caller.scopes
        return caller.kind in self.kinds

    def _refusal_of(self, kind: Kind) -> NyxIdError:
        if kind is Kind.SCHEDULED_KEY:
            return NyxIdError(9009, "Scheduled invocation keys work only on proxy routes")
        return NyxIdError(
            1002,
            f"{_PLURALS[kind]} cannot access this endpoint",
            details={
                "reason": "credential_type_unsupported",
                "credential_type": kind,
                "accepted": self.kinds,
                "hint": "Use a credential of an accepted type.",
            },
        )


_PROXY_SCOPES = ("proxy", "proxy:*")
_ORDINARY = tuple(kind for kind in Kind if kind is not Kind.SCHEDULED_KEY)

PROXY = Access(tuple(Kind), scopes=_PROXY_SCOPES)
INVENTORY = Access((Kind.HUMAN, Kind.API_KEY), delegated_with_account_read=True)
CATALOG = Access((Kind.HUMAN, Kind.API_KEY, Kind.SERVICE_ACCOUNT), scopes=_PROXY_SCOPES)
ACCOUNT = Access((Kind.HUMAN,), delegated_with_account_read=True)
MANAGEMENT = Access((Kind.HUMAN,))
APPROVAL_STATUS = Access(_ORDINARY)
LLM = Access(_ORDINARY, scopes=(*_PROXY_SCOPES, "llm:proxy"))
USERINFO = Access((Kind.HUMAN, Kind.API_KEY, Kind.RELAY, Kind.SERVICE_ACCOUNT))
RELAY_AGENT = Access((Kind.API_KEY,))
DELEGATION = Access((Kind.DELEGATED,))
