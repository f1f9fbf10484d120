from dataclasses import dataclass, field

from django.http import HttpRequest

from agent_tools import limits
from agent_tools.api.waiting import preferred_wait
from agent_tools.registry import ToolSet
from connected_services.callers.caller import Caller


@dataclass(frozen=True)
class Exchange:
    """One HTTP request to one set's server, from a caller who has been identified."""

    http: HttpRequest
    caller: Caller
    tool_set: ToolSet
    response_headers: dict[str, str] = field(default_factory=dict)

    def wait(self, default: int = limits.MCP_WAIT) -> int:
        """Return the seconds that this request may wait for a call."""
        return preferred_wait(self.http, default)
