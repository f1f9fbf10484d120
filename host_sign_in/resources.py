"""Resource indicators (RFC 8707). A resource is held as its path: `/mcp`, or a set's below it."""

from django.conf import settings

from agent_tools.mcp.views import tool_set_named
from foundation.refusals import Refusal

ROOT = "/mcp"


def path_of(indicator: str) -> str | None:
    """Return the path of the MCP server that a `resource` parameter names, if it is one of ours."""
    origin = settings.PUBLIC_URL
    if indicator[: len(origin)].lower() != origin:
        return None
    # A query only narrows a set's list of tools.
    path = indicator[len(origin) :].partition("?")[0].removesuffix("/")
    # The metadata at the site's root names the bare origin.
    if path in ("", ROOT):
        return ROOT
    parent, _, set_name = path.rpartition("/")
    try:
        return path if parent == ROOT and tool_set_named(set_name) else None
    except Refusal:
        return None
