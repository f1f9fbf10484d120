"""What the pages of schedules and of triggers have in common."""

import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar
from uuid import UUID

from django.contrib import admin, messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods, require_POST

from connected_services.callers.caller import Caller
from console.framework import filters, readable, refusals
from console.framework.base import PersonalAdmin
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows import scopes
from workflows.admin import wording
from workflows.admin.base import VisibleOnlyFilter, visible_workflows, workflows_with_deleted
from workflows.models import Role, Run, Starter
from workflows.unattended import actions, blockers, keys

Route = tuple[str, Callable[..., HttpResponse], str]


class StarterAdmin(PersonalAdmin):
    change_list_template = "admin/workflows/starters.html"
    list_filter = [("workflow", VisibleOnlyFilter)]
    # What each button of the page's command form does.
    commands: ClassVar[Mapping[str, Callable[[Caller, Any], Any]]]

    def edit(self, request: HttpRequest, starter: Any) -> HttpResponse:
        raise NotImplementedError

    def routes(self) -> list[Route]:
        """Return the address, view and name of each page under one starter."""
        return [
            ("edit", require_http_methods(["GET", "HEAD", "POST"])(self.edit_view), "edit"),
            ("command", require_POST(self.command_view), "command"),
            ("remove", require_POST(self.remove_view), "remove"),
        ]

    def get_urls(self) -> list[URLPattern]:
        guarded, prefix = self.admin_site.admin_view, f"workflows_{self.model.noun}"
        return [
            *(
                path(f"<uuid:pk>/{route}/", guarded(view), name=f"{prefix}_{name}")
                for route, view, name in self.routes()
            ),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        person, chosen = person_of(request), request.GET.get("workflow__id__exact", "")
        runnable = visible_workflows(person).filter(
            scope__in=scopes.scopes_of(person.subject, Role.RUNNER),
            pk__in=[chosen] if re.fullmatch(r"[0-9]{1,18}", chosen) else [],
        )
        visible = Q(workflow__in=workflows_with_deleted(person)) | Q(owner=person.subject)
        context = {
            "noun": self.model.noun,
            "workflow": runnable.first(),
            "pending_keys": keys.pending(visible, self.model.noun),
        }
        return super().changelist_view(request, context)

    def shared_context(self, person: Caller, starter: Starter) -> dict[str, Any]:
        return {
            "title": starter.display_name,
            "starter": starter,
            "state": wording.starter_state(starter),
            "blocker": blockers.blocker_of(starter),
            "key": starter.key,
            "expires_soon": blockers.expires_soon(starter),
            "pending_keys": keys.pending(Q((starter.noun, starter)), starter.noun),
            "is_creator": actions.is_creator(person, starter),
            "may_stop": actions.may_stop(person, starter),
        }

    def edit_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        starter = self.get_object(request, str(pk))
        if not actions.is_creator(person_of(request), starter):
            raise Http404
        return self.edit(request, starter)

    def command_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        starter = self.get_object(request, str(pk))
        if (command := self.commands.get(request.POST.get("do", ""))) is None:
            raise Http404
        try:
            result = command(person_of(request), starter)
        except Refusal as refusal:
            refusals.warn(request, refusal)
            return redirect(starter)
        return redirect(result if isinstance(result, Run) else starter)

    def remove_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        noun = self.model.noun
        if actions.delete(person_of(request), self.get_object(request, str(pk))):
            messages.success(request, f"The {noun} is deleted, and its key is revoked.")
        else:
            messages.warning(request, f"The {noun} is deleted. Its key waits to be revoked.")
        return redirect(self.url("changelist"))

    def state(self, starter: Starter) -> str:
        return filters.badge(wording.starter_state(starter))

    @admin.display(description="workflow", ordering="workflow__name")
    def runs(self, starter: Starter) -> str:
        return readable.visible(starter.workflow.name)

    @admin.display(description="creator")
    def made_by(self, starter: Starter) -> str:
        return readable.visible(filters.person_name(starter.creator))
