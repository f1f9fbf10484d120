from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from connected_services.admin import readable
from connected_services.admin.audited import AuditedAdmin
from connected_services.admin.forms import ServiceFormAdmin
from connected_services.admin.profile_form import ProfileForm
from connected_services.callers.caller import Caller
from connected_services.models import OperationProfile

# Each group's heading, what it teaches, and its fields.
_GROUPS = [
    (
        "Which requests it describes",
        "Where several profiles fit a request, each fact comes from the most particular one that "
        "states it, and yours come before the site's. A change affects only later calls.",
        ["name", "whose", "user_service_id", "catalog_slug", "method", "path"],
    ),
    (
        "What the answer means",
        "Some services report a failure inside a 200, and some use POST to search. The two checks "
        "are JMESPath expressions over the answer's body, with literals in backticks.",
        ["only_reads", "succeeded_when", "refused_when", "resource_id_pointer"],
    ),
    (
        "Read-back: finding a write whose answer was lost",
        "Without this, a lost answer waits for you under Needs attention. With it, the gateway "
        "reads a list from the service and looks for a record that only this call could have "
        "made. The fields from Records on are JMESPath expressions.",
        [
            *("read_back_path", "read_back_query", "key_parameter"),
            *("records", "marker", "marker_source", "record_created_at", "record_id"),
        ],
    ),
    (
        "Read-back: proving that a write did not happen",
        "A missing record proves nothing unless the whole list was read and the write can no "
        "longer land, or could safely be sent again. State only what the service guarantees: "
        "a wrong claim here can lead to a duplicate.",
        [
            *("complete_when", "next_page", "page_parameter"),
            *("honours_idempotency_key", "settles_after_seconds"),
        ],
    ),
]


@admin.register(OperationProfile)
class ProfileAdmin(AuditedAdmin, ServiceFormAdmin):
    menu_position = 60
    menu_label = "Profiles"
    introduction = (
        "A profile tells the gateway what HTTP does not say about a request: how the service "
        "reports failure, and how to find out whether a write landed."
    )
    form = ProfileForm
    list_display = ["name", "applies_to", "service", "request", "states"]
    search_fields = ["name", "catalog_slug", "path"]

    def rows_for(self, person: Caller) -> QuerySet[OperationProfile]:
        return OperationProfile.objects.filter(owner__in=[person.subject, ""])

    def may_edit(self, person: Caller, record: OperationProfile) -> bool:
        return record.owner == person.subject if record.owner else person.is_operator

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        is_editable = self.has_change_permission(request, obj)
        return [
            (heading, {"description": lesson, "fields": shown})
            for heading, lesson, fields in _GROUPS
            if (shown := [name for name in fields if is_editable or getattr(obj, name, None)])
        ]

    @admin.display(ordering="owner")
    def applies_to(self, profile: OperationProfile) -> str:
        return "You" if profile.owner else "The whole site"

    def service(self, profile: OperationProfile) -> str:
        return "One account" if profile.user_service_id else profile.catalog_slug or "Any service"

    def request(self, profile: OperationProfile) -> str:
        return readable.visible(f"{profile.method} {profile.path}")

    def states(self, profile: OperationProfile) -> str:
        facts = {
            "only reads": profile.only_reads,
            "success check": profile.succeeded_when,
            "new record's id": profile.resource_id_pointer,
            "read-back": profile.read_back_path,
        }
        return ", ".join(fact for fact, is_stated in facts.items() if is_stated).capitalize()
