"""What the gateway relies on in NyxID, checked on the sandbox or, with --nyxid, on a real one.

A test never asks which of the two it has.
docs/operators/nyxid-compatibility.md says how to run them.
"""

import os
from dataclasses import dataclass

import httpx
import pytest
from django.test import override_settings

from aevatar_site.doctor.credential import cleaned
from connected_services.nyxid import transport, versions
from connected_services.nyxid.credentials import Credential
from tests.contract import echo as echo_server
from tests.contract.account import Account, ask
from tests.support.sandbox import Sandbox

TOKEN_VARIABLE = "CONTRACT_TOKEN"


def pytest_addoption(parser):
    parser.addoption("--nyxid", help=f"a real NyxID's address; the account is {TOKEN_VARIABLE}'s")
    parser.addoption("--listen", help="HOST[:PORT] of this computer, as that NyxID reaches it")


@dataclass(frozen=True)
class Server:
    url: str
    token: Credential
    sandbox: Sandbox | None = None


@pytest.fixture(scope="session")
def server(pytestconfig, tmp_path_factory):
    if (url := pytestconfig.getoption("nyxid", None)) is not None:
        server = Server(url.rstrip("/"), Credential(cleaned(os.environ.get(TOKEN_VARIABLE, ""))))
        _require_usable(server)
        yield server
    else:
        # Its own, because the rate limit is the whole server's.
        with Sandbox.start(tmp_path_factory.mktemp("contract")) as sandbox:
            yield Server(sandbox.url, Credential(sandbox.token(sandbox.user(), ttl=3600)), sandbox)


def _require_usable(server):
    if not (server.url.startswith(("http://", "https://")) and server.token.secret):
        pytest.exit(f"Give NyxID's address, and an access token in {TOKEN_VARIABLE}.", 2)
    try:
        with override_settings(NYXID_URL=server.url):
            status = ask("GET", "/api/v1/users/me", server.token).status
    except transport.TransportError as error:
        pytest.exit(f"{server.url}: {error}", 2)
    if status != 200:
        pytest.exit(f"{server.url} answered {status} to the token in {TOKEN_VARIABLE}.", 2)


@pytest.fixture(scope="module", autouse=True)
def module_account(server):
    """For apps, which NyxID goes on listing once they are deleted, so few are made."""
    with override_settings(NYXID_URL=server.url), Account(server.token) as account:
        yield account


@pytest.fixture(autouse=True)
def _excuse_an_older_nyxid(request):
    later = request.node.get_closest_marker("later")
    if later and (version := versions.read()) and version < versions.OLDEST_COMPLETE:
        reason = f"NyxID {version} does not {later.args[0]}"
        if not later.kwargs.get("run", True):
            pytest.xfail(reason)
        request.applymarker(pytest.mark.xfail(reason=reason))


@pytest.fixture
def rate_limited(server):
    """A real NyxID has a limit, unless its operator has lifted it."""
    if server.sandbox:
        server.sandbox.limit_rate()
    yield
    if server.sandbox:
        server.sandbox.lift_rate_limit()


@pytest.fixture
def account(server):
    with Account(server.token) as account:
        yield account


@pytest.fixture
def token(account):
    return account.token


@pytest.fixture
def echo(pytestconfig):
    with echo_server.serving(pytestconfig.getoption("listen", None) or "127.0.0.1") as echo:
        yield echo


@pytest.fixture
def service(account, echo):
    return account.connect(f"{echo.url}/base")


@pytest.fixture
def elsewhere(echo):
    """Another origin on the same host."""
    with echo_server.serving(httpx.URL(echo.url).host) as other:
        yield other
