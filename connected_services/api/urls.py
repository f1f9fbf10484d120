from django.urls import path
from rest_framework.routers import SimpleRouter

from connected_services.api import agents
from connected_services.api.files import FilesView, FileView
from connected_services.api.profiles import ProfileViewSet

router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("profiles", ProfileViewSet)

urlpatterns = [
    path("agents", agents.AgentsView.as_view(), name="agents"),
    path("agents:pause", agents.PauseAllView.as_view(), name="agents-pause"),
    path("agents:resume", agents.PauseAllView.as_view(paused=False), name="agents-resume"),
    path("agents/<uuid:agent_id>", agents.AgentView.as_view(), name="agent"),
    path("agents/<uuid:agent_id>:pause", agents.PauseView.as_view(), name="agent-pause"),
    path(
        "agents/<uuid:agent_id>:resume", agents.PauseView.as_view(paused=False), name="agent-resume"
    ),
    path("agents/<uuid:agent_id>:replace-token", agents.TokenView.as_view(), name="agent-token"),
    path("files", FilesView.as_view()),
    path("files/<uuid:file_id>", FileView.as_view()),
    *router.urls,
]
