import re

import pytest

from tests.support.mcp import message
from tests.support.pages import Visitor

INVENTORY = message("tools/call", name="nyxid_service_inventory")


@pytest.mark.parametrize("path", ["/mcp", "/mcp/operations", "/mcp/calls"])
def test_a_401_leads_to_metadata_that_names_the_gateway(api, site, path):
    anonymous = api(url=site)

    response = anonymous.post(f"{path}?query=issue", json=INVENTORY)

    assert response.status_code == 401
    url = re.fullmatch(
        r'Bearer resource_metadata="(.+?)", scope="mcp"', response.headers["WWW-Authenticate"]
    )[1]
    metadata = anonymous.get(url).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (site + path, [site])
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
