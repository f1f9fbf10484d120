from django.contrib import admin
from django.urls import path

from host_sign_in import endpoints, pages

_page = admin.site.admin_view

app_name = "host_sign_in"
urlpatterns = [
    path(".well-known/oauth-authorization-server", endpoints.metadata),
    path("oauth/register", endpoints.register, name="registration"),
    path("oauth/token", endpoints.token, name="token"),
    path("oauth/revoke", endpoints.revoke, name="revocation"),
    path("oauth/authorize", _page(pages.consent), name="authorization"),
    path("oauth/grants/<uuid:grant_id>", _page(pages.allowed), name="allowed"),
    path("oauth/grants/<uuid:grant_id>/sign-out", _page(pages.sign_out), name="sign_out"),
]
