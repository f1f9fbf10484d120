"""The page on which a person makes or changes a trigger, and the handing over of its secret."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from connected_services import vault
from console.framework.stale_forms import RefusesStaleEdits
from console.limits import TOKEN_HANDOVER
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows.admin import starter_form
from workflows.admin.base import NameField, get_workflow
from workflows.models import Role, Trigger
from workflows.models.triggers import Signature
from workflows.triggers import actions, filters

_TO_SHOW = "secret-to-show"


class TriggerForm(RefusesStaleEdits, forms.Form):
    name = NameField()
    when = forms.CharField(label="Filter", required=False)

    def clean_when(self) -> str:
        when: str = self.cleaned_data["when"]
        try:
            filters.require_usable(when)
        except Refusal as refusal:
            raise forms.ValidationError(refusal.wording.message) from refusal
        return when

    def settings(self, confirmed: list[str]) -> actions.Settings:
        return actions.Settings(self.cleaned_data["when"], self.cleaned_data["name"], confirmed)


class NewTriggerForm(TriggerForm):
    signature = forms.ChoiceField(choices=Signature.choices)
    secret = forms.CharField(
        required=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )


@require_http_methods(["GET", "HEAD", "POST"])
def create(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_workflow(request, pk, Role.RUNNER)
    form = NewTriggerForm(_sent(request), initial={"name": workflow.name})

    def save(confirmed: list[str]) -> Trigger:
        signature, given = form.cleaned_data["signature"], form.cleaned_data["secret"]
        trigger, secret = actions.create(
            person_of(request), workflow, form.settings(confirmed), signature, given
        )
        hand_over(trigger, "" if given else secret)
        return trigger

    return starter_form.page(request, Trigger(workflow=workflow), form, save)


def change(request: HttpRequest, trigger: Trigger) -> HttpResponse:
    form = TriggerForm(_sent(request), initial={"name": trigger.display_name, "when": trigger.when})

    def save(confirmed: list[str]) -> Trigger:
        return actions.update(person_of(request), trigger, form.settings(confirmed))

    return starter_form.page(request, trigger, form, save)


def hand_over(trigger: Trigger, secret: str) -> None:
    """Keep a secret for the next page to show. A form that answered with it would be resent."""
    vault.put(trigger.vault_name(_TO_SHOW), secret.encode(), timezone.now() + TOKEN_HANDOVER)


def collect_secret(trigger: Trigger) -> str:
    if secret := vault.get(trigger.vault_name(_TO_SHOW)):
        vault.drop(trigger.vault_name(_TO_SHOW))
    return secret.decode() if secret else ""


def _sent(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None
