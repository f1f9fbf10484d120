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

from connected_services.callers.caller import Caller
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from foundation.text import is_identifier
from workflows import limits, scopes
from workflows.admin import wording
from workflows.models import Role, Workflow


class VisibleOnlyFilter(admin.RelatedOnlyFieldListFilter):
    """Offers only what the person's own rows name."""

    def has_output(self) -> bool:
        # Django drops a filter that has one choice, even when the address asks for another.
        return super().has_output() or bool(self.used_parameters)


def visible_workflows(person: Caller) -> QuerySet[Workflow]:
    mine = Workflow.objects.filter(scope__in=scopes.scopes_of(person.subject))
    return mine.select_related("scope", "team", "binding")


def get_workflow(request: HttpRequest, pk: int, role: Role = Role.VIEWER) -> Workflow:
    person = person_of(request)
    workflow = get_object_or_404(visible_workflows(person), pk=pk)
    scopes.get_scope(person, workflow.scope_id, role)
    return workflow


def workflow_context(request: HttpRequest, workflow: Workflow) -> dict[str, Any]:
    mine = workflow.scope.memberships.filter(subject=person_of(request).subject)
    role = get_object_or_404(mine).role
    return {
        "workflow": workflow,
        "state": wording.workflow_state(workflow),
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
