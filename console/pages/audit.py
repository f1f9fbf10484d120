from collections.abc import Iterator
from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from approvals.models import Approver
from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.models import AuditEvent, Call
from console.framework import filters, readable, wording
from console.framework.facets import REQUEST_LINE, Facet, agent_facet
from console.framework.history import HistoryAdmin, TimeWindow, parse_uuid
from console.framework.names import AccountNames, account_names_of, person_name
from console.pages.audit_edits import Edit
from console.sign_in.person import person_of
from foundation.text import one_line

# The page gives these in words, and leaves their ids to the export.
_NAMED = ("owner", "caller", "actor", "user_service_id", "service_slug", "before", "after")


@admin.register(AuditEvent)
class AuditEventAdmin(HistoryAdmin):
    menu_position = 80
    menu_label = "Audit trail"
    introduction = "Who did what, and how it ended. Nobody can edit it."
    ordering = ["-created_at", "-id"]
    list_display = ["time", "what", "who", "about", "account", "result"]
    list_filter = ["event", "outcome", "service_slug"]
    search_fields = ["request_line", "target", "=call_id", "=digest"]

    def rows_for(self, person: Caller) -> QuerySet[AuditEvent]:
        owners = Approver.objects.owners_seen_by(person.subject)
        # The trail holds no paths, but whoever sees an event may see its call.
        path = Call.objects.filter(pk=OuterRef("call_id")).order_by().values("path")
        events = AuditEvent.objects.filter(owner__in=owners).annotate(path=Subquery(path))
        return events.alias(request_line=REQUEST_LINE)

    def facets(self, request: HttpRequest, window: TimeWindow) -> list[Facet]:
        accounts = AccountNames(person_of(request), window.until)
        return [
            agent_facet(),
            Facet(
                "on", ("user_service_id", "service_slug"), partial(_account, accounts), "Account"
            ),
            Facet("what", ("event",), lambda event: filters.words(event.event), "Event"),
            Facet("result", ("outcome", "code", "method"), wording.outcome_of_event, "Outcome"),
            Facet("person", ("actor",), lambda event: event.actor and person_name(event.actor)),
            Facet("code", ("code",), lambda event: event.code and f"({event.code})"),
            Facet(
                "changed",
                ("id", "event", "target", "before", "after"),
                partial(_changed, accounts),
                among=Q(event__in=["policy_changed", "role_changed"]),
            ),
        ]

    def exact_matches(self, rows: QuerySet, term: str) -> list[QuerySet]:
        return [rows.filter(call_id__in=[parse_uuid(term)]).order_by("-id")]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        event, accounts = self.get_object(request, object_id), account_names_of(request)
        context = {
            "title": "Audit event",
            "event": event,
            "facts": self._facts(event, accounts),
            "edit": Edit(event, accounts) if event.before or event.after else None,
        }
        return self.page(request, "admin/audit_event.html", context)

    def _facts(self, event: AuditEvent, accounts: AccountNames) -> Iterator[tuple[Any, Any]]:
        yield "event", filters.words(event.event)
        yield "person", event.actor and person_name(event.actor)
        yield "agent", filters.agent(event.caller, event.owner)
        yield "for", event.owner != event.actor and person_name(event.owner)
        yield "account", _account(accounts, event)
        yield "target", _changed(accounts, event) or event.target
        yield "outcome", wording.outcome_of_event(event)
        for field in self.opts.concrete_fields:
            if field.name not in ("id", "created_at", "event", "target", "outcome", *_NAMED):
                yield field.verbose_name, field.value_from_object(event)

    @admin.display(ordering="created_at")
    def time(self, event: AuditEvent) -> str:
        return filters.moment(event.created_at)

    @admin.display(description="event", ordering="event")
    def what(self, event: Any) -> str:
        return readable.visible(event.shown["what"])

    def who(self, event: Any) -> str:
        return readable.visible(event.shown["person"] or event.shown["agent"])

    def about(self, event: Any) -> str:
        request = f"{event.method} {event.path or ''}".strip()
        words = event.shown["changed"] or request or event.target
        text = readable.visible(one_line(words, limits.SUMMARY_CHARS))
        if event.call_id is None:
            return text
        url = reverse("admin:connected_services_call_change", args=[event.call_id])
        return format_html('<a href="{}">{}</a>', url, text)

    def account(self, event: Any) -> str:
        return readable.visible(event.shown["on"])

    @admin.display(description="outcome", ordering="outcome")
    def result(self, event: Any) -> str:
        return readable.visible(f"{event.shown['result']} {event.shown['code']}".strip())


def _changed(accounts: AccountNames, event: AuditEvent) -> str:
    """Word the target of an edit or of a change of role. Other events give nothing."""
    if event.event == "role_changed":
        scope_id, _, subject = event.target.partition(" ")
        return f"{person_name(subject)} in {scope_id}"
    return Edit(event, accounts).summary if event.before or event.after else ""


def _account(accounts: AccountNames, event: AuditEvent) -> str:
    if not event.user_service_id:
        return event.service_slug
    return accounts.called.get(event.user_service_id, event.service_slug)
