"""Every tool set as a stateless MCP server, over streamable HTTP."""
