"""Finding the agent that a person names in a rule."""

import re

from django.core.exceptions import ValidationError

from connected_services.callers.caller import FIRST_PARTY, describe_agent
from connected_services.models import AuditEvent

_WITHOUT_A_NAME = (FIRST_PARTY, "browser", "service-account")
# For each other kind of agent, what follows the colon in its id.
_NAMES = {
    "key": re.compile(r"[0-9a-f]{32}", re.IGNORECASE),
    "channel": re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE),
    "client": re.compile(r"\S+"),
    "relay": re.compile(r"\S+"),
}


def agent_id(name: str, owners: list[str]) -> str:
    """Resolve an agent's name to its id. A shortened id is looked up among `owners`' agents."""
    folded = name.casefold()
    for agent in _WITHOUT_A_NAME:
        if folded in (agent, describe_agent(agent).casefold()):
            return agent
    for kind, pattern in _NAMES.items():
        if folded.startswith(f"{kind}:") and pattern.fullmatch(name[len(kind) + 1 :]):
            return name
        words = describe_agent(f"{kind}:").casefold()
        if folded.startswith(words) and (
            seen := _find_in_audit_trail(kind, name[len(words) :], owners)
        ):
            return seen
    # The name is not repeated: someone may have pasted the key itself.
    raise ValidationError(
        "No agent that this list covers has this name. Copy it from the page of one of the "
        "agent's calls, or give `caller` from its GET /api/me."
    )


def has_acted_for(agent: str, owners: list[str]) -> bool:
    return AuditEvent.objects.filter(owner__in=owners, caller__iexact=agent).exists()


def _find_in_audit_trail(kind: str, shown: str, owners: list[str]) -> str | None:
    events = AuditEvent.objects.filter(owner__in=owners, caller__istartswith=f"{kind}:{shown}")
    wanted = describe_agent(f"{kind}:").casefold() + shown.casefold()
    agents = events.order_by().values_list("caller", flat=True).distinct()
    found = [agent for agent in agents if describe_agent(agent).casefold() == wanted]
    if len(found) > 1:
        raise ValidationError(f"Several agents have this name: {', '.join(sorted(found))}.")
    return found[0] if found else None
