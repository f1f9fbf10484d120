from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from approvals.models import Approver, Contact
from connected_services.callers.caller import Caller
from connected_services.models import AuditEvent
from console.framework import filters, readable
from console.framework.history import HistoryAdmin, parse_uuid


@admin.register(AuditEvent)
class AuditEventAdmin(HistoryAdmin):
    menu_position = 80
    menu_label = "Audit trail"
    introduction = (
        "Who did what, and how it ended. It holds no paths or bodies, and nobody can edit it."
    )
    ordering = ["-created_at", "-id"]
    list_display = ["time", "what", "who", "about", "result"]
    list_filter = ["event", "outcome", "service_slug"]
    search_fields = ["=call_id", "target", "code", "service_slug", "=digest"]

    def rows_for(self, person: Caller) -> QuerySet[AuditEvent]:
        owners = Approver.objects.owners_seen_by(person.subject)
        names = Contact.objects.filter(pk=OuterRef("actor")).values("name")
        return AuditEvent.objects.filter(owner__in=owners).annotate(actor_name=Subquery(names))

    def exact_matches(self, rows: QuerySet, term: str) -> list[QuerySet]:
        return [rows.filter(call_id__in=[parse_uuid(term)]).order_by("-id")]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        event = self.get_object(request, object_id)
        facts = [(f.verbose_name, f.value_from_object(event)) for f in self.opts.fields[2:]]
        context = {"title": "Audit event", "event": event, "facts": facts}
        return self.page(request, "admin/audit_event.html", context)

    @admin.display(ordering="created_at")
    def time(self, event: AuditEvent) -> str:
        return filters.moment(event.created_at)

    @admin.display(description="event", ordering="event")
    def what(self, event: AuditEvent) -> str:
        return filters.words(event.event)

    def who(self, event: Any) -> str:
        return readable.visible(event.actor_name or event.actor or filters.agent(event.caller))

    def about(self, event: AuditEvent) -> str:
        text = readable.visible(f"{event.method} {event.service_slug}".strip() or event.target)
        if event.call_id is None:
            return text
        url = reverse("admin:connected_services_call_change", args=[event.call_id])
        return format_html('<a href="{}">{}</a>', url, text)

    @admin.display(description="outcome", ordering="outcome")
    def result(self, event: AuditEvent) -> str:
        return filters.words(event.outcome) + (f" ({event.code})" if event.code else "")
