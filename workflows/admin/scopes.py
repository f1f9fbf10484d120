"""Scopes, with their people and teams."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import URLPattern, path

from approvals.models import Contact
from connected_services.callers import people
from connected_services.callers.caller import Caller
from console.framework import readable
from console.framework.base import PersonalAdmin
from console.sign_in.person import person_of
from foundation.limits import IDENTIFIER_CHARS
from foundation.refusals import Refusal
from workflows import roles, scopes
from workflows.admin import deleting, renaming
from workflows.admin.base import NameField, get_scope, scope_page
from workflows.identifiers import validate_identifier
from workflows.models import Membership, Role, Scope

REMOVE = "remove"


class ScopeForm(forms.Form):
    name = NameField(widget=forms.TextInput({"autofocus": True}))


class NewMemberForm(forms.Form):
    person = NameField(IDENTIFIER_CHARS, label="Their e-mail address or NyxID subject")
    role = forms.ChoiceField(choices=Role.choices, label="Their role")

    def save(self, person: Caller, scope: Scope) -> str:
        given = self.cleaned_data
        return _describe(roles.add(person, scope.pk, given["person"], given["role"]))


class RoleForm(forms.Form):
    """The form in a member's row. `previous_role` is the role that the row showed."""

    subject = NameField(IDENTIFIER_CHARS)
    role = forms.ChoiceField(choices=[*Role.choices, (REMOVE, "Remove")])
    previous_role = forms.ChoiceField(choices=Role.choices)

    def save(self, person: Caller, scope: Scope) -> str:
        subject, role, previous_role = (self.cleaned_data[name] for name in self.fields)
        if role != REMOVE:
            return _describe(roles.give(person, scope.pk, subject, role, previous_role))
        roles.remove(person, scope.pk, subject, previous_role)
        return f"{people.name_of(subject)} is no longer in the scope."


def _describe(member: Membership) -> str:
    name = people.name_of(member.subject)
    if name == member.subject:
        return f"{name} is now {member.role}. Nobody with this subject has signed in here yet."
    return f"{name} is now {member.role}."


def _members(scope: Scope) -> list[tuple[Membership, Contact | None]]:
    """Return each member with their contact, if they are known here, in order of name."""
    members = scope.memberships.all()
    contacts = Contact.objects.in_bulk([member.subject for member in members])
    rows = [(member, contacts.get(member.subject)) for member in members]
    return sorted(rows, key=lambda row: (row[1] is None, str(row[1]).casefold()))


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

    def get_urls(self) -> list[URLPattern]:
        routes: list[tuple[str, Any, str]] = [
            ("settings", renaming.scope_settings, "settings"),
            ("delete", deleting.delete_scope, "delete"),
            ("teams/<int:pk>/settings", renaming.team_settings, "team_settings"),
            ("teams/<int:pk>/delete", deleting.delete_team, "delete_team"),
        ]
        guarded = self.admin_site.admin_view
        return [
            *(
                path(f"<scope_id>/{route}/", guarded(view), name=f"workflows_scope_{name}")
                for route, view, name in routes
            ),
            *(url for url in super().get_urls() if url.name != "workflows_scope_delete"),
        ]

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
        scope, person = get_scope(request, object_id), person_of(request)
        member_form = NewMemberForm(request.POST if "person" in request.POST else None)
        role_form = RoleForm(request.POST if "subject" in request.POST else None)
        team_form = TeamForm(request.POST if "name" in request.POST else None)
        sent, status = [f for f in (member_form, role_form, team_form) if f.is_bound], 400
        if sent and sent[0].is_valid():
            try:
                messages.success(request, sent[0].save(person, scope))
            except Refusal as refusal:
                sent[0].add_error(None, str(refusal.wording))
                status = refusal.status_code
            else:
                has_left = not scopes.has_role(person.subject, scope.pk, Role.VIEWER)
                return redirect(self.url("changelist") if has_left else request.path)
        context = {
            "is_admin": scopes.has_role(person.subject, scope.pk, Role.ADMIN),
            "members": _members(scope),
            "roles": Role.choices,
            "member_form": member_form,
            "role_form": role_form,
            "team_form": team_form,
        }
        return scope_page(request, scope, "scope", context, status if sent else 200)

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
