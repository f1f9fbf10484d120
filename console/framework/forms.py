"""Forms that offer a person their own accounts, and still work while NyxID is down."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from connected_services.callers.caller import Caller
from connected_services.conditions.checking import Checker, Record
from connected_services.proto.contracts_pb2 import ServiceInstance
from console.framework.base import EditableAdmin
from console.framework.names import UNLISTED, AccountNames, account_names_of
from console.framework.stale_forms import RefusesStaleEdits
from console.sign_in.person import person_of
from foundation.refusals import Refusal


def accounts_of(person: Caller) -> list[ServiceInstance] | None:
    """Return the person's accounts, or None if NyxID cannot list them."""
    try:
        return [listing.instance for listing in person.inventory.listings]
    except Refusal:
        return None


def checker_of(request: HttpRequest) -> Checker:
    if not hasattr(request, "checker"):
        cast(Any, request).checker = Checker(person_of(request))
    return cast(Checker, cast(Any, request).checker)


class SuggestingInput(forms.TextInput):
    """A text input with a datalist of suggestions, given as a label for each value."""

    def __init__(self, suggestions: Mapping[str, str]) -> None:
        super().__init__({"autocomplete": "off"})
        self.suggestions = suggestions

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        list_id = f"{name}_suggestions"
        field = super().render(name, value, {**(attrs or {}), "list": list_id}, renderer)
        options = format_html_join("", '<option value="{}">{}</option>', self.suggestions.items())
        return format_html('{}<datalist id="{}">{}</datalist>', field, list_id, options)


class ServiceForm(RefusesStaleEdits, forms.ModelForm):
    """A form for a model that names services by `user_service_id` and `catalog_slug`."""

    person: ClassVar[Caller]
    checker: ClassVar[Checker]
    account_names: ClassVar[AccountNames]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The form of a record that may only be viewed has none of the model's fields.
        if "user_service_id" in self.fields:
            self.offer_choices()

    def offer_choices(self) -> None:
        accounts, account = accounts_of(self.person), self.fields["user_service_id"]
        if accounts is None:
            account.help_text = "NyxID cannot list your accounts just now."
            return
        names = {"": "Any account"} | self.account_names.listed
        # One that NyxID no longer lists must not turn into "any" when the form is saved.
        current = self["user_service_id"].value() or ""
        if current not in names:
            is_saved = current == self.instance.user_service_id
            known = is_saved and self.account_names.of_record(self.instance, is_editor=True)
            name = known if known and known != UNLISTED else "An account"
            names[current] = f"{name}, not among your accounts"
        account.widget = forms.Select(choices=list(names.items()))
        services = {each.catalog_slug: each.service_name for each in accounts if each.catalog_slug}
        self.fields["catalog_slug"].widget = SuggestingInput(services)

    def full_clean(self) -> None:
        # Only after this does the record hold what was typed.
        super().full_clean()
        if not self.is_bound or self.errors:
            return
        try:
            self.checker.resolve_names(self.instance)
        except forms.ValidationError as error:
            self.add_error(None, error)
        except Refusal as outage:
            self.add_error(
                None, f"The account or service cannot be checked. {outage.wording.message}"
            )


class ServiceFormAdmin(EditableAdmin):
    def before_transaction(self, person: Caller) -> None:
        accounts_of(person)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        checker_of(request).services.read_catalog()
        return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # Django makes this class afresh for each request.
        form: Any = super().get_form(request, *args, **kwargs)
        form.person, form.checker = person_of(request), checker_of(request)
        form.account_names = account_names_of(request)
        return form

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if (record := kwargs.get("obj")) and request.method == "GET":
            context["problems"] = self.problems(request, record)
        return super().render_change_form(request, context, *args, **kwargs)

    def name_account(self, request: HttpRequest, record: Record) -> str:
        is_editor = self.may_edit(person_of(request), record)
        return account_names_of(request).of_record(record, is_editor=is_editor)

    def problems(self, request: HttpRequest, record: Record) -> list[str]:
        """Return the record's problems, or none if the person may not edit it."""
        # Other people may not be allowed to see the services that it names.
        is_editor = self.may_edit(person_of(request), record)
        return checker_of(request).problems(record) if is_editor else []
