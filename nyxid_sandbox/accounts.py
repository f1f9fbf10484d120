"""People, organisations, and the credentials and apps that act for them."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, Self

from nyxid_sandbox.faults import FaultQueue
from nyxid_sandbox.journal import Journal
from nyxid_sandbox.model.script import ModelScript
from nyxid_sandbox.proxy.desk import Desk
from nyxid_sandbox.rate_limit import RateLimit
from nyxid_sandbox.tokens import ACCESS_TOKEN_SECONDS, REFRESH_TOKEN_SECONDS
from nyxid_sandbox.wire import Json, new_id, timestamp

Role = Literal["admin", "member", "viewer"]

REFRESH_REUSE_SECONDS = 120


@dataclass
class Traffic:
    """One account's requests to NyxID's own routes: their journal, faults and rate limit."""

    journal: Journal = field(default_factory=Journal)
    faults: FaultQueue = field(default_factory=FaultQueue)
    rate_limit: RateLimit | None = None


@dataclass
class Session:
    """A chain of refresh tokens that began with one sign-in."""

    client_id: str | None
    revoked: bool = False
    rotated_at: dict[str, float] = field(default_factory=dict)


@dataclass
class Binding:
    """A broker binding: a handle for a session whose refresh token NyxID keeps."""

    id: str = field(repr=False)
    account_id: str
    session: Session
    grant: Json
    used_at: float = field(default_factory=time.time)

    @property
    def is_live(self) -> bool:
        # Each use rotates the refresh token, so only an unused broker binding expires.
        return not self.session.revoked and time.time() - self.used_at < REFRESH_TOKEN_SECONDS


@dataclass(kw_only=True)
class Account:
    """A person or an organisation: NyxID keeps both as users."""

    id: str
    name: str
    email: str
    email_verified: bool = True
    is_active: bool = True
    roles: dict[str, Role] = field(default_factory=dict)
    consented_clients: set[str] = field(default_factory=set)
    sessions: dict[str, Session] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    access_token_seconds: float = ACCESS_TOKEN_SECONDS
    refresh_reuse_seconds: float = REFRESH_REUSE_SECONDS
    traffic: Traffic = field(default_factory=Traffic)
    desk: Desk = field(default_factory=Desk)
    model_script: ModelScript = field(default_factory=ModelScript)

    @classmethod
    def organisation(cls, id: str, name: str) -> Self:
        return cls(id=id, name=name, email=f"org-{id}@nyxid.local", email_verified=False)

    def profile(self) -> Json:
        return {"email": self.email, "email_verified": self.email_verified, "name": self.name}

    def open_session(self, client_id: str | None) -> str:
        session_id = new_id()
        self.sessions[session_id] = Session(client_id)
        return session_id

    def revoke_sessions(self, client_id: str | None = None) -> None:
        for session in self.sessions.values():
            if client_id in (None, session.client_id):
                session.revoked = True


@dataclass(frozen=True, kw_only=True)
class ApiKey:
    """An Agent Key. An allowlist of None allows everything."""

    id: str
    owner_id: str
    scopes: str = "proxy"
    service_ids: frozenset[str] | None = None
    node_ids: frozenset[str] | None = None
    scheduled: bool = False
    name: str = "Agent Key"
    created_at: str = field(default_factory=timestamp)
    expires_at: datetime | None = None
    predecessor_id: str | None = None
    callback_url: str | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= datetime.now(UTC)

    @property
    def prefix(self) -> str:
        return "nyx_" if self.service_ids is None and not self.scheduled else "nyxid_ag_"


@dataclass(frozen=True)
class KeyTrace:
    """The prefix and hash that NyxID stores in place of a key's value."""

    shown_prefix: str
    sha256: str = field(repr=False)


@dataclass
class OAuthClient:
    id: str
    name: str
    secret: str = field(repr=False)
    scopes: tuple[str, ...]
    redirect_uris: set[str] = field(default_factory=set)
    # Every sign-in to such an app makes a binding, whatever scope it asks for.
    is_broker: bool = False
    owner_id: str | None = None
