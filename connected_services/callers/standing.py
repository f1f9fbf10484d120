"""Whether a caller may act: its agent may be paused or deleted."""

from django.db import transaction
from django.db.models import QuerySet

from connected_services.callers.caller import Caller
from connected_services.callers.tokens import names_a_person
from connected_services.models import Agent, OwnerPause
from foundation.database import lock
from foundation.prepared import prepared
from foundation.refusals import Forbidden

PAUSED = "AGENT_PAUSED"


class AgentPaused(Forbidden):
    def __init__(self) -> None:
        next_action = "Stop, and tell its owner. Only a person can resume it, on the Agents page."
        super().__init__(PAUSED, "This agent is paused.", next_action)


def admit(caller: Caller) -> None:
    """Refuse a paused agent's request. A caller that is new gets its row."""
    if not caller.is_person:
        require_active(find(*caller.identity) or _enrol(caller))


def require_may_act(subject: str, caller_id: str) -> Agent | None:
    """Refuse work that a caller left behind. Return its agent, if it has one."""
    if names_a_person(caller_id):
        return None
    if agent := find(subject, caller_id):
        require_active(agent)
    elif has_paused_all(subject):
        raise AgentPaused
    return agent


def require_active(agent: Agent) -> None:
    if agent.deleted_at:
        raise Forbidden("AGENT_DELETED", "This agent was deleted.", "Ask its owner for a new one.")
    if agent.paused_at:
        raise AgentPaused


def has_paused_all(subject: str) -> bool:
    return OwnerPause.objects.filter(pk=subject).exists()


def find(subject: str, caller_id: str) -> Agent | None:
    return _agent.first(subject, caller_id)


def lock_owner(subject: str) -> None:
    """Order the changes to one owner's agents, so that none slips past a pause of all."""
    lock(f"agents:{subject}")


def add(agent: Agent) -> Agent:
    """Insert an agent, paused if all of its owner's are. Hold the owner's lock."""
    if has_paused_all(agent.owner):
        agent.paused_at, agent.paused_with_all = agent.created_at, True
    agent.save(force_insert=True)
    return agent


@transaction.atomic
def _enrol(caller: Caller) -> Agent:
    lock_owner(caller.subject)
    return find(*caller.identity) or add(Agent(owner=caller.subject, caller=caller.agent))


@prepared
def _agent(subject: str, caller_id: str) -> QuerySet[Agent]:
    return Agent.objects.filter(owner=subject, caller=caller_id).order_by()
