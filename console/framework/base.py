"""Base classes for pages, which show a person only their own rows."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import BadRequest
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.text import capfirst

from connected_services.callers.caller import Caller
from connected_services.limits import SEARCH_QUERY_CHARS
from console.framework.menu import MenuItem
from console.sign_in.person import person_of


class PersonalAdmin(admin.ModelAdmin):
    """Read-only pages over `rows_for`. Lists, filters, search and URLs all start from it."""

    menu_position = 500
    menu_label = ""
    # Shown above the list.
    introduction = ""

    actions = None
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER
    change_list_template = "admin/personal_list.html"

    def rows_for(self, person: Caller) -> QuerySet:
        raise NotImplementedError

    def menu_items(self, request: HttpRequest) -> list[MenuItem]:
        return [MenuItem(self.menu_position, self.label, self.url("changelist"))]

    @property
    def label(self) -> str:
        return self.menu_label or str(capfirst(self.opts.verbose_name_plural))

    def url(self, page: str, *args: object) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{page}", args=args)

    def page(
        self, request: HttpRequest, template: str, context: dict[str, Any], status: int = 200
    ) -> HttpResponse:
        shared = self.admin_site.each_context(request) | {"opts": self.opts}
        return render(request, template, shared | context, status=status)

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return self.rows_for(person_of(request))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        record = super().get_object(request, object_id, from_field)
        if record is None:
            raise Http404
        return record

    def refuse_unusable_filters(self, request: HttpRequest) -> None:
        # Filters go to the database unchecked, and PostgreSQL fails on this character.
        if any("\0" in value for _, values in request.GET.lists() for value in values):
            raise BadRequest("A filter holds a NUL character.")
        # Each word and each value adds a condition, and SQLite fails on a thousand.
        given = (name + value for name, values in request.GET.lists() for value in values)
        if sum(map(len, given)) > SEARCH_QUERY_CHARS:
            raise BadRequest(f"The filters are longer than {SEARCH_QUERY_CHARS} characters.")

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allow only simple lookups, on `id` and the fields in `list_filter`."""
        # Django would accept any lookup on any column from the URL, including `__regex`.
        offered = {each[0] if isinstance(each, tuple) else each for each in self.list_filter}
        field, _, comparison = lookup.partition("__")
        is_plain = comparison in ("", "exact", "in", "isnull", "id__exact")
        return lookup == "id" or (field in offered and is_plain)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.refuse_unusable_filters(request)
        context = {"title": self.label, "introduction": self.introduction}
        return super().changelist_view(request, context | (extra_context or {}))

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        # Django's history shows everyone's edits. The audit trail takes its place.
        raise Http404

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class EditableAdmin(PersonalAdmin):
    """A PersonalAdmin with forms to add, change and delete rows.

    Its `form` should inherit `RefusesStaleEdits`.
    """

    change_form_template = "admin/personal_form.html"
    delete_confirmation_template = "admin/personal_delete.html"

    def may_edit(self, person: Caller, record: Any) -> bool:
        raise NotImplementedError

    def before_transaction(self, person: Caller) -> None:
        """Override to read what the form needs from NyxID, before Django opens its transaction."""

    def lock(self, record: Any) -> None:
        """Lock the record until the form's transaction ends."""
        list(self.model.objects.select_for_update().filter(pk=record.pk))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if request.method == "POST":
            # So that what a form is checked against is still there when it is saved.
            self.lock(super().get_object(request, object_id, from_field))
        return super().get_object(request, object_id, from_field)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        self.before_transaction(person_of(request))
        return super().changeform_view(request, *args, **kwargs)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        self.before_transaction(person_of(request))
        return super().delete_view(request, *args, **kwargs)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return obj is None or self.may_edit(person_of(request), obj)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.has_change_permission(request, obj)

    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        """Skip Django's admin log, since changes go to the audit trail."""

    log_change = log_deletions = log_addition
