from typing import Any, cast

from django import forms
from django.utils.html import escape

from approvals import limits
from approvals.models import METHODS, RULE_RISKS
from connected_services.callers.names import name_in_rule
from connected_services.conditions.checking import CALLING_SETS, LABELS
from connected_services.models import Agent
from console.framework.forms import ServiceForm, SuggestingInput
from console.pages.rule_lists import lists_of


class RuleForm(ServiceForm):
    rule_list = forms.ChoiceField(label="List")
    decision = forms.ChoiceField(
        choices=[("allow", "Allow"), ("ask", "Ask first"), ("deny", "Deny")],
        widget=forms.RadioSelect({"class": "inline-choices"}),
    )
    methods = forms.MultipleChoiceField(
        choices=[(method, method) for method in METHODS],
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "inline-choices"}),
        help_text="None ticked means any method.",
    )
    risk = forms.ChoiceField(
        choices=[("", "Any risk, reads included"), *RULE_RISKS],
        required=False,
        help_text="“Changes data” does not cover DELETE, or any other call that deletes data. "
        "“Any change” covers both.",
    )

    class Meta:
        labels = LABELS
        help_texts = {"caller": "One agent, by its name on the Agents page."}

    def offer_choices(self) -> None:
        super().offer_choices()
        self.lists = {each.key: each for each in lists_of(self.person) if each.is_editable}
        field = cast(forms.ChoiceField, self.fields["rule_list"])
        field.choices = [(key, each.title) for key, each in self.lists.items()]
        if self.instance.pk:
            field.disabled = self.fields["position"].show_hidden_initial = True
            self.initial["rule_list"] = f"{self.instance.level}:{self.instance.holder}"
        owners = self.account_names.owners
        agents = Agent.objects.live().filter(owner__in=owners)
        self.fields["caller"].widget = SuggestingInput({a.name or a.caller: str(a) for a in agents})
        if self.instance.caller:
            self.fields["caller"].help_text = f"Now: {escape(name_in_rule(self.instance, owners))}."
        self.fields["tool_set"].widget = SuggestingInput(dict.fromkeys(sorted(CALLING_SETS), ""))

    def changed_meanwhile(self) -> list[str]:
        # A position shifts whenever the list changes. It matters only if the person typed one.
        changed = super().changed_meanwhile()
        return [name for name in changed if name != "position" or name in self.changed_data]

    def clean_position(self) -> Any:
        is_left_alone = self.instance.pk and "position" not in self.changed_data
        return self.instance.position if is_left_alone else self.cleaned_data["position"]

    def clean_rule_list(self) -> Any:
        chosen = self.lists[self.cleaned_data["rule_list"]]
        if not self.instance.pk and chosen.rules.count() >= limits.RULES_PER_LIST:
            raise forms.ValidationError(f"A list holds at most {limits.RULES_PER_LIST} rules.")
        self.instance.level, self.instance.holder = chosen.level, chosen.holder
        return chosen.key
