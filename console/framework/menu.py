"""The bar at the top of every page."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from django.contrib.admin import ModelAdmin
from django.http import HttpRequest
from django.urls import reverse

# What is seldom needed goes from this position on, and is found under "More".
SELDOM = 40


@dataclass(frozen=True)
class MenuItem:
    position: int
    label: str
    url: str
    # How many things wait there.
    count: int = 0

    @property
    def is_seldom_needed(self) -> bool:
        return self.position >= SELDOM


def menu_for(request: HttpRequest, admins: Iterable[ModelAdmin]) -> list[tuple[MenuItem, bool]]:
    """Return the menu's items in order, each with whether it is the current page."""
    items = [
        MenuItem(0, "Inbox", reverse("admin:index")),
        MenuItem(29, "Overview", reverse("admin:overview")),
        MenuItem(900, "API", reverse("reference")),
    ]
    for model_admin in admins:
        if hasattr(model_admin, "menu_items") and model_admin.has_module_permission(request):
            items += model_admin.menu_items(request)
    current = max((i.url for i in items if request.path.startswith(i.url)), key=len, default="")
    return [(item, item.url == current) for item in sorted(items, key=attrgetter("position"))]
