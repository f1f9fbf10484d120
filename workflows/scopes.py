"""Scopes, their teams and their people. Fetching one also checks the caller's role in it."""

from contextlib import suppress

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.urls import reverse

from approvals.errors import require_decider
from connected_services import audit
from connected_services.callers.caller import Caller
from foundation.refusals import Forbidden, Link, Refusal
from workflows.identifiers import new_id
from workflows.models import Membership, Role, Scope, Team, Workflow


def personal_scope(subject: str) -> Scope:
    personal = Scope.objects.exclude(personal_for="").filter(personal_for=subject)
    if not personal.exists():
        # A parallel first request may get there first.
        with suppress(IntegrityError):
            _create(subject, "Personal", personal_for=subject)
    return personal.get()


def memberships_of(subject: str) -> list[Membership]:
    """Return a person's memberships, with the personal scope first."""
    personal_scope(subject)
    mine = Membership.objects.filter(subject=subject).select_related("scope")
    return list(
        mine.prefetch_related("scope__teams").order_by("-scope__personal_for", "scope__name")
    )


def scopes_of(subject: str, role: Role = Role.VIEWER) -> QuerySet[Scope]:
    return Scope.objects.filter(
        memberships__subject=subject, memberships__role__in=role.and_above()
    )


def has_role(subject: str, scope_id: str, role: Role) -> bool:
    return scopes_of(subject, role).filter(pk=scope_id).exists()


def get_scope(caller: Caller, scope_id: str, role: Role = Role.VIEWER) -> Scope:
    """Return the scope if the caller has this role in it. An agent has its owner's role."""
    memberships = Membership.objects.select_related("scope")
    membership = memberships.filter(subject=caller.subject, scope_id=scope_id).first()
    if membership is None:
        message = "You belong to no such scope."
        missing = Refusal(
            "SCOPE_NOT_FOUND", message, "Take a scope_id from GET /api/me.", status=404
        )
        raise missing.on_pages(next_action="Ask an admin of the scope to add you.")
    if membership.role not in role.and_above():
        code = "NYXID_EXPLICIT_REQUEST_BINDER_REQUIRED" if role == Role.BINDER else "ROLE_REQUIRED"
        people = Link("See who has it", reverse("admin:workflows_scope_change", args=[scope_id]))
        raise (
            Forbidden(
                code,
                f"This needs the {role} role in the scope, and yours is {membership.role}.",
                "Ask someone who has that role, or ask an admin of the scope for it.",
            )
            .naming_its_code()
            .on_pages(link=people)
        )
    return membership.scope


def get_team(scope: Scope, team_id: str) -> Team:
    team = scope.teams.filter(team_id=team_id).first()
    if team is None:
        message = "The scope has no such team."
        missing = Refusal("TEAM_NOT_FOUND", message, "Take a team_id from GET /api/me.", status=404)
        raise missing.on_pages(next_action="Choose one of the teams on the scope's page.")
    return team


def get_member(caller: Caller, scope_id: str, member_id: str, role: Role = Role.VIEWER) -> Workflow:
    workflow = get_scope(caller, scope_id, role).workflows.filter(member_id=member_id).first()
    if workflow is None:
        next_action = "List the scope's members, or provision the workflow first."
        raise Refusal(
            "STUDIO_MEMBER_NOT_FOUND", "The scope has no such member.", next_action, status=404
        )
    return workflow


def get_workflow(
    caller: Caller, scope_id: str, workflow_id: str, role: Role = Role.VIEWER
) -> Workflow:
    workflow = get_scope(caller, scope_id, role).workflows.filter(workflow_id=workflow_id).first()
    if workflow is None:
        next_action = "List the scope's drafts to find its workflowId."
        raise Refusal(
            "WORKFLOW_NOT_FOUND", "The scope has no such workflow.", next_action, status=404
        )
    return workflow


def create_scope(person: Caller, name: str) -> Scope:
    require_decider(person)
    return _create(person.subject, name)


def create_team(caller: Caller, scope_id: str, name: str, team_id: str = "") -> Team:
    scope = get_scope(caller, scope_id, Role.ADMIN)
    try:
        with transaction.atomic():
            return scope.teams.create(team_id=team_id or new_id("team"), name=name)
    except IntegrityError as error:
        message = "The scope already has a team with this id."
        raise Refusal(
            "TEAM_EXISTS", message, "Use it, or choose another id.", status=409
        ) from error


def set_role(person: Caller, scope_id: str, subject: str, role: str | None) -> None:
    """Give someone a role in a shared scope or, with None, remove them."""
    require_decider(person)
    is_leaving = role is None and subject == person.subject
    scope = get_scope(person, scope_id, Role.VIEWER if is_leaving else Role.ADMIN)
    if scope.personal_for:
        message = "A personal scope has only its owner."
        raise Refusal("SCOPE_IS_PERSONAL", message, "Create a shared scope.", status=409)
    with transaction.atomic():
        # The lock keeps two admins from removing each other at once.
        memberships = Scope.objects.select_for_update().get(pk=scope.pk).memberships
        if role is None:
            memberships.filter(subject=subject).delete()
        else:
            memberships.update_or_create(subject=subject, defaults={"role": role})
        if not memberships.filter(role=Role.ADMIN).exists():
            message = "A scope needs an admin."
            raise Refusal("LAST_ADMIN", message, "Make someone else an admin first.", status=409)
        audit.record_action(
            person, "role_changed", f"{scope.pk} {subject}", outcome=role or "removed"
        )


@transaction.atomic
def _create(subject: str, name: str, personal_for: str = "") -> Scope:
    scope = Scope.objects.create(id=new_id("scope"), name=name, personal_for=personal_for)
    scope.memberships.create(subject=subject, role=Role.ADMIN)
    scope.teams.create(team_id=Team.DEFAULT_ID, name="Default")
    return scope
