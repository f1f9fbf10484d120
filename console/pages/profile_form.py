from typing import Any, cast

from django import forms

from connected_services import limits, wire
from connected_services.profiles import editing
from console.framework.forms import ServiceForm
from foundation.refusals import Refusal


class QueryField(forms.CharField):
    """A field for query parameters, typed as one `name=value` per line."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        texts = {n: str(v).lower() if isinstance(v, bool) else v for n, v in value.items()}
        return "\n".join(f"{name}={text}" for name, text in texts.items())

    def clean(self, value: Any) -> dict[str, str]:
        query: dict[str, str] = {}
        for line in filter(str.strip, super().clean(value).splitlines()):
            name, equals, text = map(str.strip, line.partition("="))
            if not (name and equals):
                raise forms.ValidationError("Write each parameter as name=value.")
            if name in query or wire.is_reserved_parameter(name):
                raise forms.ValidationError(f"{name} is reserved, or is given twice.")
            query[name] = text
        return query


class LinesField(forms.CharField):
    """A field for a list of strings, typed one per line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return list(filter(None, map(str.strip, super().clean(value).splitlines())))


class ProfileForm(ServiceForm):
    whose = forms.ChoiceField(label="Applies to")
    read_back_query = QueryField(
        label="Fixed parameters",
        required=False,
        max_length=limits.QUERY_CHARS,
        widget=forms.Textarea({"rows": 2}),
        help_text="One to a line, such as limit=100.",
    )
    identifiers = LinesField(
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="What else a receipt gives. One to a line, such as key or /data/message_id.",
    )
    brackets_lists = forms.NullBooleanField(
        label="Lists in a form",
        required=False,
        widget=forms.Select(
            choices=[(None, "Not stated"), (True, "name[]=a&name[]=b"), (False, "name=a&name=b")]
        ),
    )

    class Meta:
        labels = {
            "user_service_id": "Account",
            "catalog_slug": "Service",
            "risk": "Least risk",
            "brackets_lists": "Lists in a form",
            "resource_id_pointer": "New record's id",
            "read_back_path": "Path to read",
            "record_created_at": "Record's time",
            "record_id": "Record's id",
            "settles_after_seconds": "Settles after (seconds)",
        }

    def offer_choices(self) -> None:
        super().offer_choices()
        method = cast(Any, self.fields["method"])
        method.choices = [("", "Any method"), *method.choices[1:]]
        risk = cast(Any, self.fields["risk"])
        risk.choices = [("", "As its method says"), *risk.choices[1:]]
        field = cast(forms.ChoiceField, self.fields["whose"])
        site = [("site", "Everyone's calls on this site")] if self.person.is_operator else []
        field.choices = [("mine", "My own calls"), *site]
        if self.instance.pk:
            field.disabled = True
            self.initial["whose"] = "mine" if self.instance.owner else "site"

    def clean_whose(self) -> str:
        whose: str = self.cleaned_data["whose"]
        self.instance.owner = self.person.subject if whose == "mine" else ""
        try:
            if not self.instance.pk:
                editing.require_room(self.instance.owner)
        except Refusal as full:
            raise forms.ValidationError(str(full.wording)) from full
        return whose
