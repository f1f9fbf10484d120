"""The schedule pages. A scope's members see the state, and only the creator sees the input."""

from typing import Any
from zoneinfo import ZoneInfo

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import dateformat

from connected_services.callers.caller import Caller
from console.framework import readable
from console.sign_in.person import person_of
from workflows.admin import schedule_form, wording
from workflows.admin.starters import StarterAdmin
from workflows.models import Schedule
from workflows.runs.documents import status_of
from workflows.schedules import actions, documents, inputs
from workflows.schedules.timing import Timing


@admin.register(Schedule)
class ScheduleAdmin(StarterAdmin):
    menu_position = 25
    introduction = "A schedule runs a bound workflow as its creator, with a NyxID key of its own."
    list_display = ["schedule", "state", "runs", "when", "next_firing", "made_by"]
    search_fields = ["display_name", "workflow__name", "=schedule_id"]
    commands = {
        "enable": actions.enable,
        "disable": actions.disable,
        "run": actions.run_now,
        "renew": actions.renew_key,
    }

    def rows_for(self, person: Caller) -> QuerySet[Schedule]:
        return actions.visible_schedules(person)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        schedule = self.get_object(request, object_id)
        context = self.shared_context(person_of(request), schedule)
        firings = documents.recent_firings(schedule)
        context |= {
            "schedule": schedule,
            "when": Timing.of(schedule).words,
            "upcoming": documents.upcoming(schedule),
            "firings": [
                (f, f.run and wording.RUN_STATES[status_of(f.run.latest)]) for f in firings
            ],
            "prompt": inputs.input_of(schedule).prompt if context["is_creator"] else "",
        }
        return self.page(request, "admin/workflows/schedule.html", context)

    def edit(self, request: HttpRequest, starter: Schedule) -> HttpResponse:
        return schedule_form.change(request, starter)

    @admin.display(ordering="display_name")
    def schedule(self, schedule: Schedule) -> str:
        return readable.visible(schedule.display_name)

    def when(self, schedule: Schedule) -> str:
        return Timing.of(schedule).words

    @admin.display(ordering="next_fire_at")
    def next_firing(self, schedule: Schedule) -> str:
        at, zone = schedule.next_fire_at, ZoneInfo(schedule.time_zone)
        return dateformat.format(at.astimezone(zone), "D j M Y, H:i T") if at else ""
