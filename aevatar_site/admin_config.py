from typing import Any

from django.contrib import admin
from django.contrib.admin.apps import SimpleAdminConfig
from django.contrib.admin.checks import check_admin_app, check_dependencies
from django.core import checks


class PagesConfig(SimpleAdminConfig):
    """Leaves loading the pages to the URLconf, since the worker and the scheduler show none."""

    default_site = "aevatar_site.admin_site.Site"

    def ready(self) -> None:
        checks.register(check_dependencies, checks.Tags.admin)
        checks.register(_check_pages, checks.Tags.admin)


def load_pages() -> None:
    from django.contrib.auth.models import Group, User

    admin.autodiscover()
    # NyxID owns the accounts, and a setting names the operators.
    admin.site.unregister(list(filter(admin.site.is_registered, (User, Group))))


def _check_pages(app_configs: Any, **kwargs: Any) -> list[checks.CheckMessage]:
    load_pages()
    return check_admin_app(app_configs)
