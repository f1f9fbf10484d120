"""Making, changing and deleting agents. Each action is a person's."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from types import EllipsisType
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals.models import Contact
from connected_services import limits, minted_keys
from connected_services.agents import access
from connected_services.callers import agent_tokens, names, standing
from connected_services.callers.caller import Caller
from connected_services.execution.actions import stop_call
from connected_services.models import Agent, AgentKey, Call
from connected_services.models.agent import MANAGED
from connected_services.models.call import NOT_YET_SENT, UNDER_WAY
from connected_services.models.minted_key import KeyState
from foundation.refusals import Refusal, invalid_arguments


def create(
    person: Caller, name: str, user_service_ids: Collection[str], expires_at: datetime | None = None
) -> Agent:
    """Make an agent with a NyxID key that reaches only these services. It has no token yet."""
    access.require_person(person)
    agent_id = uuid4()
    agent = Agent(agent_id, owner=person.subject, caller=f"{MANAGED}{agent_id}", name=_plain(name))
    _require_room_for(agent)
    agent.key = _new_key(person, user_service_ids, expires_at)
    with minted_keys.minting(person, agent.key), transaction.atomic():
        standing.lock_owner(agent.owner)
        _require_room_for(agent)
        minted_keys.activate(agent.key)
        # Or its owner could pass for an organisation, whose approvers control its agents.
        Contact.objects.get_or_create(subject=person.subject)
        access.record(person, standing.add(agent), "created")
    return agent


def issue_token(person: Caller, agent: Agent) -> str:
    """Give a managed agent a new token. Its earlier one stops working."""
    token = agent_tokens.generate()
    with _changing(person, agent) as agent:
        _require_key(agent)
        event = "token_replaced" if agent.token_digest else "token_issued"
        agent.token_digest = agent_tokens.digest(token)
        access.record(person, agent, event)
    return token


def change(
    person: Caller,
    agent: Agent,
    *,
    name: str | None = None,
    user_service_ids: Collection[str] | None = None,
    expires_at: datetime | EllipsisType | None = ...,
) -> Agent:
    """Rename an agent, or give it a key for other services or with another expiry, or both."""
    access.require_person(person)
    key = None
    if user_service_ids is not None or expires_at is not ...:
        old = _require_key(agent)
        key = _new_key(
            person,
            old.service_ids if user_service_ids is None else user_service_ids,
            old.expires_at if expires_at is ... else expires_at,
        )
    with minted_keys.minting(person, key) if key else nullcontext():
        return _save_change(person, agent, name, key)


def delete(person: Caller, agent: Agent) -> bool:
    """Delete a managed agent. Return False if NyxID has not yet revoked its key."""
    with _changing(person, agent) as agent:
        agent.deleted_at, agent.token_digest = timezone.now(), None
        minted_keys.retire(_require_key(agent))
        access.record(person, agent, "deleted")
    for call in unsent_calls(agent):
        stop_call(call, person.subject)
    minted_keys.revoke_pending(person)
    return AgentKey.objects.filter(agent=agent, state=KeyState.ENDED).exists()


def unsent_calls(agent: Agent) -> QuerySet[Call]:
    unsent = Call.objects.filter(UNDER_WAY, status__in=NOT_YET_SENT)
    return unsent.filter(owner=agent.owner, caller=agent.caller)


def _save_change(person: Caller, as_read: Agent, name: str | None, key: AgentKey | None) -> Agent:
    with _changing(person, as_read) as agent:
        if name is not None and _plain(name) != agent.name:
            agent.name = _plain(name)
            _require_free_name(agent)
            access.record(person, agent, "renamed")
        if key:
            # Or a renewal could give back a service that was taken away meanwhile.
            if agent.key_id != as_read.key_id:
                message = "The agent was changed during this request, which did nothing."
                raise Refusal("AGENT_CONFLICT", message, "Read it, and try again.", status=409)
            minted_keys.retire(_require_key(agent))
            minted_keys.activate(key)
            agent.key = key
            access.record(person, agent, "key_replaced")
    return agent


def _plain(name: str) -> str:
    if not name.isprintable():
        raise invalid_arguments("The name must be one line of visible characters.")
    return " ".join(name.split())


@contextmanager
def _changing(person: Caller, agent: Agent) -> Iterator[Agent]:
    """Read the agent afresh under its owner's lock, and save it after the block."""
    access.require_person(person)
    with transaction.atomic():
        standing.lock_owner(agent.owner)
        agent = access.get_agent(person, agent.pk)
        yield agent
        agent.save()


def _require_key(agent: Agent) -> AgentKey:
    if agent.key:
        return agent.key
    raise Refusal(
        "AGENT_NOT_MANAGED",
        "This caller's credential was not made here, so it cannot be changed here.",
        "Pause it here, and change or revoke its credential in NyxID.",
        status=409,
    )


def _new_key(person: Caller, service_ids: Collection[str], expires_at: datetime | None) -> AgentKey:
    now = timezone.now()
    if expires_at and expires_at <= now:
        refusal = invalid_arguments("`expires_at` must be in the future.")
        raise refusal.on_pages("The last day must not be in the past.")
    listed = {listing.instance.user_service_id for listing in person.inventory.listings}
    if unknown := sorted(set(service_ids) - listed):
        refusal = invalid_arguments(f"NyxID lists no service of yours with the id {unknown[0]}.")
        raise refusal.on_pages("NyxID no longer lists one of these services for you.")
    return AgentKey(
        service_ids=sorted(set(service_ids)), expires_at=expires_at or now + limits.AGENT_LIFETIME
    )


def _require_room_for(new: Agent) -> None:
    _require_free_name(new)
    if Agent.objects.live().managed().filter(owner=new.owner).count() >= limits.AGENTS_PER_OWNER:
        message = f"You already have {limits.AGENTS_PER_OWNER} agents."
        raise Refusal("AGENT_LIMIT", message, "Delete one that you no longer use.", status=409)


def _require_free_name(agent: Agent) -> None:
    if not names.is_free(agent):
        message = "Another caller has this name, or it is one that the gateway gives out."
        raise Refusal("AGENT_NAME_TAKEN", message, "Choose another name.", status=409)
