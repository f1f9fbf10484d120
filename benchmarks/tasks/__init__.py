"""Whether a real model finishes real tasks: with the gateway, and with FastMCP."""
