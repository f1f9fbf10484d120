"""The pages under /admin/. Anyone who has signed in may enter, and sees only what is theirs."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, URLResolver, path
from django.views.decorators.http import require_safe
from rest_framework.exceptions import APIException

from approvals.models import Contact
from console.sign_in import views as sign_in
from console.sign_in.person import person_of
from foundation.refusals import Refusal

# There are no passwords, and the last two would find records without asking whose they are.
_UNUSED_ROUTES = ("password_change", "password_change_done", "autocomplete", "view_on_site")
_GONE = Refusal(
    "NOT_FOUND",
    "What this form is about has been deleted already, or is no longer yours to see.",
    "Nothing was changed.",
    status=404,
)


class Site(admin.AdminSite):
    site_title = site_header = "Aevatar Connect"
    enable_nav_sidebar = False

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(person_of(request))

    def get_urls(self) -> list[URLPattern | URLResolver]:
        from console.overview import page
        from console.pages import inbox

        return [
            path("overview/", self.admin_view(require_safe(page.view)), name="overview"),
            path("services/", self.admin_view(require_safe(inbox.services_view)), name="services"),
            *(url for url in super().get_urls() if getattr(url, "name", "") not in _UNUSED_ROUTES),
        ]

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        from console.framework.submissions import submit_once

        @wraps(view)
        def once(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            try:
                return submit_once(request, partial(view, request, *args, **kwargs))
            except APIException as refusal:
                return self._refusal_page(request, refusal)
            except Http404:
                if not request.POST:
                    raise
                return self._refusal_page(request, _GONE)

        return sign_in.returning_to_the_form(super().admin_view(once, cacheable))

    def _refusal_page(self, request: HttpRequest, refusal: APIException) -> HttpResponse:
        from console.framework import refusals

        context = self.each_context(request) | {
            "title": "Not done",
            "refusal": refusals.wording_of(refusal),
            "previous_page": refusals.previous_page(request),
        }
        return render(request, "admin/refused.html", context, status=refusal.status_code)

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        # Importing an app's pages registers them here, so the site must exist first.
        from console.framework.menu import menu_for

        subject = person_of(request).subject
        return super().each_context(request) | {
            "menu": menu_for(request, self._registry.values()),
            "contact": Contact.objects.filter(pk=subject).first() or subject,
        }

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        from console.framework.home import sections_for

        context = {"title": "Inbox", "sections": sections_for(request)}
        return render(request, "admin/home.html", self.each_context(request) | context)

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return sign_in.welcome(request)

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return sign_in.sign_out(request)
