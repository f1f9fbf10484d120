"""Helpers that the workflow pages share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.urls import reverse

from connected_services.callers import people
from connected_services.callers.caller import Caller
from console.sign_in.person import person_of
from foundation.refusals import Link, Refusal
from foundation.text import is_identifier
from workflows import limits, scopes
from workflows.admin import wording
from workflows.binding.status import status_of
from workflows.models import Role, Scope, Team, Workflow


class VisibleOnlyFilter(admin.RelatedOnlyFieldListFilter):
    """Offers only what the person's own rows name."""

    def has_output(self) -> bool:
        # Django drops a filter that has one choice, even when the address asks for another.
        return super().has_output() or bool(self.used_parameters)


def visible_workflows(person: Caller) -> QuerySet[Workflow]:
    mine = Workflow.objects.filter(scope__in=scopes.scopes_of(person.subject))
    return mine.select_related("scope", "team", "binding__revision__workflow")


def workflows_with_deleted(person: Caller) -> QuerySet[Workflow]:
    mine = Workflow.with_deleted.filter(scope__in=scopes.scopes_with_deleted(person.subject))
    return mine.select_related("scope", "team", "binding")


def get_workflow(request: HttpRequest, pk: int, role: Role = Role.VIEWER) -> Workflow:
    person = person_of(request)
    workflow = get_object_or_404(workflows_with_deleted(person), pk=pk)
    if workflow.deleted_at:
        message = f"{people.name_of(workflow.deleted_by)} has deleted this workflow."
        gone = Refusal("WORKFLOW_DELETED", message, "Its past runs are kept.", status=410)
        runs = f"{reverse('admin:workflows_run_changelist')}?workflow__id__exact={pk}"
        raise gone.on_pages(link=Link("See its past runs", runs))
    scopes.get_scope(person, workflow.scope_id, role)
    return workflow


def get_scope(request: HttpRequest, scope_id: str, role: Role = Role.VIEWER) -> Scope:
    person = person_of(request)
    # No id contains a NUL, which PostgreSQL would fail on.
    scope = get_object_or_404(scopes.scopes_of(person.subject), pk=scope_id.replace("\0", " "))
    return scopes.get_scope(person, scope.pk, role)


def get_team(request: HttpRequest, scope_id: str, pk: int) -> Team:
    """Return a team that the person administers."""
    return get_object_or_404(get_scope(request, scope_id, Role.ADMIN).teams, pk=pk)


def workflow_context(request: HttpRequest, workflow: Workflow) -> dict[str, Any]:
    mine = workflow.scope.memberships.filter(subject=person_of(request).subject)
    role = get_object_or_404(mine).role
    status = status_of(workflow)
    return {
        "workflow": workflow,
        "status": status,
        "state": wording.workflow_state(workflow, status),
        "is": {each.value: role in each.and_above() for each in Role},
    }


def workflow_page(
    request: HttpRequest, workflow: Workflow, name: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    shared = admin.site.each_context(request) | workflow_context(request, workflow)
    # Studio's address is outside /admin/, so the menu cannot tell where it belongs.
    home = reverse("admin:workflows_workflow_changelist")
    shared["menu"] = [(item, item.url == home) for item, _ in shared["menu"]]
    shared |= {"title": workflow.name, "tab": name}
    return render(request, f"admin/workflows/{name}.html", shared | context, status=status)


def deleted_workflow_page(request: HttpRequest, workflow: Workflow) -> HttpResponse:
    context = admin.site.each_context(request) | {"title": workflow.name, "workflow": workflow}
    return render(request, "admin/workflows/deleted.html", context, status=410)


def scope_page(
    request: HttpRequest, scope: Scope, name: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    shared = admin.site.each_context(request) | {"title": scope.name, "scope": scope}
    return render(request, f"admin/workflows/{name}.html", shared | context, status=status)


def part(request: HttpRequest, name: str, context: dict[str, Any]) -> str:
    return render_to_string(f"admin/workflows/parts/{name}.html", context, request)


def for_scripts(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Make a view return a refusal as JSON instead of a page."""

    @wraps(view)
    def refusing_in_json(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except Refusal as refusal:
            shown = refusal.wording
            worded = {"message": shown.message, "next_action": shown.next_action}
            return JsonResponse(refusal.document() | worded, status=refusal.status_code)

    return refusing_in_json


class NameField(forms.CharField):
    def __init__(self, max_length: int = limits.NAME_CHARS, **options: Any) -> None:
        super().__init__(max_length=max_length, **options)

    def validate(self, value: str) -> None:
        super().validate(value)
        if not is_identifier(value):
            raise forms.ValidationError("Use one line of printable text.")
