from django.urls import path

from agent_tools.mcp import authorization, views

_SERVERS = ("mcp", "mcp/", "mcp/<set_name>", "mcp/<set_name>/")
_METADATA = authorization.METADATA_PATH.removeprefix("/")

urlpatterns = [
    *(path(server, views.endpoint) for server in _SERVERS),
    path(_METADATA, views.resource_metadata),
    *(path(f"{_METADATA}/{server}", views.resource_metadata) for server in _SERVERS),
]
