"""A grant's life: consent, its code, its tokens, and its end. Only hashes are stored."""

import secrets
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from agent_tools.mcp.authorization import SCOPE
from connected_services.agents import access
from connected_services.callers import agent_tokens, standing
from connected_services.callers.agent_tokens import digest
from connected_services.callers.caller import Caller
from connected_services.models import Agent
from connected_services.models.agent import AgentQuerySet
from foundation import queue
from foundation.prepared import prepared
from foundation.refusals import Refusal, Unauthorized
from host_sign_in import limits
from host_sign_in.models import Client, Grant

# With the agents' prefix, neither can be taken for a NyxID credential and sent on to NyxID.
_ACCESS = f"{agent_tokens.PREFIX}access_"
_REFRESH = f"{agent_tokens.PREFIX}refresh_"


@dataclass(frozen=True)
class Asked:
    """An authorization request that has been validated."""

    client: Client
    redirect_uri: str
    resource: str
    state: str
    code_challenge: str


def agents_offered_to(person: Caller) -> AgentQuerySet:
    """Return the agents that a person may lend: their own, and not those they only approve for."""
    return access.visible_agents(person).managed().filter(owner=person.subject)


@transaction.atomic
def allow(person: Caller, agent: Agent, asked: Asked) -> Grant:
    """Let a host act as one of the person's agents."""
    standing.lock_owner(person.subject)
    if not agents_offered_to(person).filter(pk=agent.pk).exists():
        raise access.not_found()
    if agent.status == "expired":
        next_action = "Give it a later last day on its page, or make a new agent."
        raise Refusal("AGENT_EXPIRED", f"“{agent}” has expired.", next_action)
    grant = Grant(
        agent=agent, expires_at=timezone.now() + limits.AUTHORIZATION_CODE_LIFETIME, **vars(asked)
    )
    grant.code_digest = digest(code_of(grant))
    others = Grant.objects.live().filter(agent=agent).order_by("-expires_at")
    for idlest in others[limits.HOSTS_PER_AGENT - 1 :]:
        end(idlest, "host_signed_out", person)
    grant.save(force_insert=True)
    access.record(person, agent, "host_allowed")
    return grant


def code_of(grant: Grant) -> str:
    return _derive("code", grant)


def with_code(code: str) -> Grant | None:
    """Return a code's grant, even if the code has been used: `exchange` notices that."""
    return Grant.objects.live().filter(code_digest=digest(code)).first()


def with_refresh_token(token: str) -> Grant | None:
    """Return the grant of any refresh token of its family, even of one that was rotated."""
    return Grant.objects.live().filter(family_digest=digest(_family_of(token))).first()


def with_access_token(token: str) -> Grant | None:
    held = Q(access_digest=digest(token)) | Q(previous_digest=digest(token))
    return Grant.objects.live().filter(held).first()


def exchange(grant: Grant, refresh_token: str | None) -> dict[str, Any] | None:
    """Spend the refresh token, or else the code, and return the token response.

    If it was spent before, two parties hold it and either may be a thief, so the grant ends.
    """
    if refresh_token and _was_just_issued(grant, refresh_token):
        return _response(grant, refresh_token)
    family = _family_of(refresh_token) if refresh_token else _REFRESH + secrets.token_hex(16)
    successor = f"{family}.{_derive('refresh', grant, refresh_token or family)}"
    now, spent = timezone.now(), digest(refresh_token) if refresh_token else ""
    is_first = Grant.objects.filter(pk=grant.pk, is_ended=False, refresh_digest=spent).update(
        family_digest=digest(family),
        refresh_digest=digest(successor),
        previous_digest=F("access_digest"),
        previous_issued_at=F("issued_at"),
        access_digest=digest(_access_token(grant, successor)),
        issued_at=now,
        expires_at=now + limits.REFRESH_TOKEN_LIFETIME,
    )
    grant.refresh_from_db()
    if is_first or _was_just_issued(grant, successor):
        return _response(grant, successor)
    end(grant, "host_token_reused" if refresh_token else "host_code_reused")
    return None


def agent_of(token: str, path: str) -> Agent | None:
    """Return the agent that a host's access token acts as, in a request for this path."""
    if not token.startswith(_ACCESS):
        return None
    hashed, oldest = digest(token), timezone.now() - limits.ACCESS_TOKEN_LIFETIME
    for grant in _with_access_digest(hashed):
        issued_at = grant.issued_at if grant.access_digest == hashed else grant.previous_issued_at
        if grant.is_ended or not issued_at or issued_at <= oldest:
            break
        if not grant.covers(path):
            message = f"This access token works only at {grant.resource}."
            next_action = "Sign in to this server, or use an agent's own token."
            raise Unauthorized("ACCESS_TOKEN_INVALID", message, next_action)
        if not grant.agent.deleted_at:
            return grant.agent
    message = "This access token has expired or been revoked, or its agent was deleted."
    raise Unauthorized("ACCESS_TOKEN_INVALID", message, "Refresh it, or sign in again.")


def sign_out(person: Caller, grant: Grant) -> None:
    access.require_person(person)
    access.get_agent(person, grant.agent_id)
    end(grant, "host_signed_out", person)


@transaction.atomic
def end(grant: Grant, event: str, person: Caller | None = None) -> None:
    """Revoke the grant's code and all of its tokens."""
    if Grant.objects.filter(pk=grant.pk, is_ended=False).update(**_ended()):
        access.record(person, grant.agent, event)


def end_after_restore() -> None:
    """End every grant: a token that was revoked or rotated since the backup would work again."""
    Grant.objects.filter(is_ended=False).update(**_ended())


def drop_ended() -> None:
    ended = Grant.objects.filter(expires_at__lte=timezone.now() - limits.ENDED_GRANT_RETENTION)
    queue.for_batch(ended, Grant.delete)


def _ended() -> dict[str, Any]:
    return {"is_ended": True, "expires_at": timezone.now()}


def _family_of(refresh_token: str) -> str:
    return refresh_token.partition(".")[0]


def _was_just_issued(grant: Grant, refresh_token: str) -> bool:
    """Whether the token came, a moment ago, from replacing an access token that had expired.

    Each of a host's parallel requests then got a 401, and the official TypeScript client refreshes
    once for each. They all get the same tokens, so the family never forks.
    """
    if grant.is_ended or not (grant.issued_at and grant.previous_issued_at):
        return False
    had_expired = grant.issued_at - grant.previous_issued_at >= limits.ACCESS_TOKEN_LIFETIME
    is_recent = timezone.now() - grant.issued_at < limits.PARALLEL_REFRESH_WINDOW
    return had_expired and is_recent and grant.refresh_digest == digest(refresh_token)


def _response(grant: Grant, refresh_token: str) -> dict[str, Any]:
    now = timezone.now()
    left = (grant.issued_at or now) + limits.ACCESS_TOKEN_LIFETIME - now
    return {
        "token_type": "Bearer",
        "access_token": _access_token(grant, refresh_token),
        "expires_in": round(left.total_seconds()),
        "refresh_token": refresh_token,
        "scope": SCOPE,
    }


def _access_token(grant: Grant, refresh_token: str) -> str:
    return _ACCESS + _derive("access", grant, refresh_token)


def _derive(kind: str, grant: Grant, seed: str = "") -> str:
    """Make a secret that a repeated request can be given again, without its being stored."""
    return salted_hmac(f"aevatar.{kind}.v1", grant.pk.hex + seed, algorithm="sha256").hexdigest()


@prepared
def _with_access_digest(hashed: str) -> QuerySet[Grant]:
    grants = Grant.objects.select_related("agent").order_by()
    return grants.filter(Q(access_digest=hashed) | Q(previous_digest=hashed))
