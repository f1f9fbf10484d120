from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import Http404, HttpRequest

from approvals.models import Approver, Contact
from connected_services import audit
from connected_services.callers import people
from connected_services.callers.caller import Caller
from console.framework import readable
from console.framework.base import EditableAdmin
from console.framework.stale_forms import RefusesStaleEdits
from console.sign_in.person import person_of
from foundation.refusals import Refusal


class ApproverForm(RefusesStaleEdits, forms.ModelForm):
    class Meta:
        help_texts = {
            "person": "The e-mail address of someone who has signed in, or their NyxID subject."
        }

    def clean_account(self) -> str:
        account = people.parse_subject(self.cleaned_data["account"])
        if account is None:
            raise forms.ValidationError(
                "This is not a NyxID subject. GET /api/me, with the account's own key, gives it."
            )
        if Contact.objects.filter(pk=account).exists():
            raise forms.ValidationError("This is a person, and people answer for themselves.")
        return account

    def clean_person(self) -> str:
        try:
            return people.subject_of(self.cleaned_data["person"])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal.wording)) from refusal


@admin.register(Approver)
class ApproverAdmin(EditableAdmin):
    menu_position = 70
    introduction = (
        "An organisation or a service account cannot approve anything, so a person answers for "
        "it. That person also sees its calls and its audit trail."
    )
    form = ApproverForm
    fields = ("account", "account_name", "person")
    list_display = ("answers_for", "approver")
    search_fields = ("account", "account_name", "person", "name", "email")

    def rows_for(self, person: Caller) -> QuerySet[Approver]:
        if not person.is_operator:
            raise Http404
        contact = Contact.objects.filter(pk=OuterRef("person"))
        return Approver.objects.annotate(
            name=Subquery(contact.values("name")), email=Subquery(contact.values("email"))
        )

    @admin.display(description="person", ordering="name")
    def approver(self, row: Any) -> str:
        return readable.visible(row.name or row.email or f"Not signed in here yet: {row.person}")

    def may_edit(self, person: Caller, record: Approver) -> bool:
        return person.is_operator

    def has_module_permission(self, request: HttpRequest) -> bool:
        return person_of(request).is_operator

    def has_add_permission(self, request: HttpRequest) -> bool:
        return person_of(request).is_operator

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not self.has_add_permission(request):
            raise Http404
        return super().add_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Approver, form: Any, change: bool) -> None:
        before = Approver.objects.filter(pk=obj.pk).first()
        obj.save()
        audit.record_policy_change(person_of(request).subject, before, obj)

    def delete_model(self, request: HttpRequest, obj: Approver) -> None:
        audit.record_policy_change(person_of(request).subject, obj, None)
        obj.delete()

    @admin.display(description="account", ordering="account_name")
    def answers_for(self, record: Approver) -> str:
        return readable.visible(record.account_name or f"Not named yet: {record.account}")
