from django.contrib.admin.apps import AdminConfig


class PagesConfig(AdminConfig):
    default_site = "aevatar_site.admin_site.Site"

    def ready(self) -> None:
        from django.contrib import admin
        from django.contrib.auth.models import Group, User

        super().ready()
        # NyxID owns the accounts, and a setting names the operators.
        admin.site.unregister([User, Group])
