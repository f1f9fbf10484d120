"""The whole flow, from a bare URL, with the official Python and TypeScript clients."""

import json
import shutil
import subprocess
import threading
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
import pytest
from anyio import to_thread
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from host_sign_in import limits
from host_sign_in.models import Grant
from tests.support.host_sign_in import CALLBACK, allow, answer_in
from tests.support.mcp import Host

TYPESCRIPT = Path(__file__).parent / "typescript"


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@contextmanager
def python_host(url, document, consent):
    returned = []

    async def open_browser(page):
        returned.append(await to_thread.run_sync(consent, page))

    async def wait_for_code():
        return AuthorizationCodeResult(**answer_in(returned.pop()))

    @asynccontextmanager
    async def connected():
        metadata = OAuthClientMetadata(client_name="Editor", redirect_uris=[CALLBACK])
        auth = OAuthClientProvider(
            url, metadata, Storage(), open_browser, wait_for_code, client_metadata_url=document
        )
        async with (
            httpx2.AsyncClient(auth=auth, timeout=90, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            yield client

    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(connected()) as client,
    ):
        host = Host(portal, client)
        yield lambda *calls: [host.call(each["name"], each["arguments"])[0] for each in calls]


@contextmanager
def typescript_host(url, document, consent):
    if not shutil.which("node"):
        pytest.skip("node is not on PATH")
    if not (TYPESCRIPT / "node_modules").exists():
        pytest.skip("The TypeScript MCP client is not installed: `make test` does that, with npm")
    command = ["node", "host.mjs", url, CALLBACK, *filter(None, [document])]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def next_result():
        while "open" in (said := json.loads(node.stdout.readline())):
            print(consent(said["open"]), file=node.stdin, flush=True)
        return said

    def call(*calls):
        print(json.dumps(calls), file=node.stdin, flush=True)
        return [each["isError"] for each in next_result()["results"]]

    with subprocess.Popen(command, cwd=TYPESCRIPT, **pipes) as node:
        watchdog = threading.Timer(90, node.kill)
        watchdog.start()
        try:
            assert next_result() == {"connected": True}
            yield call
        finally:
            watchdog.cancel()
            node.kill()


@pytest.mark.parametrize("by", ["registration", "document"])
@pytest.mark.parametrize("official_host", [python_host, typescript_host])
def test_a_host_signs_in_calls_refreshes_and_signs_in_again(
    official_host, by, site, visitor, internet, tracker, echo, agents
):
    pages, document = [], internet.url if by == "document" else None
    grants = Grant.objects.live().filter(agent__in=agents)

    def consent(page):
        pages.append(page)
        return allow(visitor, page, tracker)

    def read(service):
        arguments = {"user_service_id": service.id, "method": "GET", "relative_path": "/issues"}
        return {"name": "nyxid_invoke_operation", "arguments": arguments}

    with official_host(f"{site}/mcp", document, consent) as errors_of:
        assert errors_of(read(tracker), read(echo)) == [False, True]
        first = grants.get()
        assert (first.client_id == internet.url) == (by == "document")

        grants.update(issued_at=first.issued_at - limits.ACCESS_TOKEN_LIFETIME)
        assert errors_of(*[read(tracker)] * 3) == [False] * 3
        assert (len(pages), grants.get().refresh_digest != first.refresh_digest) == (1, True)

        visitor.submit(f"/oauth/grants/{first.pk}/sign-out").raise_for_status()
        assert errors_of(read(tracker)) == [False]

    assert (len(pages), answer_in(pages[0])["resource"]) == (2, f"{site}/mcp")
    assert (agents.get().name, grants.get().agent) == ("Editor", first.agent)
    assert (len(tracker.requests()), len(echo.requests())) == (5, 0)
