"""The settings pages of a workflow, a scope and a team, which rename it and lead to deleting it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from console.framework.stale_forms import RefusesStaleEdits
from console.sign_in.person import person_of
from workflows import deletion, drafts, scopes
from workflows.admin.base import (
    NameField,
    get_scope,
    get_team,
    get_workflow,
    scope_page,
    workflow_page,
)
from workflows.models import Role


class RenameForm(RefusesStaleEdits, forms.Form):
    name = NameField()


def workflow_settings(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_workflow(request, pk, Role.AUTHOR)
    person = person_of(request)
    form = _form(request, workflow.name)
    if form.is_valid():
        return _rename(request, form, partial(drafts.rename, person, workflow), request.path)
    may_delete = scopes.has_role(
        person.subject, workflow.scope_id, deletion.role_to_delete(workflow)
    )
    context = {
        "form": form,
        "noun": "workflow",
        "delete_url": may_delete and reverse("admin:workflows_workflow_delete", args=[pk]),
    }
    return workflow_page(request, workflow, "settings", context, _status(form))


def scope_settings(request: HttpRequest, scope_id: str) -> HttpResponse:
    scope = get_scope(request, scope_id, Role.ADMIN)
    form = _form(request, scope.name)
    if form.is_valid():
        rename = partial(scopes.rename_scope, person_of(request), scope.pk)
        return _rename(request, form, rename, scope.get_absolute_url())
    delete_url = reverse("admin:workflows_scope_delete", args=[scope.pk])
    context = {"title": scope.name, "form": form, "noun": "scope", "delete_url": delete_url}
    return scope_page(request, scope, "scope_settings", context, _status(form))


def team_settings(request: HttpRequest, scope_id: str, pk: int) -> HttpResponse:
    team = get_team(request, scope_id, pk)
    form = _form(request, team.name)
    if form.is_valid():
        rename = partial(scopes.rename_team, person_of(request), team)
        return _rename(request, form, rename, team.scope.get_absolute_url())
    delete_url = reverse("admin:workflows_scope_delete_team", args=[scope_id, pk])
    context = {"title": team.name, "form": form, "noun": "team", "delete_url": delete_url}
    return scope_page(request, team.scope, "scope_settings", context, _status(form))


def _form(request: HttpRequest, name: str) -> RenameForm:
    return RenameForm(request.POST if request.method == "POST" else None, initial={"name": name})


def _rename(
    request: HttpRequest, form: RenameForm, rename: Callable[[str], Any], then: str
) -> HttpResponse:
    rename(form.cleaned_data["name"])
    messages.success(request, "The new name is saved.")
    return redirect(then)


def _status(form: RenameForm) -> int:
    return 400 if form.errors else 200
