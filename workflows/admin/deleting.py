"""The pages that say what deleting a workflow, a scope or a team would do, and then do it."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from console.pages.inbox import SECTION_ROWS
from console.sign_in.person import person_of
from foundation.digests import digest
from foundation.refusals import Refusal
from workflows import deletion, scopes
from workflows.admin.base import get_scope, get_team, get_workflow, scope_page, workflow_page
from workflows.models import Role, StepRun, Workflow
from workflows.models.runs import Pause
from workflows.models.starters import starters_of


def delete_workflow(request: HttpRequest, pk: int) -> HttpResponse:
    workflow, person = get_workflow(request, pk), person_of(request)
    scopes.get_scope(person, workflow.scope_id, deletion.role_to_delete(workflow))
    starters = starters_of(workflow)
    # Runs come and go by themselves. A new version or starter is someone's work.
    shown = digest("aevatar.shown.v1", [workflow.version, sorted(str(s.pk) for s in starters)])
    is_sent = request.method == "POST"
    if is_sent and request.POST.get("shown") == shown:
        are_keys_revoked = deletion.delete_workflow(person, workflow)
        messages.success(request, f"“{workflow}” is deleted. Its runs are still under Runs.")
        if not are_keys_revoked:
            message = "NyxID has not yet revoked all of its keys. See Schedules and Triggers."
            messages.warning(request, message)
        return redirect("admin:workflows_workflow_changelist")
    runs = deletion.open_runs(workflow)
    context = {
        "shown": shown,
        "has_changed": is_sent,
        "starters": starters,
        "run_count": runs.count(),
        "approval_count": StepRun.objects.filter(run__in=runs, pause=Pause.APPROVAL).count(),
    }
    return workflow_page(request, workflow, "delete", context, 409 if is_sent else 200)


def delete_scope(request: HttpRequest, scope_id: str) -> HttpResponse:
    scope = get_scope(request, scope_id, Role.ADMIN)
    if request.method == "POST":
        deletion.delete_scope(person_of(request), scope.pk)
        messages.success(request, f"The scope “{scope}” is deleted.")
        return redirect("admin:workflows_scope_changelist")
    context = _context("scope", scope.name, deletion.scope_obstacle(scope), scope.workflows.all())
    return scope_page(request, scope, "scope_delete", context)


def delete_team(request: HttpRequest, scope_id: str, pk: int) -> HttpResponse:
    team = get_team(request, scope_id, pk)
    if request.method == "POST":
        deletion.delete_team(person_of(request), team)
        messages.success(request, f"The team “{team}” is deleted.")
        return redirect(team.scope)
    context = _context("team", team.name, deletion.team_obstacle(team), team.workflows.all())
    return scope_page(request, team.scope, "scope_delete", context)


def _context(
    noun: str, name: str, obstacle: Refusal | None, workflows: QuerySet[Workflow]
) -> dict[str, Any]:
    in_the_way = workflows if isinstance(obstacle, deletion.NotEmpty) else workflows.none()
    return {
        "title": f"Delete the {noun} “{name}”?",
        "noun": noun,
        "obstacle": obstacle,
        "workflows": in_the_way[:SECTION_ROWS],
        "more": max(in_the_way.count() - SECTION_ROWS, 0),
    }
