import re
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp.client.auth import OAuthClientProvider
from mcp.shared.auth import OAuthClientInformationFull, OAuthClientMetadata

from tests.support.mcp import message
from tests.support.pages import Visitor

INVENTORY = message("tools/call", name="nyxid_service_inventory")


@pytest.mark.parametrize("path", ["/mcp", "/mcp/operations", "/mcp/calls"])
def test_a_401_leads_to_metadata_that_names_nyxid(api, sandbox, site, path):
    anonymous = api(url=site)

    response = anonymous.post(f"{path}?query=issue", json=INVENTORY)

    assert response.status_code == 401
    url = re.fullmatch(
        r'Bearer resource_metadata="(.+?)", scope="proxy"', response.headers["WWW-Authenticate"]
    )[1]
    metadata = anonymous.get(url).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (site + path, [sandbox.url])
    assert anonymous.get(url + "-other").status_code == 404


def test_a_bad_credential_is_a_401_even_when_only_the_tool_finds_out(api, sandbox, agent):
    assert "result" in agent.post("/mcp", json=INVENTORY).json()
    sandbox.revoke(agent.credential)

    for caller in (api("nyxid_ag_unknown"), agent):
        response = caller.post("/mcp", json=INVENTORY)
        assert response.status_code == 401
        assert response.headers["WWW-Authenticate"].startswith('Bearer error="invalid_token", ')


def test_a_browsers_session_is_no_credential(site, sandbox, owner):
    with Visitor(site) as visitor:
        visitor.sign_in(sandbox, owner, None)

        assert visitor.get("/api/me").status_code == 200
        assert visitor.post("/mcp", json=INVENTORY).status_code == 401


def test_the_official_client_finds_nyxid_which_refuses_its_resource(site, sandbox, owner):
    """The limit that docs/agents/mcp.md describes: NyxID's only resources are its own services."""
    registration = {"redirect_uris": [f"{site}/auth/callback"]}
    visited = []

    class Registered:
        async def get_tokens(self):
            return None

        async def get_client_info(self):
            return OAuthClientInformationFull(client_id=sandbox.client_id, **registration)

    async def open_browser(url):
        visited.append(url)

    async def wait_for_code():
        raise InterruptedError

    async def begin():
        metadata = OAuthClientMetadata(**registration)
        auth = OAuthClientProvider(
            f"{site}/mcp", metadata, Registered(), open_browser, wait_for_code
        )
        async with httpx2.AsyncClient(auth=auth, trust_env=False) as http:
            await http.post(f"{site}/mcp", json=INVENTORY)

    with start_blocking_portal() as portal, pytest.raises(InterruptedError):
        portal.call(begin)

    (url,) = visited
    asked = dict(parse_qsl(urlsplit(url).query))
    assert url.startswith(f"{sandbox.url}/oauth/authorize?")
    assert (asked["resource"], asked["scope"]) == (f"{site}/mcp", "proxy offline_access")
    assert "error=invalid_target" in sandbox.consent(url, owner)
    assert "code=" in sandbox.consent(re.sub(r"&resource=[^&]+", "", url), owner)
