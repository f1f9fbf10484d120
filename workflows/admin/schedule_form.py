"""The page on which a person makes or changes a schedule, and confirms its writes."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from connected_services import audit
from console.framework.stale_forms import RefusesStaleEdits
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows import limits
from workflows.admin.base import NameField, get_workflow, workflow_page
from workflows.admin.terms import Terms, terms_of
from workflows.binding import proofs
from workflows.definitions import definition_of
from workflows.models import Role, Schedule, Workflow
from workflows.runs.actions import runnable_binding
from workflows.schedules import actions, inputs, timing
from workflows.schedules.inputs import Input
from workflows.unattended import admission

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
    return _page(request, workflow, None, initial, save)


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
    return _page(request, schedule.workflow, schedule, initial, save)


def _page(
    request: HttpRequest,
    workflow: Workflow,
    schedule: Schedule | None,
    initial: dict[str, Any],
    save: Callable[[actions.Settings], Schedule],
) -> HttpResponse:
    form = ScheduleForm(request.POST if request.method == "POST" else None, initial=initial)
    context: dict[str, Any] = {"form": form, "schedule": schedule}
    try:
        needs = admission.of_workflow(workflow)
    except Refusal as refusal:
        return workflow_page(request, workflow, "schedule_form", context | {"blocker": refusal})
    status = 400 if form.errors else 200
    if form.is_valid():
        try:
            with audit.recording_refusals(person_of(request), audit.Attempt("schedule")):
                saved = save(_settings(request, workflow, schedule, form.cleaned_data))
        except Refusal as refusal:
            context["refusal"], status = refusal, refusal.status_code
        else:
            messages.success(request, "The schedule is saved.")
            return redirect(saved)
    terms = _terms(workflow)
    context |= {
        "writes": [each for each in terms if each.writes],
        "unconfirmed": needs.unconfirmed(schedule.standing_confirmations if schedule else {}),
        "services": {t.proof.instance.user_service_id: t.proof.instance for t in terms}.values(),
        "zones": timing.zones().values(),
        "key_days": limits.KEY_LIFETIME.days,
    }
    return workflow_page(request, workflow, "schedule_form", context, status)


def _settings(
    request: HttpRequest, workflow: Workflow, schedule: Schedule | None, given: dict[str, Any]
) -> actions.Settings:
    if request.POST.get("binding") != str(workflow.binding_id):
        message = "The workflow was bound again while this page was open."
        raise Refusal("SCHEDULE_CONFLICT", message, "Read it again, then save.", status=409)
    headers = inputs.input_of(schedule).headers if schedule else {}
    return actions.Settings(
        given["timing"],
        given["name"],
        Input(given["prompt"].replace("\r\n", "\n"), headers),
        enabled=schedule is None or schedule.enabled,
        confirmed_call_site_ids=request.POST.getlist("confirm"),
    )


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


def _terms(workflow: Workflow) -> list[Terms]:
    binding = runnable_binding(workflow)
    verified = proofs.verify_all(binding)
    return terms_of(definition_of(binding.revision), (each.proof for each in verified))
