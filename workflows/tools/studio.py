"""The `studio` set: what an agent needs to draft a workflow. None of it binds, runs or calls."""

from agent_tools.registry import ToolSet
from workflows.tools import capabilities, create_draft, inspect_readiness

TOOL_SET = ToolSet("studio", (capabilities.TOOL, inspect_readiness.TOOL, create_draft.TOOL))
