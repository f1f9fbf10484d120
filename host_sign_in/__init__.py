"""The OAuth 2.1 authorization server through which MCP hosts sign in as named agents."""
