from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from aevatar_site import api, health, me
from aevatar_site.admin_config import load_pages
from workflows.admin.studio import studio

load_pages()

urlpatterns = [
    path("api/", include("agent_tools.api.urls")),
    path("api/", include("connected_services.api.urls")),
    path("api/", include("approvals.api.urls")),
    path("api/", include("workflows.api.urls")),
    path("api/", include("conversations.api.urls")),
    path("api/me", me.MeView.as_view()),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(), name="reference"),
    re_path(r"^api/", api.unknown_route),
    path("", include("agent_tools.mcp.urls")),
    path("", include("host_sign_in.urls")),
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("auth/", include("console.sign_in.urls")),
    path("admin/", admin.site.urls),
    path(
        "scopes/<scope_id>/teams/<team_id>/members/<member_id>/workflow",
        admin.site.admin_view(studio),
    ),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]

handler500 = api.server_error
