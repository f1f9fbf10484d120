from django.urls import path
from rest_framework.routers import SimpleRouter

from connected_services.api.calls import CallViewSet
from connected_services.api.files import FilesView, FileView
from connected_services.api.me import MeView
from connected_services.api.profiles import ProfileViewSet
from connected_services.api.tools import ToolSetView, ToolView

router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("calls", CallViewSet)
router.register("profiles", ProfileViewSet)

urlpatterns = [
    path("tools/<str:set_name>/<str:name>", ToolView.as_view()),
    path("tools/<str:set_name>", ToolSetView.as_view()),
    path("files", FilesView.as_view()),
    path("files/<uuid:file_id>", FileView.as_view()),
    path("me", MeView.as_view()),
    *router.urls,
]
