"""Adds people to a shared scope, changes their roles and removes them."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from approvals.errors import require_decider
from connected_services import audit
from connected_services.callers import people
from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows import scopes
from workflows.models import Membership, Role, Scope


def add(admin: Caller, scope_id: str, who: str, role: str) -> Membership:
    """Add a person by address or subject. A member's role is never changed this way."""
    with _changing_people(admin, scope_id) as scope:
        subject = people.subject_of(who)
        member, is_new = scope.memberships.get_or_create(subject=subject, defaults={"role": role})
        if is_new:
            _audit(admin, member, role)
        elif member.role != role:
            raise Refusal(
                "ALREADY_IN_SCOPE",
                f"{people.name_of(subject)} is already in the scope, as {member.role}.",
                "To give them another role, change the one that they have.",
                status=409,
            )
    return member


def give(admin: Caller, scope_id: str, who: str, role: str, previous_role: str = "") -> Membership:
    """Give a role. With `previous_role`, only to a member who still has that one."""
    with _changing_people(admin, scope_id) as scope:
        subject = people.subject_of(who)
        member = scope.memberships.filter(subject=subject).first()
        if member and member.role == role:
            return member
        _require_unchanged(subject, member, previous_role)
        member, _ = scope.memberships.update_or_create(subject=subject, defaults={"role": role})
        _audit(admin, member, role)
    return member


def remove(person: Caller, scope_id: str, who: str, previous_role: str = "") -> None:
    """Remove someone, if they are still there. Anyone may remove themselves."""
    needed = Role.VIEWER if who == person.subject else Role.ADMIN
    with _changing_people(person, scope_id, needed) as scope:
        # As stored first, so that a membership which names nobody can be removed too.
        is_stored = scope.memberships.filter(subject=who).exists()
        subject = who if is_stored else people.subject_of(who)
        if member := scope.memberships.filter(subject=subject).first():
            _require_unchanged(subject, member, previous_role)
            _audit(person, member, "removed")
            member.delete()


@contextmanager
def _changing_people(person: Caller, scope_id: str, role: Role = Role.ADMIN) -> Iterator[Scope]:
    require_decider(person)
    with transaction.atomic():
        # The lock keeps two admins from removing each other at once.
        scope = scopes.lock_scope(person, scope_id, role)
        if scope.personal_for:
            message = "A personal scope has only its owner."
            raise Refusal("SCOPE_IS_PERSONAL", message, "Create a shared scope.", status=409)
        yield scope
        if not scope.memberships.filter(role=Role.ADMIN).exists():
            message = "A scope needs an admin."
            raise Refusal("LAST_ADMIN", message, "Make someone else an admin first.", status=409)


def _require_unchanged(subject: str, member: Membership | None, previous_role: str) -> None:
    if not previous_role or (member and member.role == previous_role):
        return
    change = f"was made {member.role}" if member else "was removed from the scope"
    raise Refusal(
        "ROLE_CONFLICT",
        f"{people.name_of(subject)} {change} meanwhile, so nothing was changed.",
        "Look at the scope's people as they are now, and decide again.",
        status=409,
    )


def _audit(person: Caller, member: Membership, outcome: str) -> None:
    target = f"{member.scope_id} {member.subject}"
    audit.record_action(person, "role_changed", target, outcome=outcome)
