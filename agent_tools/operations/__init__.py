"""The `operations` set: one opaque tool for each admitted operation, built for each request."""

from agent_tools.operations.discovery import OperationsSet

TOOL_SET = OperationsSet("operations", ())
