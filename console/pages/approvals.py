from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from approvals import lifecycle, quorums, standing
from approvals.errors import AlreadyClosed
from approvals.models import Approval, KnownAdmin, Quorum, Risk, Seat
from connected_services.callers.caller import Caller
from connected_services.execution import payloads
from connected_services.execution.actions import visible_calls
from console import limits
from console.framework import call_details, filters, origins, readable, waiting, wording
from console.framework.facets import Facet
from console.framework.history import HistoryAdmin, RowsAndStart, TimeWindow, parse_uuid
from console.framework.menu import MenuItem
from console.pages import approval_facets, approval_groups, record_preview
from console.pages.decision_form import DecisionForm
from console.sign_in.person import person_of
from foundation.deadlines import within
from foundation.refusals import Refusal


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
        record, withdraw = (
            self.admin_site.admin_view(require_POST(view))
            for view in (self.record_view, self.withdraw_view)
        )
        return [
            path("<uuid:pk>/record/", record, name="approvals_approval_record"),
            path("<uuid:pk>/withdraw/", withdraw, name="approvals_approval_withdraw"),
            *super().get_urls(),
        ]

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        of_this = Quorum.objects.filter(approval__in=[parse_uuid(object_id)])
        quorums.confirm_roles(person_of(request), of_this)
        return super().get_object(request, object_id, from_field)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        person = person_of(request)
        if KnownAdmin.objects.filter(person=person.subject).exists():
            with suppress(Refusal, TimeoutError):
                within(limits.NYXID_PATIENCE, partial(quorums.note_roles, person))
        return super().changelist_view(request, extra_context)

    def withdraw_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        standing.withdraw(person_of(request), pk)
        messages.success(request, "The standing approval is withdrawn.")
        return redirect(self.url("change", pk))

    def record_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        person = person_of(request)
        lifecycle.get_approval(person, pk)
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
            return self._decide(request, approval, form)

        is_open = wording.approval_status(approval) == Approval.Status.PENDING
        context = {"approval": approval, "origin": origin, "form": form}
        status = 400 if form.errors else 200
        awaits_them = is_open and waiting.open_approvals(person).filter(pk=approval.pk).exists()
        if awaits_them and (group := approval_groups.open_in_group(person, approval)).count() > 1:
            return self.page(
                request, "admin/approval_group.html", context | _group_context(group), status
            )
        subject = "change" if call and call.changes_nyxid else "call"
        seats = Seat.objects.filter(quorum__approval=approval, person=person.subject)
        context |= call_details.request_context(
            lambda: payloads.frozen_request(approval.call_id)
        ) | {
            "title": f"Approve this {subject}?" if awaits_them else "Approval",
            "is_open": is_open,
            "deciders": _deciders(approval),
            "awaits_them": awaits_them,
            "has_approved": seats.exclude(approved_at=None).exists(),
            "may_stand": awaits_them and standing.may_grant(approval, person.subject),
            "standing": getattr(approval, "standing", None),
            "call": call,
            "next_approval": waiting.open_approvals(person).exclude(pk=approval.pk).first(),
        }
        response = self.page(request, "admin/approval.html", context, status)
        return call_details.reload_while_in_flight(request, response, call)

    def _decide(self, request: HttpRequest, approval: Approval, form: DecisionForm) -> HttpResponse:
        person, approved = person_of(request), form.cleaned_data["decision"] == "approve"
        listed, reason = form.cleaned_data["listed"], form.cleaned_data["reason"]
        try:
            if listed:
                decided = lifecycle.decide_all(person, listed, approved=approved, reason=reason)
                _report_decisions(request, decided, approved)
            else:
                approval = lifecycle.decide(
                    person,
                    approval.pk,
                    approved=approved,
                    reason=reason,
                    standing_terms=form.terms(),
                )
                if approval_groups.open_in_group(person, approval).exists():
                    _report_decisions(request, [approval], approved)
        except AlreadyClosed as closed:
            is_repeat = lifecycle.is_repeat(person, approval.pk, approved=approved, reason=reason)
            if form.terms() or not is_repeat:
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


def _deciders(approval: Approval) -> list[str]:
    if approval.status == Approval.Status.APPROVED:
        return sorted(quorums.approvers_of(approval))
    return [approval.decided_by] if approval.decided_by else []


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
    waits = sum(wording.approval_status(each) == Approval.Status.PENDING for each in decided)
    if count:
        messages.success(request, f"{count} {wanted}.")
    if waits:
        messages.success(request, f"{waits} approved by you, and waiting for other people.")
    if closed := len(decided) - count - waits:
        messages.warning(request, f"{closed} had closed already, and stay as they were.")
