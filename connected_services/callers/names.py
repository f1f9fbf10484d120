"""What callers are called: by the name that a person gave, or else after their credential."""

from collections.abc import Iterable

from connected_services.models.agent import DEFAULT_NAMES, Agent, default_name


def name_of(owner: str, caller_id: str) -> str:
    given = Agent.objects.filter(owner=owner, caller=caller_id).values_list("name", flat=True)
    return next(iter(given), "") or default_name(caller_id)


def given_names(owners: Iterable[str]) -> dict[tuple[str, str], str]:
    """Return the names that were given, by owner and caller id, deleted agents' included."""
    named = Agent.objects.filter(owner__in=owners).exclude(name="")
    return {(a.owner, a.caller): a.name for a in named.only("owner", "caller", "name")}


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
