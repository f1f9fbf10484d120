"""What callers are called: by the name that a person gave, or else after their credential."""

from collections.abc import Iterable

from approvals.models import Rule
from connected_services.models.agent import DEFAULT_NAMES, ONE_OWNERS, Agent, default_name


def name_of(owner: str, caller_id: str) -> str:
    return name_among([owner], caller_id)


def name_among(owners: Iterable[str], caller_id: str) -> str:
    """Return the name that one of these owners gave the caller, even if it is deleted since."""
    if not caller_id:
        return ""
    given = Agent.objects.filter(owner__in=owners, caller=caller_id).values_list("name", flat=True)
    return next(filter(None, given), "") or default_name(caller_id)


def name_in_rule(rule: Rule, owners: Iterable[str]) -> str:
    """Name a rule's agent for someone who sees these owners' agents."""
    if rule.level == Rule.Level.OWNER:
        return name_of(rule.holder, rule.caller)
    # One owner's name for an app would hide that the rule covers everyone's use of it.
    return name_among(owners if rule.caller.startswith(ONE_OWNERS) else [], rule.caller)


def is_free(agent: Agent) -> bool:
    """Whether an approver could tell the agent, by name, from its owner's other callers."""
    folded = agent.name.casefold()
    if not folded:
        return True
    for kind, default in DEFAULT_NAMES.items():
        is_fixed = "{" not in default
        if folded.startswith(f"{kind}:") or (is_fixed and folded in (kind, default.casefold())):
            return False
    others = Agent.objects.live().filter(owner=agent.owner).exclude(pk=agent.pk)
    return all(str(other).casefold() != folded for other in others)
