"""The schedule pages. A scope's members see the state, and only the creator sees the input."""

import re
from collections.abc import Callable
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import dateformat
from django.views.decorators.http import require_http_methods, require_POST

from connected_services.callers.caller import Caller
from console.framework import filters, readable, refusals
from console.framework.base import PersonalAdmin
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows import scopes
from workflows.admin import schedule_form, wording
from workflows.admin.base import VisibleOnlyFilter, visible_workflows, workflows_with_deleted
from workflows.models import Role, Run, Schedule
from workflows.runs.documents import status_of
from workflows.schedules import actions, documents, inputs
from workflows.schedules.timing import Timing
from workflows.unattended import actions as starters
from workflows.unattended import blockers, keys

_COMMANDS: dict[str, Callable[[Caller, Schedule], Any]] = {
    "enable": actions.enable,
    "disable": actions.disable,
    "run": actions.run_now,
    "renew": actions.renew_key,
}


@admin.register(Schedule)
class ScheduleAdmin(PersonalAdmin):
    menu_position = 25
    introduction = "A schedule runs a bound workflow as its creator, with a NyxID key of its own."
    change_list_template = "admin/workflows/schedules.html"
    list_display = ["schedule", "state", "runs", "when", "next_firing", "made_by"]
    list_filter = [("workflow", VisibleOnlyFilter)]
    search_fields = ["display_name", "workflow__name", "=schedule_id"]

    def rows_for(self, person: Caller) -> QuerySet[Schedule]:
        return actions.visible_schedules(person)

    def get_urls(self) -> list[URLPattern]:
        routes: list[tuple[Any, str]] = [
            (require_http_methods(["GET", "HEAD", "POST"])(self.edit_view), "edit"),
            (require_POST(self.command_view), "command"),
            (require_POST(self.remove_view), "remove"),
        ]
        guarded = self.admin_site.admin_view
        return [
            *(
                path(f"<uuid:pk>/{name}/", guarded(view), name=f"workflows_schedule_{name}")
                for view, name in routes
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
            "workflow": runnable.first(),
            "pending_keys": keys.pending(visible, Schedule.noun),
        }
        return super().changelist_view(request, context)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        schedule, person = self.get_object(request, object_id), person_of(request)
        is_creator = starters.is_creator(person, schedule)
        firings = documents.recent_firings(schedule)
        context = {
            "title": schedule.display_name,
            "schedule": schedule,
            "state": wording.schedule_state(schedule),
            "when": Timing.of(schedule).words,
            "upcoming": documents.upcoming(schedule),
            "firings": [(f, f.run and wording.RUN_STATES[status_of(f.run)]) for f in firings],
            "blocker": blockers.blocker_of(schedule),
            "key": schedule.key,
            "expires_soon": blockers.expires_soon(schedule),
            "pending_keys": keys.pending(Q(schedule=schedule), Schedule.noun),
            "prompt": inputs.input_of(schedule).prompt if is_creator else "",
            "is_creator": is_creator,
            "may_stop": starters.may_stop(person, schedule),
        }
        return self.page(request, "admin/workflows/schedule.html", context)

    def edit_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        schedule = self.get_object(request, str(pk))
        if not starters.is_creator(person_of(request), schedule):
            raise Http404
        return schedule_form.change(request, schedule)

    def command_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        schedule = self.get_object(request, str(pk))
        if (command := _COMMANDS.get(request.POST.get("do", ""))) is None:
            raise Http404
        try:
            result = command(person_of(request), schedule)
        except Refusal as refusal:
            refusals.warn(request, refusal)
            return redirect(schedule)
        return redirect(result if isinstance(result, Run) else schedule)

    def remove_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        if starters.delete(person_of(request), self.get_object(request, str(pk))):
            messages.success(request, "The schedule is deleted, and its key is revoked.")
        else:
            messages.warning(request, "The schedule is deleted. Its key waits to be revoked.")
        return redirect(self.url("changelist"))

    @admin.display(ordering="display_name")
    def schedule(self, schedule: Schedule) -> str:
        return readable.visible(schedule.display_name)

    def state(self, schedule: Schedule) -> str:
        return filters.badge(wording.schedule_state(schedule))

    @admin.display(description="workflow", ordering="workflow__name")
    def runs(self, schedule: Schedule) -> str:
        return readable.visible(schedule.workflow.name)

    def when(self, schedule: Schedule) -> str:
        return Timing.of(schedule).words

    @admin.display(ordering="next_fire_at")
    def next_firing(self, schedule: Schedule) -> str:
        at, zone = schedule.next_fire_at, ZoneInfo(schedule.time_zone)
        return dateformat.format(at.astimezone(zone), "D j M Y, H:i T") if at else ""

    @admin.display(description="creator")
    def made_by(self, schedule: Schedule) -> str:
        return readable.visible(filters.person_name(schedule.creator))
