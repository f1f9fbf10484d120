"""Resolving the names in a rule. The app above this one knows what they stand for."""

from collections.abc import Callable

from approvals.models import Rule
from approvals.people import Person

# Replaces each name with the id that calls carry, or raises Django's ValidationError.
Resolver = Callable[[Person, Rule], None]
_resolvers: list[Resolver] = []


def register_resolver(resolver: Resolver) -> None:
    _resolvers.append(resolver)


def resolve_names(person: Person, rule: Rule) -> None:
    for resolve in _resolvers:
        resolve(person, rule)
