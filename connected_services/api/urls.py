from django.urls import path
from rest_framework.routers import SimpleRouter

from connected_services.api.files import FilesView, FileView
from connected_services.api.profiles import ProfileViewSet

router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("profiles", ProfileViewSet)

urlpatterns = [
    path("files", FilesView.as_view()),
    path("files/<uuid:file_id>", FileView.as_view()),
    *router.urls,
]
