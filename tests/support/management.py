"""NyxID's own routes as a person calls them, and calls that NyxID holds for approval."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.waiting import wait_until


class NyxId(httpx.Client):
    def __init__(self, sandbox, credential):
        super().__init__(
            base_url=f"{sandbox.url}/api/v1",
            headers={"Authorization": f"Bearer {credential}"},
            trust_env=False,
            timeout=60,
        )

    def ok(self, method, path, **body):
        return self.request(method, path, json=body or None).raise_for_status().json()

    def proxy(self, service, path="/issues", **options):
        return self.get(f"/proxy/s/{service.slug}{path}?_nyxid_via={service.id}", **options)

    def pending(self):
        return self.ok("GET", "/approvals/requests?status=pending")["requests"]


@pytest.fixture
def nyxid_as(sandbox):
    clients = []

    def connect(credential):
        clients.append(NyxId(sandbox, credential))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def nyxid(nyxid_as, sandbox, owner):
    return nyxid_as(sandbox.token(owner))


@pytest.fixture
def hold(nyxid):
    """Starts a proxied call that NyxID holds. Gives its request's id and its future response."""
    with ThreadPoolExecutor() as pool:

        def start(client, service):
            response = pool.submit(client.proxy, service)
            return wait_until(nyxid.pending)[0]["id"], response

        yield start
        for request in nyxid.pending():
            nyxid.ok("POST", f"/approvals/requests/{request['id']}/decide", approved=False)
