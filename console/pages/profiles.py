from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path

from connected_services.callers.caller import Caller
from connected_services.models import OperationProfile
from connected_services.profiles import editing, shipped
from console.framework import readable
from console.framework.forms import ServiceFormAdmin
from console.pages.profile_form import ProfileForm
from console.sign_in.person import person_of

# Each group's heading, what it teaches, and its fields.
_GROUPS = [
    (
        "Which requests it describes",
        "Where several profiles fit a request, each fact comes from the most particular one that "
        "states it, and yours come before the site's. A change affects only later calls.",
        ["name", "whose", "user_service_id", "catalog_slug", "method", "path"],
    ),
    (
        "What the request does",
        "Some services use POST to search, and some to delete. Rules see the highest risk that "
        "any profile gives a request, and then no profile can say that it only reads.",
        ["only_reads", "risk", "brackets_lists"],
    ),
    (
        "What the answer means",
        "Some services report a failure inside a 200. The two checks are JMESPath expressions "
        "over the answer's body, with literals in backticks.",
        ["succeeded_when", "refused_when", "resource_id_pointer", "identifiers"],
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
class ProfileAdmin(ServiceFormAdmin):
    menu_position = 60
    menu_label = "Profiles"
    introduction = (
        "A profile tells the gateway what HTTP does not say about a request: that a POST only "
        "reads, or deletes, how the service reports failure, and whether a write landed."
    )
    form = ProfileForm
    change_list_template = "admin/profiles.html"
    list_display = ["name", "applies_to", "service", "request", "states"]
    search_fields = ["name", "catalog_slug", "path"]

    def rows_for(self, person: Caller) -> QuerySet[OperationProfile]:
        return editing.visible_profiles(person)

    def may_edit(self, person: Caller, record: OperationProfile) -> bool:
        return editing.may_edit(person, record)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        checked = ((each, self.problems(request, each)) for each in self.get_queryset(request))
        faulty = [(profile, problems) for profile, problems in checked if problems]
        return super().changelist_view(request, {"faulty": faulty} | (extra_context or {}))

    def save_model(
        self, request: HttpRequest, obj: OperationProfile, form: Any, change: bool
    ) -> None:
        editing.save_profile(person_of(request), obj)

    def delete_model(self, request: HttpRequest, obj: OperationProfile) -> None:
        editing.delete_profile(person_of(request), obj)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.shipped_view)
        name = "connected_services_operationprofile_shipped"
        return [path("shipped/", view, name=name), *super().get_urls()]

    def shipped_view(self, request: HttpRequest) -> HttpResponse:
        services = [
            (service, [(entry, self.states(entry.profile)) for entry in service.entries])
            for service in shipped.services()
        ]
        context = {"title": "Shipped profiles", "services": services}
        return self.page(request, "admin/shipped_profiles.html", context)

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        profile = super().get_object(request, object_id, from_field)
        if not self.has_change_permission(request, profile):
            # It is only shown, and Django shows a field's own value.
            profile.user_service_id = self.name_account(request, profile)
        return profile

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        is_editable = self.has_change_permission(request, obj)
        return [
            (heading, {"description": lesson, "fields": shown})
            for heading, lesson, fields in _GROUPS
            if (shown := [name for name in fields if is_editable or _is_stated(obj, name)])
        ]

    @admin.display(ordering="owner")
    def applies_to(self, profile: OperationProfile) -> str:
        return "You" if profile.owner else "The whole site"

    def service(self, profile: OperationProfile) -> str:
        if not profile.user_service_id:
            return profile.catalog_slug or "Any service"
        # A site's profile may name an operator's own account, which is not everyone's to see.
        return readable.visible((profile.owner and profile.account_name) or "One account")

    def request(self, profile: OperationProfile) -> str:
        if (profile.method, profile.path) == ("", "*"):
            return "Any request"
        return readable.visible(f"{profile.method} {profile.path}")

    def states(self, profile: OperationProfile) -> str:
        facts = {
            "only reads": profile.only_reads,
            profile.get_risk_display(): profile.risk,
            "lists in brackets": profile.brackets_lists,
            "lists without brackets": profile.brackets_lists is False,
            "success check": profile.succeeded_when,
            "new record's id": profile.resource_id_pointer,
            "identifiers": profile.identifiers,
            "read-back": profile.read_back_path,
        }
        return ", ".join(fact for fact, is_stated in facts.items() if is_stated).capitalize()


def _is_stated(profile: OperationProfile, name: str) -> bool:
    # It has a default, which says nothing without a read-back.
    value = profile.read_back_path if name == "record_id" else getattr(profile, name, None)
    return value is not None if name == "brackets_lists" else bool(value)
