from django.urls import re_path

from connected_services.mcp import views

_SERVER = r"mcp(?:/(?P<set_name>[^/]+))?/?"

urlpatterns = [
    re_path(rf"^{_SERVER}\Z", views.endpoint),
    re_path(rf"^\.well-known/oauth-protected-resource(?:/{_SERVER})?\Z", views.resource_metadata),
]
