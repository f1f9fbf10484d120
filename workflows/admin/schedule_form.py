"""The page on which a person makes or changes a schedule."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from console.framework.stale_forms import RefusesStaleEdits
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows import limits
from workflows.admin import starter_form
from workflows.admin.base import NameField, get_workflow
from workflows.models import Role, Schedule
from workflows.schedules import actions, inputs, timing
from workflows.schedules.inputs import Input

_LOCAL_TIME = "%Y-%m-%dT%H:%M"


class ScheduleForm(RefusesStaleEdits, forms.Form):
    name = NameField()
    cron = forms.CharField(required=False, max_length=limits.CRON_CHARS)
    # Text, because it is read in the zone that this same form gives.
    once_at = forms.CharField(required=False, widget=forms.TextInput({"type": "datetime-local"}))
    time_zone = forms.CharField(max_length=64, widget=forms.TextInput({"list": "zones"}))
    prompt = forms.CharField(required=False, strip=False, widget=forms.Textarea({"rows": 3}))

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not self.errors:
            try:
                given["timing"] = _timing(given["cron"], given["once_at"], given["time_zone"])
            except Refusal as refusal:
                raise forms.ValidationError(str(refusal.wording)) from refusal
        return given


@require_http_methods(["GET", "HEAD", "POST"])
def create(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_workflow(request, pk, Role.RUNNER)
    save = partial(actions.create, person_of(request), workflow)
    initial = {"name": workflow.name, "time_zone": timezone.get_current_timezone_name()}
    return _page(request, Schedule(workflow=workflow), initial, save)


def change(request: HttpRequest, schedule: Schedule) -> HttpResponse:
    at = schedule.one_shot_at
    initial = {
        "name": schedule.display_name,
        "cron": schedule.cron,
        "once_at": at and at.astimezone(ZoneInfo(schedule.time_zone)).strftime(_LOCAL_TIME),
        "time_zone": schedule.time_zone,
        "prompt": inputs.input_of(schedule).prompt,
    }
    save = partial(actions.update, person_of(request), schedule)
    return _page(request, schedule, initial, save)


def _page(
    request: HttpRequest,
    schedule: Schedule,
    initial: dict[str, Any],
    save: Callable[[actions.Settings], Schedule],
) -> HttpResponse:
    form = ScheduleForm(request.POST if request.method == "POST" else None, initial=initial)

    def save_form(confirmed: list[str]) -> Schedule:
        given, headers = form.cleaned_data, inputs.input_of(schedule).headers
        input = Input(given["prompt"].replace("\r\n", "\n"), headers)
        return save(
            actions.Settings(given["timing"], given["name"], input, schedule.enabled, confirmed)
        )

    return starter_form.page(request, schedule, form, save_form, zones=timing.zones().values())


def _timing(cron: str, once_at: str, zone: str) -> timing.Timing:
    if bool(cron) == bool(once_at):
        raise forms.ValidationError("Give a cron expression or a single time, and not both.")
    if cron:
        return timing.recurring(cron, zone, timezone.now())
    try:
        at = datetime.fromisoformat(once_at)
    except ValueError as error:
        raise forms.ValidationError("Write the time as 2030-01-31T09:00.") from error
    at = at.replace(tzinfo=at.tzinfo or ZoneInfo(timing.zone_named(zone)))
    return timing.once(at, zone, timezone.now())
