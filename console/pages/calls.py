from operator import attrgetter
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.views.decorators.http import require_POST, require_safe

from approvals.models import Approval
from connected_services import audit, limits
from connected_services.callers.caller import Caller
from connected_services.execution import actions, payloads
from connected_services.models import AuditEvent
from connected_services.models.call import NAMES_A_RECORD, NOT_YET_SENT, Call, Effect, Status
from console.framework import call_details, filters, origins, readable, waiting, wording
from console.framework.facets import REQUEST_LINE, Facet, agent_facet
from console.framework.history import HistoryAdmin, TimeWindow, parse_uuid
from console.framework.menu import MenuItem
from console.sign_in.person import person_of
from foundation.limits import IDENTIFIER_CHARS
from foundation.refusals import Refusal
from foundation.text import account_title, one_line

ATTENTION_PAGE = 10


class ResolutionForm(forms.Form):
    effect = forms.ChoiceField(
        choices=[(Effect.APPLIED, "It happened"), (Effect.NOT_APPLIED, "It did not happen")],
        error_messages={"required": "Say whether it happened."},
    )
    resource_id = forms.CharField(max_length=IDENTIFIER_CHARS, required=False)
    # The one that the page showed. A finding says nothing about a later one.
    attempt = forms.IntegerField(required=False)

    def clean(self) -> None:
        found = self.cleaned_data
        if found.get("resource_id") and found.get("effect") == Effect.NOT_APPLIED:
            self.add_error("resource_id", "A write that did not happen made no record.")


@admin.register(Call)
class CallAdmin(HistoryAdmin):
    menu_position = 30
    introduction = "What agents have asked of your services, and what became of it."
    list_display = ["request", "state", "does", "account", "made_by", "made"]
    list_filter = ["status", "risk", "service_slug"]
    search_fields = ["request_line", "operation_label", "blocked_by", "=resource_id", "=id"]

    def rows_for(self, person: Caller) -> QuerySet[Call]:
        return actions.visible_calls(person).alias(request_line=REQUEST_LINE)

    def facets(self, request: HttpRequest, window: TimeWindow) -> list[Facet]:
        return [
            agent_facet(),
            Facet("on", ("service_label", "service_slug"), _account, "Account"),
            Facet(
                "state",
                wording.CALL_STATE_FIELDS,
                lambda call: wording.call_state(call).label,
                "State",
            ),
            Facet("does", ("risk", "mode"), attrgetter("risk_label"), "Risk"),
        ]

    def exact_matches(self, rows: QuerySet, term: str) -> list[QuerySet]:
        return [
            rows.filter(pk__in=[parse_uuid(term)]),
            rows.filter(NAMES_A_RECORD, resource_id=term),
        ]

    def menu_items(self, request: HttpRequest) -> list[MenuItem]:
        count = waiting.uncertain_calls(person_of(request)).count()
        attention = MenuItem(20, "Needs attention", self.url("attention"), count)
        return [attention, *super().menu_items(request)]

    def get_urls(self) -> list[URLPattern]:
        attention = self.admin_site.admin_view(require_safe(self.attention_view))
        cancel = self.admin_site.admin_view(require_POST(self.cancel_view))
        return [
            path("attention/", attention, name="connected_services_call_attention"),
            path("<uuid:call_id>/cancel/", cancel, name="connected_services_call_cancel"),
            *super().get_urls(),
        ]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        """Show a call. A POST resolves it, if it is uncertain."""
        call = self.get_object(request, object_id)
        form = ResolutionForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            return self._resolve(request, call, **form.cleaned_data)
        approvals = Approval.objects.for_approver(person_of(request).subject)
        context = _request_context(call) | {
            "title": "Call",
            "call": call,
            "origin": origins.origin_of(person_of(request), call),
            "approval": approvals.filter(pk=call.approval_id).first(),
            "form": form,
            "events": AuditEvent.objects.filter(call_id=call.pk).order_by("id"),
            "can_cancel": call.status in (*NOT_YET_SENT, Status.RUNNING),
        }
        response = self.page(request, "admin/call.html", context, 400 if form.errors else 200)
        return call_details.reload_while_in_flight(request, response, call)

    def attention_view(self, request: HttpRequest) -> HttpResponse:
        uncertain = waiting.uncertain_calls(person_of(request)).order_by("created_at")
        page = Paginator(uncertain, ATTENTION_PAGE).get_page(request.GET.get("page"))
        cards = [{"call": call, **_request_context(call)} for call in page]
        context = {"title": "Needs attention", "page": page, "cards": cards}
        return self.page(request, "admin/attention.html", context)

    def cancel_view(self, request: HttpRequest, call_id: UUID) -> HttpResponse:
        call, person = self.get_object(request, str(call_id)), person_of(request)
        try:
            with audit.recording_refusals(person, audit.Attempt(f"cancel {call.pk}")):
                actions.cancel(person, call.pk)
        except Refusal as refusal:
            messages.warning(request, refusal.wording.message)
        return redirect(self.url("change", call.pk))

    def _resolve(
        self, request: HttpRequest, call: Call, effect: str, resource_id: str, attempt: int | None
    ) -> HttpResponse:
        person, applied = person_of(request), effect == Effect.APPLIED
        resource_id = one_line(resource_id, IDENTIFIER_CHARS)
        origins.resume(origins.origin_of(person, call))
        try:
            with audit.recording_refusals(person, audit.Attempt(f"resolve {call.pk}")):
                actions.resolve(
                    person, call.pk, applied=applied, resource_id=resource_id, attempt=attempt
                )
        except Refusal as refusal:
            call.refresh_from_db()
            is_repeat = (call.resolved_by, call.effect) == (person.subject, effect)
            if not is_repeat or resource_id not in ("", call.resource_id):
                said = refusal.wording.message
                messages.warning(request, f"Your answer was not recorded. {said}")
                return redirect(self.url("change", call.pk))
        messages.success(request, f"Recorded: it {'happened' if applied else 'did not happen'}.")
        has_more = waiting.uncertain_calls(person).exists()
        return redirect(self.url("attention") if has_more else self.url("change", call.pk))

    @admin.display(ordering="path")
    def request(self, call: Call) -> str:
        return readable.visible(one_line(call.headline, limits.SUMMARY_CHARS))

    @admin.display(ordering="status")
    def state(self, call: Call) -> str:
        badge = filters.badge(wording.call_state(call))
        if not call.blocked_by:
            return badge
        more = f". Rules then blocked {call.blocked_after} more." if call.blocked_after else ""
        return format_html("{} <small>{}{}</small>", badge, readable.visible(call.blocked_by), more)

    @admin.display(description="risk", ordering="risk")
    def does(self, call: Call) -> str:
        return call.risk_label

    @admin.display(ordering="service_label")
    def account(self, call: Call) -> str:
        return readable.visible(_account(call))

    @admin.display(ordering="caller")
    def made_by(self, call: Any) -> str:
        return readable.visible(call.shown["agent"])

    @admin.display(ordering="created_at")
    def made(self, call: Call) -> str:
        return filters.ago(call.created_at)


def _account(call: Call) -> str:
    return account_title(call.service_label, call.service_slug)


def _request_context(call: Call) -> dict[str, Any]:
    return call_details.request_context(lambda: payloads.frozen_request(call.pk))
