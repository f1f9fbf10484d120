"""Scopes, with their people and teams."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect

from connected_services.callers.caller import Caller
from console.framework import readable
from console.framework.base import PersonalAdmin
from console.sign_in.person import person_of
from foundation.limits import IDENTIFIER_CHARS
from foundation.refusals import Refusal
from workflows import scopes
from workflows.admin.base import NameField
from workflows.identifiers import validate_identifier
from workflows.models import Role, Scope

REMOVE = "remove"


class ScopeForm(forms.Form):
    name = NameField(widget=forms.TextInput({"autofocus": True}))


class RoleForm(forms.Form):
    subject = NameField(IDENTIFIER_CHARS, label="Their NyxID subject")
    role = forms.ChoiceField(choices=[*Role.choices, (REMOVE, "Remove")])

    def save(self, person: Caller, scope: Scope) -> str:
        subject, role = self.cleaned_data["subject"], self.cleaned_data["role"]
        scopes.set_role(person, scope.pk, subject, None if role == REMOVE else role)
        return "Removed from the scope." if role == REMOVE else f"The role is now {role}."


class TeamForm(forms.Form):
    name = NameField(label="Name of a new team")
    team_id = forms.CharField(
        label="Its id (optional)", required=False, validators=[validate_identifier]
    )

    def save(self, person: Caller, scope: Scope) -> str:
        scopes.create_team(person, scope.pk, **self.cleaned_data)
        return "The team is added."


@admin.register(Scope)
class ScopeAdmin(PersonalAdmin):
    menu_position = 26
    introduction = "A scope says who may see, run, edit and bind its workflows."
    change_list_template = "admin/workflows/list.html"
    list_display = ["scope", "your_role", "people", "workflow_count"]

    def rows_for(self, person: Caller) -> QuerySet[Scope]:
        scopes.personal_scope(person.subject)
        return scopes.scopes_of(person.subject).annotate(role=F("memberships__role"))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = ScopeForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            scope = scopes.create_scope(person_of(request), form.cleaned_data["name"])
            return redirect(self.url("change", scope.pk))
        context = {"title": "New scope", "form": form, "button": "Create it"}
        return self.page(request, "admin/workflows/new.html", context, 400 if form.errors else 200)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        # No id contains a NUL, which PostgreSQL would fail on.
        scope, person = self.get_object(request, object_id.replace("\0", " ")), person_of(request)
        role_form = RoleForm(request.POST if "role" in request.POST else None)
        team_form = TeamForm(request.POST if "name" in request.POST else None)
        form, status = role_form if role_form.is_bound else team_form, 400
        if form.is_valid():
            try:
                messages.success(request, form.save(person, scope))
            except Refusal as refusal:
                messages.error(request, str(refusal.wording))
                status = refusal.status_code
            else:
                has_left = not scopes.has_role(person.subject, scope.pk, Role.VIEWER)
                return redirect(self.url("changelist") if has_left else request.path)
        context = {
            "title": scope.name,
            "scope": scope,
            "is_admin": scope.role == Role.ADMIN,
            "roles": Role.choices,
            "role_form": role_form,
            "team_form": team_form,
        }
        return self.page(
            request, "admin/workflows/scope.html", context, status if form.is_bound else 200
        )

    @admin.display(ordering="name")
    def scope(self, scope: Scope) -> str:
        return readable.visible(scope.name)

    def your_role(self, scope: Any) -> str:
        return str(Role(scope.role).label)

    def people(self, scope: Scope) -> int:
        return scope.memberships.count()

    @admin.display(description="workflows")
    def workflow_count(self, scope: Scope) -> int:
        return scope.workflows.count()
