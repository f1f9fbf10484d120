"""What a draft would be allowed that the bound revision is not, and the reverse."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from approvals.models import Risk
from console.framework.wording import State
from workflows.admin.terms import Terms
from workflows.binding.proofs import is_published
from workflows.language.arguments import Input
from workflows.language.problems import quoted

NEW = State("New", "wait")
WIDENED = State("Widened", "bad")
NARROWED = State("Narrowed", "good")
REMOVED = State("Removed", "plain")


@dataclass(frozen=True)
class Change:
    state: State
    terms: Terms
    reasons: list[str] = field(default_factory=list)


def between(bound: list[Terms], drafted: list[Terms], unchecked: set[str]) -> list[Change]:
    """List the changed call sites. `unchecked` ones failed admission, and are not "removed"."""
    earlier, changes = {terms.key: terms for terms in bound}, []
    for terms in drafted:
        before = earlier.pop(terms.key, None)
        if before is None:
            changes.append(Change(NEW, terms))
        elif wider := list(_widenings(before, terms)):
            changes.append(Change(WIDENED, terms, wider))
        elif narrower := list(_narrowings(before, terms)):
            changes.append(Change(NARROWED, terms, narrower))
    changes += [Change(REMOVED, old) for old in earlier.values() if old.site.id not in unchecked]
    return sorted(changes, key=lambda each: (WIDENED, NEW, NARROWED, REMOVED).index(each.state))


def _widenings(before: Terms, after: Terms) -> Iterator[str]:
    """Describe each change that may let the call site do more than before."""
    old, new = before.proof, after.proof
    if new.contract.risk > old.contract.risk:
        yield f"Its risk rises from “{Risk(before.risk).label}” to “{Risk(after.risk).label}”."
    elif new.contract.risk < old.contract.risk:
        yield (
            f"Its risk is now given as “{Risk(after.risk).label}”, not "
            f"“{Risk(before.risk).label}”, so it is checked less."
        )
    if new.instance.user_service_id != old.instance.user_service_id:
        yield f"It uses another account: {_account(after)}, not {_account(before)}."
    if _request(after) != _request(before):
        yield f"It sends {_request(after)}, not {_request(before)}."
    if added := [name for name in after.parameters if name not in before.parameters]:
        yield f"It may also carry: {', '.join(added)}."
    if new.is_code and not old.is_code:
        yield "It now runs a program, which is given the runner's token."
    elif new.is_authored and not old.is_authored:
        yield "Its author now describes it, so it is not held to the published contract."
    elif after.site.selector == before.site.selector and new.contract.digest != old.contract.digest:
        yield "The service has changed the published contract of this operation."
    if after.repetition > before.repetition:
        yield f"It now repeats: {after.repetition.words.lower()}."
    yield from _wider_values(_values(before), _values(after))


def _wider_values(before: dict[str, Input], after: dict[str, Input]) -> Iterator[str]:
    for name, new in after.items():
        old = before.get(name)
        if old is None:
            how = f"fixed at {quoted(new.text)}" if new.is_fixed else "filled at run time"
            yield f"It now sends {name}, {how}."
        elif old.is_fixed and not new.is_fixed:
            yield f"{name} was fixed at {quoted(old.text)}, and is now filled at run time."
        elif old.text != new.text and old.is_fixed == new.is_fixed:
            how = "fixed at" if new.is_fixed else "filled from"
            yield f"{name} is now {how} {quoted(new.text)}, not {quoted(old.text)}."
    # Leaving out a filter or a flag can widen a request as much as adding one.
    for name in before:
        if name not in after:
            yield f"It no longer sets {name}, which was {quoted(before[name].text)}."


def _narrowings(before: Terms, after: Terms) -> Iterator[str]:
    if dropped := [name for name in before.parameters if name not in after.parameters]:
        yield f"It can no longer carry: {', '.join(dropped)}."
    if before.proof.is_authored and is_published(after.proof):
        yield "It is now held to the service's published contract."
    if after.repetition < before.repetition:
        yield f"It repeats less: {after.repetition.words.lower()}."
    earlier = _values(before)
    for name, new in _values(after).items():
        if new.is_fixed and not earlier[name].is_fixed:
            yield f"{name} is now fixed at {quoted(new.text)}."


def _values(terms: Terms) -> dict[str, Input]:
    """Return the inputs by name, numbering repeats: a key "a.b" and a "b" inside "a" collide."""
    values: dict[str, Input] = {}
    for position, each in enumerate(terms.inputs):
        values[f"{each.name} ({position + 1})" if each.name in values else each.name] = each
    return values


def _request(terms: Terms) -> str:
    return f"{terms.proof.contract.method} {terms.proof.contract.path}"


def _account(terms: Terms) -> str:
    return f"{terms.proof.instance.label} ({terms.proof.instance.service_slug})"
