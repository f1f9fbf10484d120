"""MCP as a host speaks it: through the official client, or as bare JSON-RPC."""

import json
from contextlib import ExitStack, asynccontextmanager

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_PROTOCOL_VERSION


class Host:
    """The official client, without `await`."""

    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def __getattr__(self, method):
        return lambda *args, **options: self._portal.call(
            lambda: getattr(self.client, method)(*args, **options)
        )

    def call(self, name, arguments=None, **options):
        """Whether it is an error, and the document, once its two copies are seen to agree."""
        result = self.call_tool(name, arguments, **options)
        (text,) = result.content
        assert json.loads(text.text) == result.structured_content
        return result.is_error, result.structured_content

    def read(self, uri):
        (content,) = self.read_resource(uri).contents
        return json.loads(content.text)


@asynccontextmanager
async def _client(url, credential, mode, options):
    headers = {"Authorization": f"Bearer {credential}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=90, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode, **options) as client,
    ):
        yield client


@pytest.fixture
def connect(site, monkeypatch):
    """Connects a Host with an Api's credential. It has a thread of its own for its event loop."""
    with start_blocking_portal() as portal, ExitStack() as hosts:

        def open_host(api, path="/mcp", revision=LATEST_PROTOCOL_VERSION, **options):
            mode = "legacy" if revision in HANDSHAKE_PROTOCOL_VERSIONS else "auto"
            if mode == "legacy":
                # The client has no option for the revision that it offers.
                monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", revision)
            opening = _client(site + path, api.credential, mode, options)
            return Host(portal, hosts.enter_context(portal.wrap_async_context_manager(opening)))

        yield open_host


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def error(response):
    """The HTTP status and the JSON-RPC code."""
    return response.status_code, response.json()["error"]["code"]
