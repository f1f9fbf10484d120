from django.urls import path
from rest_framework.routers import SimpleRouter

from agent_tools.api.calls import CallViewSet
from agent_tools.api.tools import ToolSetView, ToolView

router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("calls", CallViewSet)

urlpatterns = [
    path("tools/<str:set_name>/<str:name>", ToolView.as_view()),
    path("tools/<str:set_name>", ToolSetView.as_view()),
    *router.urls,
]
