"""The page that shows what a workflow remembers for a person and their agents, and resets it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from connected_services.callers import names
from console.framework import refusals
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows.admin import run_steps
from workflows.admin.base import get_workflow, workflow_page
from workflows.language import dates
from workflows.models import State
from workflows.runs import states


class ResetForm(forms.Form):
    state = forms.UUIDField()
    version = forms.IntegerField()


def state_page(request: HttpRequest, pk: int) -> HttpResponse:
    workflow, person = get_workflow(request, pk), person_of(request)
    if request.method != "POST":
        kept = states.visible_states(person, workflow).exclude(last_success_at=None)
        return workflow_page(request, workflow, "state", {"cards": list(map(_card, kept))})
    refusals.require_valid(form := ResetForm(request.POST))
    try:
        states.reset(person, workflow, form.cleaned_data["state"], form.cleaned_data["version"])
        messages.success(request, "The state is reset. The next run starts as the first did.")
    except Refusal as refusal:
        refusals.warn(request, refusal)
    return redirect("admin:workflows_workflow_state", pk)


def _card(state: State) -> dict[str, Any]:
    entries = list(state.entries.all())
    texts = states.contents(state, [entry.name for entry in entries])
    return {
        "state": state,
        "agent": names.name_of(state.owner, state.agent),
        "last_success_at": state.last_success_at and dates.written(state.last_success_at),
        "entries": [
            (each, run_steps.shown(texts[each.name])) for each in entries if each.name in texts
        ],
    }
