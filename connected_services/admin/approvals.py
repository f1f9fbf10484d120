from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import lifecycle, limits
from approvals.errors import AlreadyClosed
from approvals.frozen import frozen_request
from approvals.models import Approval
from connected_services.admin import call_details, filters, readable, waiting, wording
from connected_services.admin.base import PersonalAdmin
from connected_services.admin.menu import MenuItem
from connected_services.callers.caller import Caller
from connected_services.execution.actions import visible_calls
from connected_services.sign_in.person import person_of


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("deny", "Deny")])
    # In a one-line field, Enter would press the first button.
    reason = forms.CharField(
        max_length=limits.REASON_CHARS, required=False, widget=forms.Textarea({"rows": 2})
    )

    def clean_reason(self) -> str:
        return " ".join(self.cleaned_data["reason"].split())


@admin.register(Approval)
class ApprovalAdmin(PersonalAdmin):
    menu_position = 10
    introduction = "Every call that you were asked about, newest first."
    list_display = ["request", "state", "on_account", "asked_by", "asked"]
    list_filter = ["status", "risk"]
    search_fields = ["action", "account", "requester", "reason"]

    def rows_for(self, person: Caller) -> QuerySet[Approval]:
        return Approval.objects.for_approver(person.subject)

    def menu_items(self, request: HttpRequest) -> list[MenuItem]:
        count = waiting.open_approvals(person_of(request)).count()
        return [MenuItem(self.menu_position, self.label, self.url("changelist"), count)]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        approval = self.get_object(request, object_id)
        form = DecisionForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            return self._decide(request, approval, **form.cleaned_data)
        person = person_of(request)
        call = visible_calls(person).filter(pk=approval.call_id).first()
        is_open = wording.approval_status(approval) == Approval.Status.PENDING
        context = call_details.request_context(lambda: frozen_request(approval)) | {
            "title": "Approve this call?" if is_open else "Approval",
            "approval": approval,
            "is_open": is_open,
            "call": call,
            "form": form,
            "next_approval": waiting.open_approvals(person).exclude(pk=approval.pk).first(),
        }
        response = self.page(request, "admin/approval.html", context, 400 if form.errors else 200)
        return call_details.reloading_while_in_flight(request, response, call)

    def _decide(
        self, request: HttpRequest, approval: Approval, decision: str, reason: str
    ) -> HttpResponse:
        approved = decision == "approve"
        try:
            lifecycle.decide(person_of(request), approval.pk, approved=approved, reason=reason)
        except AlreadyClosed as closed:
            messages.warning(request, f"Your answer was not recorded. {closed}")
        return redirect(self.url("change", approval.pk))

    @admin.display(ordering="action")
    def request(self, approval: Approval) -> str:
        return readable.visible(approval.action)

    @admin.display(ordering="status")
    def state(self, approval: Approval) -> str:
        return filters.badge(wording.approval_state(approval))

    @admin.display(description="account", ordering="account")
    def on_account(self, approval: Approval) -> str:
        return readable.visible(approval.account)

    @admin.display(ordering="requester")
    def asked_by(self, approval: Approval) -> str:
        return readable.visible(approval.requester)

    @admin.display(ordering="created_at")
    def asked(self, approval: Approval) -> str:
        return filters.ago(approval.created_at)
