"""Finds the rule that decides a call."""

import posixpath
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import unquote

from approvals.models import ANY_CHANGE, METHODS, Rule

_STRICTNESS = Rule.Decision.values
# Every call runs this, and building it with the ORM costs more than running it.
_RULES_IN_ORDER = """
    SELECT * FROM approvals_rule
    WHERE risk IN ('', %s, %s) AND (
        level = 'site'
        OR (level = 'organisation' AND holder = %s)
        OR (level = 'owner' AND holder = %s)
    )
    ORDER BY level, position, id
"""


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
class Verdict:
    decision: str
    rule: Rule | None


def judge(facts: Facts) -> Verdict:
    """Take the first matching rule of each list, and return the strictest of them."""
    # An organisation's own key sees its services as personal, so the owner may be the organisation.
    organisation = facts.organisation_id or facts.owner
    rules = Rule.objects.raw(_RULES_IN_ORDER, [facts.risk, ANY_CHANGE, organisation, facts.owner])
    first_matches: dict[str, Verdict] = {}
    in_doubt = []
    for rule in rules:
        if rule.level in first_matches:
            continue
        if matches(rule, facts):
            first_matches[rule.level] = Verdict(rule.decision, rule)
        elif _may_restrict(rule, facts):
            in_doubt.append(Verdict(Rule.Decision.ASK, rule))
    return strictest([*first_matches.values(), *in_doubt])


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    no_rule = Verdict(Rule.Decision.ALLOW, None)
    return max(verdicts, key=lambda verdict: _STRICTNESS.index(verdict.decision), default=no_rule)


def matches(rule: Rule, facts: Facts) -> bool:
    conditions = [
        (rule.user_service_id, facts.user_service_id),
        (rule.catalog_slug, facts.catalog_slug),
        (rule.tool_set, facts.tool_set),
        (rule.caller, facts.caller),
    ]
    return (
        all(not wanted or wanted.casefold() == actual.casefold() for wanted, actual in conditions)
        and facts.risk in rule.covered_risks
        and (not rule.methods or facts.method in rule.methods)
        and (not rule.path_pattern or _path_matches(rule, facts.path_readings))
    )


def overrides(earlier: Rule, later: Rule) -> bool:
    """Return whether `earlier` is certain to match every call that `later` does."""
    exact = ("user_service_id", "catalog_slug", "tool_set", "caller")
    pairs = [(getattr(earlier, name), getattr(later, name)) for name in exact]
    paths = ("", "*", "/*", later.path_pattern.casefold())
    return (
        all(wide.casefold() in ("", narrow.casefold()) for wide, narrow in pairs)
        and later.possible_risks <= earlier.covered_risks
        and set(later.methods or METHODS) <= set(earlier.methods or METHODS)
        and earlier.path_pattern.casefold() in paths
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


def _path_matches(rule: Rule, readings: set[str]) -> bool:
    pattern = normalise_path(rule.path_pattern)
    if rule.path_pattern.startswith("*"):
        pattern = pattern.removeprefix("/")
    # Brackets are ordinary characters in a path.
    fits = [fnmatchcase(reading, pattern.replace("[", "[[]")) for reading in readings]
    # A permission must hold however the path is read. A restriction covers every reading.
    return all(fits) if rule.decision == Rule.Decision.ALLOW else any(fits)
