"""OAuth protected resource metadata (RFC 9728), which tells a host where to get credentials."""

from django.conf import settings
from django.http import HttpRequest

from agent_tools.mcp.jsonrpc import Json

METADATA_PATH = "/.well-known/oauth-protected-resource"
# The only one. What a host can reach is decided by its agent's services.
SCOPE = "mcp"


def metadata(path: str) -> Json:
    return {
        "resource": settings.PUBLIC_URL + path,
        "resource_name": "Aevatar Connect",
        "authorization_servers": [settings.PUBLIC_URL],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    }


def challenge(http: HttpRequest) -> str:
    url = settings.PUBLIC_URL + METADATA_PATH + http.path
    error = 'error="invalid_token", ' if "HTTP_AUTHORIZATION" in http.META else ""
    return f'Bearer {error}resource_metadata="{url}", scope="{SCOPE}"'
