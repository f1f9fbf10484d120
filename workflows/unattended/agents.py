"""A starter as an agent, which has a name in calls and rules, and can be paused."""

from django.utils import timezone

from connected_services.callers import names, standing
from connected_services.limits import AGENT_NAME_CHARS
from connected_services.models import Agent
from foundation.text import one_line
from workflows.models import Starter


def name_after(starter: Starter) -> None:
    """Give the starter's agent its name, making the agent if need be. The starter is not saved."""
    standing.lock_owner(starter.creator)
    agent = starter.agent or Agent(
        owner=starter.creator, caller=f"{starter.noun}:{starter.pk}", is_unattended=True
    )
    name = f"{starter.noun.capitalize()} {starter.display_name}"
    agent.name, suffix = one_line(name, AGENT_NAME_CHARS), f" ({str(starter.pk)[:8]})"
    if not names.is_free(agent):
        agent.name = one_line(name, AGENT_NAME_CHARS - len(suffix)) + suffix
    if starter.agent:
        agent.save(update_fields=["name"])
    else:
        starter.agent = standing.add(agent)


def retire(starter: Starter) -> None:
    Agent.objects.filter(pk__in=[starter.agent_id]).update(deleted_at=timezone.now())
