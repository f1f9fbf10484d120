"""Pausing and resuming agents. A paused agent's unsent work is held, and goes on afterwards."""

from django.db import transaction
from django.utils import timezone

from connected_services import audit
from connected_services.agents import access
from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.models import Agent, OwnerPause
from connected_services.models.agent import AgentQuerySet


def set_paused(person: Caller, agent: Agent, *, paused: bool) -> Agent:
    access.require_person(person)
    with transaction.atomic():
        standing.lock_owner(agent.owner)
        _set_paused(person, Agent.objects.filter(pk=agent.pk), paused=paused)
    return access.get_agent(person, agent.pk)


def set_all_paused(person: Caller, *, paused: bool) -> None:
    """Pause all of a person's agents and schedules, or undo that.

    An agent that was paused on its own beforehand stays paused.
    """
    access.require_person(person)
    theirs = Agent.objects.filter(owner=person.subject)
    with transaction.atomic():
        standing.lock_owner(person.subject)
        if paused:
            _, is_changed = OwnerPause.objects.get_or_create(owner=person.subject)
            _set_paused(person, theirs, paused=True, with_all=True)
        else:
            is_changed = bool(OwnerPause.objects.filter(pk=person.subject).delete()[0])
            _set_paused(person, theirs.filter(paused_with_all=True), paused=False)
        if is_changed:
            audit.record_action(person, "agents_paused" if paused else "agents_resumed", "")


def pause_after_restore() -> None:
    """Pause the managed agents: a token that was replaced since the backup would work again."""
    _set_paused(None, Agent.objects.managed(), paused=True)


def _set_paused(
    person: Caller | None, agents: AgentQuerySet, *, paused: bool, with_all: bool = False
) -> None:
    for agent in agents.live().filter(paused_at__isnull=paused):
        agent.paused_at, agent.paused_with_all = timezone.now() if paused else None, with_all
        agent.save(update_fields=["paused_at", "paused_with_all"])
        access.record(person, agent, "paused" if paused else "resumed")
    if paused and not with_all:
        agents.update(paused_with_all=False)
