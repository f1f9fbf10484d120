from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from approvals import lifecycle, limits
from approvals.errors import AlreadyClosed
from approvals.models import Approval, Risk
from connected_services.callers.caller import Caller
from connected_services.execution import payloads
from connected_services.execution.actions import visible_calls
from console.framework import call_details, filters, origins, readable, waiting, wording
from console.framework.facets import Facet
from console.framework.history import HistoryAdmin, RowsAndStart, TimeWindow
from console.framework.menu import MenuItem
from console.pages import approval_facets, approval_groups, record_preview
from console.sign_in.person import person_of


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
    reason_chars = limits.REASON_CHARS

    def clean_reason(self) -> str:
        reason: str = self.cleaned_data["reason"]
        # As the page's counter does: a line break is one character, and an emoji two.
        length = len(reason.replace("\r\n", "\n").encode("utf-16-le")) // 2
        if length > self.reason_chars:
            message = f"This is too long: {length} of {self.reason_chars} characters."
            raise forms.ValidationError(message)
        return " ".join(reason.split())


@admin.register(Approval)
class ApprovalAdmin(HistoryAdmin):
    menu_position = 10
    introduction = "Every call that you were asked about, newest first."
    list_display = ["request", "state", "does", "on_account", "asked_by", "asked"]
    list_filter = ["status", "risk"]
    search_fields = ["action", "account", "requester", "reason"]

    def rows_for(self, person: Caller) -> QuerySet[Approval]:
        return Approval.objects.for_approver(person.subject)

    def rows_and_window_start(self, request: HttpRequest, in_time: Q, size: int) -> RowsAndStart:
        rows, since = super().rows_and_window_start(request, in_time, size)
        return approval_facets.annotated(rows), since

    def facets(self, request: HttpRequest, window: TimeWindow) -> list[Facet]:
        return approval_facets.FACETS

    def menu_items(self, request: HttpRequest) -> list[MenuItem]:
        count = waiting.open_approvals(person_of(request)).count()
        return [MenuItem(self.menu_position, self.label, self.url("changelist"), count)]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.record_view))
        return [
            path("<uuid:pk>/record/", view, name="approvals_approval_record"),
            *super().get_urls(),
        ]

    def record_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        person = person_of(request)
        approval = get_object_or_404(waiting.open_approvals(person), pk=pk, path_is_a_record=True)
        record = record_preview.read(person, approval)
        return render(request, "admin/parts/record.html", {"record": record})

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        approval, person = self.get_object(request, object_id), person_of(request)
        call = visible_calls(person).filter(pk=approval.call_id).first()
        origin = origins.origin_of(person, call)
        form = DecisionForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            origins.resume(origin)
            return self._decide(request, approval, **form.cleaned_data)

        is_open = wording.approval_status(approval) == Approval.Status.PENDING
        context = {"approval": approval, "origin": origin, "form": form}
        status = 400 if form.errors else 200
        if is_open and (group := approval_groups.open_in_group(person, approval)).count() > 1:
            return self.page(
                request, "admin/approval_group.html", context | _group_context(group), status
            )
        subject = "change" if call and call.changes_nyxid else "call"
        context |= call_details.request_context(
            lambda: payloads.frozen_request(approval.call_id)
        ) | {
            "title": f"Approve this {subject}?" if is_open else "Approval",
            "is_open": is_open,
            "call": call,
            "next_approval": waiting.open_approvals(person).exclude(pk=approval.pk).first(),
        }
        response = self.page(request, "admin/approval.html", context, status)
        return call_details.reload_while_in_flight(request, response, call)

    def _decide(
        self,
        request: HttpRequest,
        approval: Approval,
        decision: str,
        reason: str,
        listed: list[UUID],
    ) -> HttpResponse:
        person, approved = person_of(request), decision == "approve"
        try:
            if listed:
                decided = lifecycle.decide_all(person, listed, approved=approved, reason=reason)
                _report_decisions(request, decided, approved)
            else:
                approval = lifecycle.decide(person, approval.pk, approved=approved, reason=reason)
                if approval_groups.open_in_group(person, approval).exists():
                    _report_decisions(request, [approval], approved)
        except AlreadyClosed as closed:
            messages.warning(request, f"Your answer was not recorded. {closed}")
        following = approval_groups.open_in_group(person, approval).first()
        return redirect(self.url("change", (following or approval).pk))

    @admin.display(ordering="action")
    def request(self, approval: Approval) -> str:
        return readable.visible(approval.action)

    @admin.display(ordering="status")
    def state(self, approval: Approval) -> str:
        return filters.badge(wording.approval_state(approval))

    @admin.display(description="risk", ordering="risk")
    def does(self, approval: Approval) -> str:
        return approval.risk_label

    @admin.display(description="account", ordering="account")
    def on_account(self, approval: Approval) -> str:
        return readable.visible(approval.account)

    @admin.display(ordering="requester")
    def asked_by(self, approval: Approval) -> str:
        return readable.visible(approval.requester)

    @admin.display(ordering="created_at")
    def asked(self, approval: Approval) -> str:
        return filters.ago(approval.created_at)


def _group_context(group: QuerySet[Approval]) -> dict[str, Any]:
    cards = approval_groups.request_cards(group)
    return {
        "title": f"Approve these {len(cards)} calls?",
        "cards": cards,
        "unlisted": max(group.count() - len(cards), 0),
        "all_readable": all(card["frozen"] for card in cards),
        "any_destructive": any(card["approval"].risk == Risk.DESTRUCTIVE for card in cards),
    }


def _report_decisions(request: HttpRequest, decided: list[Approval], approved: bool) -> None:
    wanted = Approval.Status.APPROVED if approved else Approval.Status.DENIED
    count = sum(approval.status == wanted for approval in decided)
    if count:
        messages.success(request, f"{count} {wanted}.")
    if count < len(decided):
        messages.warning(
            request, f"{len(decided) - count} had closed already, and stay as they were."
        )
