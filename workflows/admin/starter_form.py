"""The page on which a person saves a schedule or a trigger, and confirms its writes."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from connected_services import audit
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows import limits
from workflows.admin.base import workflow_page
from workflows.admin.terms import Terms, terms_of
from workflows.binding import proofs
from workflows.definitions import definition_of
from workflows.models import Starter, Workflow
from workflows.runs.actions import runnable_binding
from workflows.unattended import admission


def page(
    request: HttpRequest,
    starter: Starter,
    form: forms.Form,
    save: Callable[[list[str]], Starter],
    **more: Any,
) -> HttpResponse:
    """Show the form, or call `save` with the call sites that were ticked. `starter` may be new."""
    workflow, noun, is_new = starter.workflow, starter.noun, starter._state.adding
    context = {"form": form, "noun": noun, "is_new": is_new, **more}
    try:
        needs = admission.of_workflow(workflow)
    except Refusal as refusal:
        return workflow_page(request, workflow, f"{noun}_form", context | {"blocker": refusal})
    status = 400 if form.errors else 200
    if form.is_valid():
        try:
            with audit.recording_refusals(person_of(request), audit.Attempt(noun)):
                _require_same_binding(request, workflow)
                saved = save(request.POST.getlist("confirm"))
        except Refusal as refusal:
            context["refusal"], status = refusal, refusal.status_code
        else:
            messages.success(request, f"The {noun} is saved.")
            return redirect(saved)
    terms = _terms(workflow)
    context |= {
        "writes": [each for each in terms if each.writes],
        "unconfirmed": needs.unconfirmed({} if is_new else starter.standing_confirmations),
        "services": {t.proof.instance.user_service_id: t.proof.instance for t in terms}.values(),
        "key_days": limits.KEY_LIFETIME.days,
    }
    return workflow_page(request, workflow, f"{noun}_form", context, status)


def _require_same_binding(request: HttpRequest, workflow: Workflow) -> None:
    if request.POST.get("binding") != str(workflow.binding_id):
        message = "The workflow was bound again while this page was open."
        raise Refusal("SCHEDULE_CONFLICT", message, "Read it again, then save.", status=409)


def _terms(workflow: Workflow) -> list[Terms]:
    binding = runnable_binding(workflow)
    verified = proofs.verify_all(binding)
    return terms_of(definition_of(binding.revision), (each.proof for each in verified))
