"""The gateway beside IBM ContextForge and FastMCP, on one upstream."""
