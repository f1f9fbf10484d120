from dataclasses import dataclass

from django.http import HttpRequest

from agent_tools.registry import ToolSet
from connected_services.callers.caller import Caller


@dataclass(frozen=True)
class Exchange:
    """One HTTP request to one set's server, from a caller who has been identified."""

    http: HttpRequest
    caller: Caller
    tool_set: ToolSet
