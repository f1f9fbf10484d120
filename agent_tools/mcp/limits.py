"""Limits of the MCP servers alone. docs/mcp.md explains them."""

BATCH_MESSAGES = 20
LISTED_CALLS = 20
