import re
from typing import Any, cast

from django import forms
from django.utils.html import escape

from approvals import limits
from approvals.models import METHODS, RULE_RISKS, Contact, Rule
from approvals.models.rule import period_words
from connected_services.callers.names import name_in_rule
from connected_services.conditions.checking import CALLING_SETS, LABELS
from connected_services.models import Agent
from console.framework.forms import ServiceForm, SuggestingInput
from console.pages.rule_lists import lists_of
from console.pages.rule_preview import Preview, preview
from console.pages.simple_conditions import TESTS, SimpleCondition, field_expression, recognise

_DAY = 86_400
_BUDGET_PERIODS = (60, 3600, _DAY, 7 * _DAY, 30 * _DAY)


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
    when_field = forms.CharField(
        label="Only if the field",
        required=False,
        help_text="A field of the body, such as amount or customer.country, or query.state.",
    )
    when_test = forms.ChoiceField(
        label="Test", choices=[(key, words) for key, (words, _) in TESTS.items()], required=False
    )
    when_value = forms.CharField(label="Value", required=False)
    when = forms.CharField(
        label="Or in JMESPath",
        required=False,
        widget=forms.Textarea({"rows": 2, "spellcheck": "false"}),
        help_text="Over method, path, query and body. If a call leaves the answer in doubt, a rule "
        "that asks or denies covers it, and one that allows does not.",
    )
    budget_max = forms.DecimalField(
        label="At most", required=False, min_value=0, max_digits=limits.BUDGET_DIGITS - 2
    )
    budget_sum = forms.CharField(
        label="In total of",
        required=False,
        widget=forms.TextInput({"placeholder": "calls"}),
        help_text="A field to add up, such as amount. Leave it empty to count calls.",
    )
    budget_seconds = forms.TypedChoiceField(
        label="In any", coerce=int, required=False, empty_value=None
    )
    approvers = forms.CharField(
        required=False,
        help_text="E-mail addresses of people who have signed in here, with commas between. With "
        "none, the call's owner approves, or for an organisation's rule its admins.",
    )
    approvals_needed = forms.IntegerField(
        required=False, min_value=1, max_value=limits.APPROVERS_PER_RULE, initial=1
    )
    preview: Preview | None = None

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
        self._show_terms(self.instance)

    def _show_terms(self, rule: Rule) -> None:
        if simple := recognise(rule.when):
            self.initial.update({f"when_{name}": text for name, text in vars(simple).items()})
            self.initial["when"] = ""
        periods = sorted({*_BUDGET_PERIODS, rule.budget_seconds or _DAY})
        choices = [(seconds, period_words(seconds)) for seconds in periods]
        cast(forms.ChoiceField, self.fields["budget_seconds"]).choices = choices
        self.initial["budget_seconds"] = rule.budget_seconds or _DAY
        self.initial["approvers"] = ", ".join(map(_address_of, rule.approvers))

    def is_valid(self) -> bool:
        """Count a preview as invalid, so that the form is shown again and nothing is saved."""
        is_valid = super().is_valid()
        if is_valid and "_preview" in self.data:
            self.preview = preview(self.instance, self.person, self.account_names.owners)
        return is_valid and not self.preview

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            self._build_condition(self.cleaned_data)
            self._build_budget(self.cleaned_data)
        return self.cleaned_data

    def _build_condition(self, given: dict[str, Any]) -> None:
        if not given["when_field"]:
            if given["when_value"]:
                self.add_error("when_field", "Name the field that has this value.")
        elif given["when"]:
            self.add_error("when", "Fill in either the field above or this, not both.")
        else:
            test = given["when_test"] or "eq"
            try:
                simple = SimpleCondition(given["when_field"], test, given["when_value"])
                given["when"] = simple.expression()
            except ValueError as mistake:
                self.add_error("when_value", str(mistake))

    def _build_budget(self, given: dict[str, Any]) -> None:
        most, summed = given["budget_max"], given["budget_sum"]
        given["budget_max"] = "" if most is None else f"{most:f}"
        given["budget_seconds"] = None if most is None else given["budget_seconds"] or _DAY
        if re.fullmatch(r"[\w.-]+", summed):
            given["budget_sum"] = field_expression(summed)
        if most is None and summed:
            self.add_error("budget_max", "Say how much the budget allows.")
        elif most is not None and not summed:
            if most > limits.BUDGET_CALLS or most % 1:
                self.add_error("budget_max", f"Give whole calls, up to {limits.BUDGET_CALLS:,}.")
            else:
                given["budget_max"] = str(int(most))

    def clean_approvers(self) -> list[str]:
        names = re.findall(r"[^\s,;]+", self.cleaned_data["approvers"])
        if len(names) > limits.APPROVERS_PER_RULE:
            raise forms.ValidationError(f"Name at most {limits.APPROVERS_PER_RULE} people.")
        return names

    def clean_approvals_needed(self) -> int:
        return self.cleaned_data["approvals_needed"] or 1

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


def _address_of(subject: str) -> str:
    """Return the person's e-mail address if it stands for them alone, or else their subject."""
    contact = Contact.objects.filter(pk=subject).exclude(email="").first()
    if contact and Contact.objects.filter(email__iexact=contact.email).count() == 1:
        return contact.email
    return subject
