"""What an agent sees: tool sets, search, skills, MCP and the REST tool routes."""
