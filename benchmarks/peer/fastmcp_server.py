"""The floor: a REST operation as an MCP tool, with nothing checked or stored. Run by uvicorn."""

import os

import httpx2
from fastmcp import FastMCP
from fastmcp.server.auth import StaticTokenVerifier

DESCRIPTION = {
    "openapi": "3.1.0",
    "info": {"title": "Tracker", "version": "1"},
    "paths": {
        "/issues/1": {
            "get": {"operationId": "get_issue", "responses": {"200": {"description": "An issue"}}}
        }
    },
}

app = FastMCP.from_openapi(
    DESCRIPTION,
    client=httpx2.AsyncClient(base_url=os.environ["UPSTREAM_URL"], trust_env=False),
    auth=StaticTokenVerifier({os.environ["TOKEN"]: {"client_id": "benchmark"}}),
).http_app(path="/mcp", stateless_http=True, json_response=True)
