from typing import Any
from uuid import UUID

from django import forms

from approvals import limits
from approvals.standing import Terms

_PERIODS = {
    900: "15 minutes",
    3600: "an hour",
    28_800: "8 hours",
    86_400: "a day",
    604_800: "a week",
}


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[UUID]:
        return [forms.UUIDField().clean(each) for each in value or []]


class DecisionForm(forms.Form):
    # The members of a group that the page showed. Without any, the page's own approval is meant.
    listed = IdsField(required=False)
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("deny", "Deny")])
    # In a one-line field, Enter would press the first button.
    reason = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 2, "data-limit": limits.REASON_CHARS})
    )
    stands = forms.BooleanField(required=False)
    seconds = forms.TypedChoiceField(
        choices=list(_PERIODS.items()), coerce=int, initial=3600, required=False
    )
    calls = forms.IntegerField(
        min_value=1, max_value=limits.STANDING_CALLS, initial=20, required=False
    )
    reason_chars = limits.REASON_CHARS

    def clean_reason(self) -> str:
        reason: str = self.cleaned_data["reason"]
        # As the page's counter does: a line break is one character, and an emoji two.
        length = len(reason.replace("\r\n", "\n").encode("utf-16-le")) // 2
        if length > self.reason_chars:
            message = f"This is too long: {length} of {self.reason_chars} characters."
            raise forms.ValidationError(message)
        return " ".join(reason.split())

    def clean(self) -> None:
        for name in ("seconds", "calls") if self.stands_with_approval else ():
            if not (self.cleaned_data.get(name) or self.has_error(name)):
                self.add_error(name, "A standing approval needs both limits.")

    @property
    def stands_with_approval(self) -> bool:
        return bool(self.cleaned_data["stands"]) and self.cleaned_data.get("decision") == "approve"

    def terms(self) -> Terms | None:
        given = self.cleaned_data
        return Terms(given["seconds"], given["calls"]) if self.stands_with_approval else None
