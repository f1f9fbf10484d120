"""Scopes and their teams. Fetching one also checks the caller's role in it."""

from contextlib import suppress

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.urls import reverse

from approvals.errors import require_decider
from connected_services import audit
from connected_services.callers.caller import Caller
from foundation.prepared import prepared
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
    mine = _live_memberships(subject)
    return list(
        mine.prefetch_related("scope__teams").order_by("-scope__personal_for", "scope__name")
    )


def scopes_of(subject: str, role: Role = Role.VIEWER) -> QuerySet[Scope]:
    return Scope.objects.filter(
        memberships__subject=subject, memberships__role__in=role.and_above()
    )


def scopes_with_deleted(subject: str) -> QuerySet[Scope]:
    """Return the scopes whose runs a person may read, which deleting a scope does not change."""
    return Scope.with_deleted.filter(memberships__subject=subject)


def has_role(subject: str, scope_id: str, role: Role) -> bool:
    return any(held in role.and_above() for (held,) in _roles_held(subject, scope_id))


@prepared
def _roles_held(subject: str, scope_id: str) -> QuerySet[Membership, tuple[str]]:
    return _live_memberships(subject).filter(scope=scope_id).order_by().values_list("role")


def get_scope(caller: Caller, scope_id: str, role: Role = Role.VIEWER) -> Scope:
    """Return the scope if the caller has this role in it. An agent has its owner's role."""
    membership = _live_memberships(caller.subject).filter(scope_id=scope_id).first()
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
    return _found(scope.teams.filter(team_id=team_id).first())


def get_member(caller: Caller, scope_id: str, member_id: str, role: Role = Role.VIEWER) -> Workflow:
    workflow = get_scope(caller, scope_id, role).workflows.filter(member_id=member_id).first()
    if workflow is None:
        next_action = "List the scope's members, or provision the workflow first."
        raise Refusal(
            "STUDIO_MEMBER_NOT_FOUND", "The scope has no such member.", next_action, status=404
        )
    return workflow


def get_member_or_deleted(caller: Caller, scope_id: str, member_id: str) -> Workflow:
    """Return the member or, while no other has taken its id, the one that was deleted."""
    scope = get_scope(caller, scope_id)
    newest = Workflow.with_deleted.filter(scope=scope, member_id=member_id).order_by("pk").last()
    return newest or get_member(caller, scope_id, member_id)


def get_workflow(
    caller: Caller, scope_id: str, workflow_id: str, role: Role = Role.VIEWER
) -> Workflow:
    workflow = get_scope(caller, scope_id, role).workflows.filter(workflow_id=workflow_id).first()
    if workflow is None:
        raise no_such_workflow()
    return workflow


def create_scope(person: Caller, name: str) -> Scope:
    require_decider(person)
    return _create(person.subject, name)


@transaction.atomic
def rename_scope(person: Caller, scope_id: str, name: str) -> Scope:
    require_decider(person)
    scope = lock_scope(person, scope_id, Role.ADMIN)
    scope.name = name
    scope.save()
    audit.record_action(person, "scope_renamed", scope.pk)
    return scope


@transaction.atomic
def create_team(caller: Caller, scope_id: str, name: str, team_id: str = "") -> Team:
    scope = lock_scope(caller, scope_id, Role.ADMIN)
    if scope.teams.filter(team_id=team_id).exists():
        message = "The scope already has a team with this id."
        raise Refusal("TEAM_EXISTS", message, "Use it, or choose another id.", status=409)
    return scope.teams.create(team_id=team_id or new_id("team"), name=name)


@transaction.atomic
def rename_team(caller: Caller, team: Team, name: str) -> Team:
    team = lock_team(caller, team, Role.ADMIN)
    team.name = name
    team.save()
    audit.record_action(caller, "team_renamed", f"{team.scope_id} {team.team_id}")
    return team


def lock_scope(caller: Caller, scope_id: str, role: Role) -> Scope:
    """Lock the scope, with its teams and people, and then check the caller's role in it."""
    list(Scope.objects.select_for_update(no_key=True).filter(pk=scope_id))
    return get_scope(caller, scope_id, role)


def lock_team(caller: Caller, team: Team, role: Role) -> Team:
    """Lock the team's scope, and return the team as it is now."""
    return _found(lock_scope(caller, team.scope_id, role).teams.filter(pk=team.pk).first())


def no_such_workflow() -> Refusal:
    next_action = "List the scope's drafts to find its workflowId."
    message = "The scope has no such workflow."
    missing = Refusal("WORKFLOW_NOT_FOUND", message, next_action, status=404)
    return missing.on_pages(next_action="Someone may have deleted it. Look under Workflows.")


def _live_memberships(subject: str) -> QuerySet[Membership]:
    mine = Membership.objects.filter(subject=subject, scope__deleted_at=None)
    return mine.select_related("scope")


def _found(team: Team | None) -> Team:
    if team is None:
        message = "The scope has no such team."
        missing = Refusal("TEAM_NOT_FOUND", message, "Take a team_id from GET /api/me.", status=404)
        raise missing.on_pages(next_action="Choose one of the teams on the scope's page.")
    return team


@transaction.atomic
def _create(subject: str, name: str, personal_for: str = "") -> Scope:
    scope = Scope.objects.create(id=new_id("scope"), name=name, personal_for=personal_for)
    scope.memberships.create(subject=subject, role=Role.ADMIN)
    scope.teams.create(team_id=Team.DEFAULT_ID, name="Default")
    return scope
