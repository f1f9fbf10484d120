"""Deletes workflows, teams and scopes. Only a person does, and runs and audit stay readable."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from approvals.errors import require_decider
from connected_services import audit, minted_keys
from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows import drafts, scopes
from workflows.models import Role, Run, Scope, Team, Workflow
from workflows.models.starters import starters_of
from workflows.runs import actions as run_actions
from workflows.runs import states
from workflows.unattended import actions as starter_actions
from workflows.unattended import keys


class NotEmpty(Refusal):
    """A team or a scope still has workflows. Each is deleted by itself, knowing what will stop."""

    def __init__(self, code: str, noun: str) -> None:
        super().__init__(code, f"The {noun} still has workflows.", "Delete them first.", status=409)


def role_to_delete(workflow: Workflow) -> Role:
    """A bound workflow may have other people's runs and starters, which only a binder stops."""
    return Role.BINDER if workflow.binding_id else Role.AUTHOR


def open_runs(workflow: Workflow) -> QuerySet[Run]:
    return workflow.runs.filter(ended_at=None)


def delete_workflow(person: Caller, workflow: Workflow) -> bool:
    """Delete it, with its schedules and triggers, and stop its runs.

    Return False if NyxID has not yet revoked all of their keys.
    """
    require_decider(person, reverse("admin:workflows_workflow_delete", args=[workflow.pk]))
    with transaction.atomic():
        # Whatever adds a run, a starter or a binding takes this lock first.
        workflow = drafts.lock(workflow)
        scopes.get_scope(person, workflow.scope_id, role_to_delete(workflow))
        # A starter is always locked before its run.
        starters = list(map(starter_actions.lock_for_deletion, starters_of(workflow)))
        for run in open_runs(workflow):
            run_actions.stop_if_running(person, run, "Its workflow was deleted.")
        for starter in filter(None, starters):
            starter_actions.delete_locked(person, starter)
        states.delete_all(workflow)
        workflow.mark_deleted(person.subject)
        audit.record_action(person, "workflow_deleted", workflow.workflow_id)
    minted_keys.revoke_pending(person)
    return not keys.pending(Q(workflow=workflow))


def delete_team(person: Caller, team: Team) -> None:
    require_decider(person, _page(team.scope_id))
    with transaction.atomic():
        team = scopes.lock_team(person, team, Role.ADMIN)
        if obstacle := team_obstacle(team):
            raise obstacle
        team.mark_deleted(person.subject)
        audit.record_action(person, "team_deleted", f"{team.scope_id} {team.team_id}")


def delete_scope(person: Caller, scope_id: str) -> None:
    """Delete an empty scope. Its memberships stay, so that its people can still read its runs."""
    require_decider(person, _page(scope_id))
    with transaction.atomic():
        scope = scopes.lock_scope(person, scope_id, Role.ADMIN)
        if obstacle := scope_obstacle(scope):
            raise obstacle
        scope.mark_deleted(person.subject)
        audit.record_action(person, "scope_deleted", scope.pk)


def team_obstacle(team: Team) -> Refusal | None:
    if team.team_id == Team.DEFAULT_ID:
        message = "A scope keeps its default team, which gets the workflows that name no team."
        return Refusal("TEAM_IS_DEFAULT", message, "You can rename it.", status=409)
    return NotEmpty("TEAM_NOT_EMPTY", "team") if team.workflows.exists() else None


def scope_obstacle(scope: Scope) -> Refusal | None:
    if scope.personal_for:
        message = "A personal scope cannot be deleted."
        next_action = "You can rename it, and delete its workflows."
        return Refusal("SCOPE_IS_PERSONAL", message, next_action, status=409)
    return NotEmpty("SCOPE_NOT_EMPTY", "scope") if scope.workflows.exists() else None


def _page(scope_id: str) -> str:
    return reverse("admin:workflows_scope_change", args=[scope_id])
