"""Studio's page, and its forms for requesting a binding and starting a run."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST, require_safe

from connected_services import audit
from console.framework import refusals
from console.sign_in.person import person_of
from foundation.hooks import Hook
from foundation.text import parse_arguments
from workflows.admin import editor_notes
from workflows.admin.base import (
    deleted_workflow_page,
    get_workflow,
    workflow_page,
    workflows_with_deleted,
)
from workflows.admin.editing import for_editor
from workflows.binding import asking
from workflows.models import Role, Workflow
from workflows.models.runs import RunMode
from workflows.runs import actions

# Each returns the HTML of a panel that is shown to an author beside the editor.
panels: Hook[[HttpRequest, Workflow], str] = Hook()


class RunForm(forms.Form):
    prompt = forms.CharField(required=False, strip=False)
    revision = forms.CharField()
    draft = forms.BooleanField(required=False)
    stand_ins = forms.CharField(required=False, label="Stand-ins")

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["revision"].required = not self["draft"].value()

    def clean_prompt(self) -> str:
        return str(self.cleaned_data["prompt"]).replace("\r\n", "\n")

    def clean_stand_ins(self) -> dict[str, Any]:
        try:
            given = parse_arguments(self.cleaned_data["stand_ins"].encode() or b"{}")
        except ValueError as error:
            raise forms.ValidationError(f"This is not usable JSON: {error}.") from error
        if not isinstance(given, dict):
            raise forms.ValidationError("Write a JSON object, with call sites as its keys.")
        return given


@require_safe
@ensure_csrf_cookie
def studio(request: HttpRequest, scope_id: str, team_id: str, member_id: str) -> HttpResponse:
    ids = {
        "scope_id": scope_id,
        "team__team_id": team_id,
        "member_id": member_id,
        "workflow_id": request.GET.get("workflowId", ""),
    }
    # No id contains a NUL, which PostgreSQL would fail on.
    ids = {name: value.replace("\0", " ") for name, value in ids.items()}
    # A deleted workflow's ids can be taken again, and then the link is the newer one's.
    workflow = workflows_with_deleted(person_of(request)).filter(**ids).order_by("pk").last()
    if workflow is None:
        raise Http404
    if workflow.deleted_at:
        return deleted_workflow_page(request, workflow)
    # The template calls `panels`, and only for an author.
    context = {
        "content": for_editor(workflow),
        "language": editor_notes.language(),
        "finished_runs": editor_notes.finished_runs(person_of(request), workflow),
        "panels": partial(panels.run, request, workflow),
    }
    return workflow_page(request, workflow, "studio", context)


@require_POST
def request_binding(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_workflow(request, pk, Role.AUTHOR)
    asking.ask(person_of(request), workflow)
    messages.success(request, "It is now in the inbox of the scope's binders.")
    return redirect(workflow.studio_url)


@require_POST
def withdraw_request(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = asking.withdraw(person_of(request), get_workflow(request, pk))
    messages.success(request, "The request for binding is withdrawn.")
    return redirect(workflow.studio_url)


@require_POST
def start_run(request: HttpRequest, pk: int, mode: RunMode = RunMode.INTERACTIVE) -> HttpResponse:
    workflow, person = get_workflow(request, pk), person_of(request)
    form = RunForm(request.POST, request.FILES)
    refusals.require_valid(form)
    with audit.recording_refusals(person, audit.Attempt("invoke")):
        given = form.cleaned_data
        run = actions.start(
            person,
            workflow,
            given["prompt"],
            "" if given["draft"] else given["revision"],
            mode=mode,
            uploads=request.FILES.getlist("files"),
            stand_ins=given["stand_ins"] if mode == RunMode.REHEARSAL else None,
            of_draft=given["draft"],
        )
    return redirect(run)


def rehearse(request: HttpRequest, pk: int) -> HttpResponse:
    return start_run(request, pk, RunMode.REHEARSAL)
