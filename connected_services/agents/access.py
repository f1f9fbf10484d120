"""Which agents a person controls, and the audit of what they do to them."""

from uuid import UUID

from django.urls import reverse

from approvals.errors import require_decider
from approvals.models import Approver
from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.models import Agent, AuditEvent
from connected_services.models.agent import AgentQuerySet
from foundation.refusals import Refusal


def page() -> str:
    return reverse("admin:connected_services_agent_changelist")


def visible_agents(person: Caller) -> AgentQuerySet:
    """Return a person's own agents, and those of the accounts that they approve for."""
    owners = Approver.objects.owners_seen_by(person.subject)
    return Agent.objects.live().filter(owner__in=owners).select_related("key")


def get_agent(person: Caller, agent_id: UUID) -> Agent:
    if agent := visible_agents(person).filter(pk=agent_id).first():
        return agent
    raise not_found()


def require_person(caller: Caller) -> None:
    require_decider(caller, page())


def not_found() -> Refusal:
    refusal = Refusal("AGENT_NOT_FOUND", "You have no such agent.", "List your agents.", status=404)
    return refusal.on_pages(next_action="It may have been deleted.")


def record(person: Caller | None, agent: Agent, event: str) -> None:
    """Audit a change under the agent's own id, so that it is listed with the agent's calls."""
    AuditEvent.objects.create(
        event=f"agent_{event}",
        owner=agent.owner,
        caller=agent.caller,
        actor=person.subject if person else "",
        target=str(agent)[: limits.AGENT_NAME_CHARS],
    )
