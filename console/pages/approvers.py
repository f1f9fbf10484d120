from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from approvals.models import Approver, Contact
from connected_services import audit
from connected_services.callers.caller import Caller
from console.framework.base import EditableAdmin
from console.framework.stale_forms import RefusesStaleEdits
from console.sign_in.person import person_of


class ApproverForm(RefusesStaleEdits, forms.ModelForm):
    class Meta:
        help_texts = {"person": "The approver's NyxID subject. Their inbox shows it."}

    def clean_account(self) -> str:
        account: str = self.cleaned_data["account"]
        if Contact.objects.filter(pk=account).exists():
            raise forms.ValidationError("This is a person, and people answer for themselves.")
        return account


@admin.register(Approver)
class ApproverAdmin(EditableAdmin):
    menu_position = 70
    introduction = (
        "An organisation or a service account cannot approve anything, so a person answers for "
        "it. That person also sees its calls and its audit trail."
    )
    form = ApproverForm
    fields = list_display = search_fields = ("account", "person")

    def rows_for(self, person: Caller) -> QuerySet[Approver]:
        if not person.is_operator:
            raise Http404
        return Approver.objects.all()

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
        obj.save()
        audit.record_policy_change(obj, person_of(request).subject, "saved")

    def delete_model(self, request: HttpRequest, obj: Approver) -> None:
        audit.record_policy_change(obj, person_of(request).subject, "deleted")
        obj.delete()
