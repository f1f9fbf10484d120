"""The list of workflows, making a new one, and the routes to a workflow's own pages."""

from typing import Any

import yaml
from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.text import slugify

from connected_services.callers.caller import Caller
from console.framework import filters, readable
from console.framework.base import PersonalAdmin
from console.framework.menu import MenuItem
from console.sign_in.person import person_of
from workflows import drafts, scopes
from workflows.admin import (
    binder,
    deleting,
    editing,
    editor_notes,
    history,
    inbox,
    renaming,
    schedule_form,
    state,
    studio,
    trigger_form,
    wording,
)
from workflows.admin.base import (
    NameField,
    VisibleOnlyFilter,
    deleted_workflow_page,
    visible_workflows,
    workflows_with_deleted,
)
from workflows.binding.status import status_of
from workflows.drafts import Content
from workflows.models import Role, Team, Workflow

_FIRST_STEPS = """steps:
  - id: start
    type: assign
    parameters:
      target: request
      value: ${input}
"""


class TeamField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.scope} / {obj}"


class NewWorkflowForm(forms.Form):
    name = NameField(widget=forms.TextInput({"autofocus": True}))

    def __init__(self, person: Caller, data: Any) -> None:
        super().__init__(data)
        scopes.personal_scope(person.subject)
        teams = Team.objects.filter(scope__in=scopes.scopes_of(person.subject, Role.AUTHOR))
        teams = teams.select_related("scope").order_by("-scope__personal_for", "scope", "id")
        self.fields["team"] = TeamField(teams, empty_label=None, label="Scope and team")


@admin.register(Workflow)
class WorkflowAdmin(PersonalAdmin):
    menu_position = 22
    introduction = "An author drafts a workflow, a binder confirms its calls, and then it can run."
    change_list_template = "admin/workflows/list.html"
    list_display = ["workflow", "state", "place", "newest_version", "changed"]
    list_filter = [("scope", VisibleOnlyFilter)]
    search_fields = ["name", "=workflow_id", "=member_id"]

    def rows_for(self, person: Caller) -> QuerySet[Workflow]:
        return visible_workflows(person)

    def menu_items(self, request: HttpRequest) -> list[MenuItem]:
        count = inbox.waiting_for_binder(person_of(request)).count()
        return [
            MenuItem(self.menu_position, self.label, self.url("changelist"), count),
            MenuItem(self.menu_position + 1, "New workflow", self.url("add")),
        ]

    def get_urls(self) -> list[URLPattern]:
        routes: list[tuple[str, Any, str]] = [
            ("change", self.open_view, "change"),
            ("check", editing.check, "check"),
            ("readiness", editing.readiness, "readiness"),
            ("save", editing.save, "save"),
            ("newest", editing.newest, "newest"),
            ("operations", editing.operations, "operations"),
            ("values/<uuid:run_id>", editor_notes.run_values, "values"),
            ("ask", studio.request_binding, "ask"),
            ("withdraw", studio.withdraw_request, "withdraw"),
            ("run", studio.start_run, "run"),
            ("rehearse", studio.rehearse, "rehearse"),
            ("schedule", schedule_form.create, "schedule"),
            ("trigger", trigger_form.create, "trigger"),
            ("bind", binder.bind, "bind"),
            ("decline", binder.decline, "decline"),
            ("revoke", binder.revoke, "revoke"),
            ("drift", binder.drift, "drift"),
            ("state", state.state_page, "state"),
            ("settings", renaming.workflow_settings, "settings"),
            ("delete", deleting.delete_workflow, "delete"),
            ("versions", history.history, "versions"),
            ("versions/<int:version>", history.history, "versions"),
            ("versions/<int:version>/restore", history.restore, "restore"),
        ]
        guarded = self.admin_site.admin_view
        # Django's unnamed route redirects any other address to its own `change`.
        replaced = {None, *(f"workflows_workflow_{name}" for _, _, name in routes)}
        return [
            *(
                path(f"<int:pk>/{route}/", guarded(view), name=f"workflows_workflow_{name}")
                for route, view, name in routes
            ),
            *(url for url in super().get_urls() if url.name not in replaced),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        person = person_of(request)
        form = NewWorkflowForm(person, request.POST if request.method == "POST" else None)
        if not form.is_valid():
            context = {"title": "New workflow", "form": form, "button": "Open in Studio"}
            return self.page(
                request, "admin/workflows/new.html", context, 400 if form.errors else 200
            )
        name, team = form.cleaned_data["name"], form.cleaned_data["team"]
        heading = yaml.safe_dump({"name": slugify(name).replace("-", "_") or "workflow"})
        workflow = drafts.create(person, team, name, Content(heading + _FIRST_STEPS))
        return redirect(workflow.studio_url)

    def open_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        mine = workflows_with_deleted(person_of(request))
        workflow = get_object_or_404(mine, pk=pk)
        if workflow.deleted_at:
            return deleted_workflow_page(request, workflow)
        return redirect(workflow.studio_url)

    @admin.display(ordering="name")
    def workflow(self, workflow: Workflow) -> str:
        return readable.visible(workflow.name)

    def state(self, workflow: Workflow) -> str:
        return filters.badge(wording.workflow_state(workflow, status_of(workflow)))

    @admin.display(description="scope and team", ordering="scope__name")
    def place(self, workflow: Workflow) -> str:
        return readable.visible(f"{workflow.scope} / {workflow.team}")

    @admin.display(description="version")
    def newest_version(self, workflow: Workflow) -> int:
        return workflow.version

    @admin.display(ordering="updated_at")
    def changed(self, workflow: Workflow) -> str:
        return filters.ago(workflow.updated_at)
