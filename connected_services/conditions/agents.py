"""Finding the agent that a person names in a rule."""

import re

from django.core.exceptions import ValidationError

from approvals.models import Rule
from connected_services.callers.caller import FIRST_PARTY
from connected_services.models import Agent, AuditEvent, Restore
from connected_services.models.agent import ONE_OWNERS, default_name

_WITHOUT_A_NAME = (FIRST_PARTY, "browser", "service-account")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# For each other kind of agent, what follows the colon in its id.
_IDS = {
    "agent": _UUID,
    "key": re.compile(r"[0-9a-f]{32}", re.IGNORECASE),
    "channel": _UUID,
    "schedule": _UUID,
    "trigger": _UUID,
    "client": re.compile(r"\S+"),
    "relay": re.compile(r"\S+"),
}


def agent_id(rule: Rule, name: str, owners: list[str]) -> str:
    """Resolve an agent's name to its id. A name is looked up among `owners`' agents."""
    folded = name.casefold()
    for agent in _WITHOUT_A_NAME:
        if folded in (agent, default_name(agent).casefold()):
            return agent
    kind, _, rest = name.partition(":")
    if (pattern := _IDS.get(kind.casefold())) and pattern.fullmatch(rest):
        return name
    found = _with_given_name(rule, folded, owners) or _with_default_name(folded, owners)
    if len(found) > 1:
        raise ValidationError(f"Several agents have this name: {', '.join(sorted(found))}.")
    if found:
        return found.pop()
    # The name is not repeated: someone may have pasted the key itself.
    raise ValidationError(
        "No agent that this list covers has this name. Copy it from the Agents page, or give "
        "`caller` from the agent's GET /api/me."
    )


def has_acted_for(agent: str, owners: list[str]) -> bool:
    return AuditEvent.objects.filter(owner__in=owners, caller__iexact=agent).exists()


def require_recognised(rule: Rule, agent: str) -> None:
    """Refuse an Agent Key's id from before SECRET_KEY changed, which no call carries now."""
    if not (agent.lower().startswith("key:") and (changed_at := Restore.secret_key_changed_at())):
        return
    # Through the agent's row, because the trail is indexed by owner.
    owners = Agent.objects.filter(caller__iexact=agent).values_list("owner", flat=True)
    events = AuditEvent.objects.filter(owner__in=list(owners), caller__iexact=agent)
    if events.filter(created_at__gt=changed_at).exists():
        rule.lost_caller = ""
    elif events.exists():
        raise ValidationError(
            "This key has had another id since SECRET_KEY changed. Name it as its newer calls do."
        )


def _with_given_name(rule: Rule, folded: str, owners: list[str]) -> set[str]:
    agents = Agent.objects.live().filter(owner__in=owners)
    found = {agent.caller for agent in agents if str(agent).casefold() == folded and agent.name}
    shared = [caller for caller in found if not caller.startswith(ONE_OWNERS)]
    if shared and rule.level != Rule.Level.OWNER:
        raise ValidationError(
            f"This list would cover everyone's use of it. If you mean that, give {shared[0]}."
        )
    return found


def _with_default_name(folded: str, owners: list[str]) -> set[str]:
    events, found = AuditEvent.objects.filter(owner__in=owners).order_by(), set()
    for kind in _IDS:
        if folded.startswith(words := default_name(f"{kind}:").casefold()):
            alike = events.filter(caller__istartswith=f"{kind}:{folded.removeprefix(words)}")
            found |= set(alike.values_list("caller", flat=True).distinct())
    return {agent for agent in found if default_name(agent).casefold() == folded}
