"""Finds the rule that decides a call."""

import fnmatch
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Protocol
from urllib.parse import unquote

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from approvals.models import ANY_CHANGE, METHODS, Rule
from foundation.limits import CACHED_RECORDS
from foundation.prepared import prepared

_STRICTNESS = Rule.Decision.values


@dataclass(frozen=True)
class Facts:
    """The attributes of a call that a rule can match. They are the same in every request mode."""

    owner: str
    organisation_id: str
    caller: str
    tool_set: str
    user_service_id: str
    catalog_slug: str
    method: str
    path: str
    risk: str

    @cached_property
    def path_readings(self) -> set[str]:
        return readings_of(self.path)


@dataclass(frozen=True)
class Charge:
    """What a call would take from a rule's budget."""

    rule: Rule
    amount: Decimal
    is_over: bool
    # Why the amount could not be read, which puts the call over the budget.
    doubt: str = ""


class Undecidable(ValueError):
    """A condition has no sure answer for this request. The reason quotes nothing from it."""


class Contents(Protocol):
    """What only a call's whole request and its agent's earlier calls can tell."""

    def meets(self, condition: str) -> bool:
        """Raise `Undecidable` unless the answer is sure."""

    def charge(self, rule: Rule) -> Charge: ...


@dataclass(frozen=True)
class Verdict:
    decision: str = Rule.Decision.ALLOW
    rule: Rule | None = None
    # Set if that rule matched only because it could not be decided.
    doubt: str = ""
    # Every rule that asks.
    asking: tuple[Rule, ...] = ()
    # Every budget that covers the call, also behind an earlier match.
    charges: tuple[Charge, ...] = ()

    @property
    def is_over_budget(self) -> bool:
        return any(charge.is_over for charge in self.charges)

    @property
    def ends_its_list(self) -> bool:
        # Or an agent could escape a later, stricter rule by raising a doubt or by overspending.
        is_added_question = self.decision == Rule.Decision.ASK and (self.doubt or self.charges)
        return self.rule is not None and not is_added_question


_NO_MATCH = Verdict()


def judge(facts: Facts, contents: Contents) -> Verdict:
    """Take each list's matches up to the one that ends it, and return the strictest."""
    # An organisation's own key sees its services as personal, so the owner may be the organisation.
    organisation = facts.organisation_id or facts.owner
    verdicts, decided_lists = [], set()
    for rule in _in_order.shared(facts.owner, organisation, facts.method, facts.risk):
        is_reached = rule.level not in decided_lists
        if not (is_reached or rule.budget_max):
            continue
        if matches(rule, facts):
            verdict = verdict_of(rule, contents)
            verdicts.append(verdict if is_reached else Verdict(charges=verdict.charges))
            if verdict.ends_its_list:
                decided_lists.add(rule.level)
        elif is_reached and _may_restrict(rule, facts):
            verdicts.append(Verdict(Rule.Decision.ASK, rule, asking=(rule,)))
    return strictest(verdicts)


def verdict_of(rule: Rule, contents: Contents) -> Verdict:
    """Apply `when` and the budget of a rule that `matches`. If they fail, it names no rule."""
    doubt = ""
    try:
        if rule.when and not contents.meets(rule.when):
            return _NO_MATCH
    except Undecidable as reason:
        if rule.decision == Rule.Decision.ALLOW:
            return _NO_MATCH
        doubt = str(reason)
    charges: tuple[Charge, ...] = ()
    if rule.budget_max:
        charges = (charge := contents.charge(rule),)
        if not charge.is_over:
            return Verdict(charges=charges)
        doubt = charge.doubt or doubt
    asking = (rule,) if rule.decision == Rule.Decision.ASK else ()
    return Verdict(rule.decision, rule, doubt, asking, charges)


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the strictest verdict, with what all of them ask for and charge."""
    if len(found := [each for each in verdicts if each is not _NO_MATCH]) < 2:
        return found[0] if found else _NO_MATCH
    return replace(
        max(found, key=lambda each: (_STRICTNESS.index(each.decision), each.rule is not None)),
        asking=tuple(dict.fromkeys(rule for each in found for rule in each.asking)),
        charges=tuple({c.rule: c for each in found for c in each.charges}.values()),
    )


def matches(rule: Rule, facts: Facts) -> bool:
    """Return whether the facts meet the rule's conditions, other than `when` and its budget."""
    return (
        (not rule.methods or facts.method in rule.methods)
        and _is(rule.user_service_id, facts.user_service_id)
        and _is(rule.catalog_slug, facts.catalog_slug)
        and _is(rule.tool_set, facts.tool_set)
        and _is(rule.caller, facts.caller)
        and (not rule.risk or facts.risk in rule.covered_risks)
        and (not rule.path_pattern or _path_matches(rule, facts.path_readings))
    )


def overrides(earlier: Rule, later: Rule) -> bool:
    """Return whether `earlier` is certain to match every call that `later` does."""
    exact = ("user_service_id", "catalog_slug", "tool_set", "caller")
    pairs = [(getattr(earlier, name), getattr(later, name)) for name in exact]
    paths = ("", "*", "/*", later.path_pattern.casefold())
    return (
        all(_is(wide, narrow) for wide, narrow in pairs)
        and later.possible_risks <= earlier.covered_risks
        and set(later.methods or METHODS) <= set(earlier.methods or METHODS)
        and earlier.path_pattern.casefold() in paths
        and earlier.when in ("", later.when)
        and not earlier.budget_max
    )


def normalise_path(path: str) -> str:
    """Decode and case-fold a path, so that spellings that a server may treat alike are equal."""
    while (decoded := unquote(path)) != path:
        path = decoded
    segments = unicodedata.normalize("NFKC", path).casefold().split("/")
    return "/" + "/".join(filter(None, map(str.strip, segments)))


def readings_of(path: str) -> set[str]:
    """Return each path that a server might route this one as."""
    path = normalise_path(path)
    # Some servers route `/admin;x` as `/admin`, and folding Unicode can leave a `..` behind.
    bare = normalise_path("/".join(segment.partition(";")[0] for segment in path.split("/")))
    return {path, bare, posixpath.normpath(path), posixpath.normpath(bare)}


def _may_restrict(rule: Rule, facts: Facts) -> bool:
    """Return whether the rule restricts an agent whose id was lost, and which may be this one."""
    return (
        rule.names_lost_caller
        and rule.decision != Rule.Decision.ALLOW
        and rule.caller.casefold().partition(":")[0] == facts.caller.partition(":")[0]
        and matches(rule, replace(facts, caller=rule.caller))
    )


def _is(wanted: str, actual: str) -> bool:
    return not wanted or wanted.casefold() == actual.casefold()


def _path_matches(rule: Rule, readings: set[str]) -> bool:
    fits = map(_compiled(rule.path_pattern).match, readings)
    # A permission must hold however the path is read. A restriction covers every reading.
    return all(fits) if rule.decision == Rule.Decision.ALLOW else any(fits)


@lru_cache(CACHED_RECORDS)
def _compiled(path_pattern: str) -> re.Pattern[str]:
    pattern = normalise_path(path_pattern)
    if path_pattern.startswith("*"):
        pattern = pattern.removeprefix("/")
    # Brackets are ordinary characters in a path.
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")))


@prepared
def _in_order(owner: str, organisation: str, method: str, risk: str) -> QuerySet[Rule]:
    """Return the rules that may match. `matches` decides."""
    return (
        Rule.objects.alias(method_list=Cast("methods", TextField()))
        .filter(
            Q(level=Rule.Level.SITE)
            | Q(level=Rule.Level.ORGANISATION, holder=organisation)
            | Q(level=Rule.Level.OWNER, holder=owner),
            Q(method_list="[]") | Q(method_list__contains=method),
            risk__in=["", ANY_CHANGE, risk],
        )
        .order_by("level", "position", "id")
    )
