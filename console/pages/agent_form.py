from datetime import date, datetime, time
from typing import Any

from django import forms
from django.utils import timezone

from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.models import Agent
from connected_services.nyxid import ornn
from connected_services.nyxid.inventory import Listing, Obstacle
from console.framework.stale_forms import RefusesStaleEdits
from foundation.refusals import Refusal


class AgentForm(RefusesStaleEdits, forms.Form):
    """An agent's name and, unless it brings its own credential, what its key allows."""

    name = forms.CharField(max_length=limits.AGENT_NAME_CHARS)
    services = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    last_day = forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))

    def __init__(self, person: Caller, data: Any = None, agent: Agent | None = None) -> None:
        super().__init__(data, initial={"name": agent.name} if agent else {})
        self.listings: list[Listing] = []
        self.outage: Refusal | None = None
        if agent and not (agent.key and agent.owner == person.subject):
            self.fields["name"].required = agent.is_managed
            self._offer_only_the_name()
            return
        try:
            self.listings = person.inventory.listings
        except Refusal as outage:
            self.outage = outage
            if agent and not (data and "last_day" in data):
                self._offer_only_the_name()
            return
        self._offer_services(agent)

    def clean(self) -> None:
        if self.outage and "services" in self.fields:
            self.errors.pop("services", None)
            raise forms.ValidationError(f"Nothing was saved. {self.outage.wording}")

    def settings(self) -> dict[str, Any]:
        """Return what was entered, as `actions.create` takes it."""
        entered = {"name": self.cleaned_data["name"]}
        if "services" not in self.fields:
            return entered
        ends = datetime.combine(self.cleaned_data["last_day"], time(23, 59, 59))
        services = self.cleaned_data["services"]
        return entered | {"user_service_ids": services, "expires_at": timezone.make_aware(ends)}

    def changes(self) -> dict[str, Any]:
        """Return only what differs, since new services or a new day replace the agent's key."""
        fields = {"name": "name", "user_service_ids": "services", "expires_at": "last_day"}
        return {k: value for k, value in self.settings().items() if fields[k] in self.changed_data}

    @property
    def some_withheld(self) -> bool:
        return not all(map(_is_offered, self.listings))

    def _offer_only_the_name(self) -> None:
        del self.fields["services"], self.fields["last_day"]

    def _offer_services(self, agent: Agent | None) -> None:
        offered = [each.instance for each in self.listings if _is_offered(each)]
        names = {each.user_service_id: f"{each.label} ({each.service_slug})" for each in offered}
        if agent and agent.key:
            ticked, expires_at = agent.key.service_ids, agent.key.expires_at
        else:
            ticked = [each.user_service_id for each in offered if each.service_slug == ornn.SLUG]
            expires_at = timezone.now() + limits.AGENT_LIFETIME
        # A service that is not offered must not be taken away unnoticed when the form is saved.
        labels = {each.instance.user_service_id: each.instance.label for each in self.listings}
        for service_id in ticked:
            label = labels.get(service_id, "A service")
            names.setdefault(service_id, f"{label} (not granted to this sign-in)")
        self.fields["services"] = forms.MultipleChoiceField(
            choices=list(names.items()), required=False, widget=forms.CheckboxSelectMultiple
        )
        self.fields["last_day"].initial = _day_of(expires_at)
        self.fields["services"].initial = ticked
        if agent:
            self.initial = {**self.initial, "services": ticked, "last_day": _day_of(expires_at)}


def _is_offered(listing: Listing) -> bool:
    return listing.obstacle is not Obstacle.SERVICE_NOT_ALLOWED


def _day_of(moment: datetime) -> date:
    return timezone.localtime(moment).date()
