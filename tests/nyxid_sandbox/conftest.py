import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.support.management import hold, nyxid, nyxid_as  # noqa: F401


class Wire(httpx.Client):
    """A client that calls the sandbox as any caller of NyxID would."""

    def call(self, credential, path, method="GET", headers=None, **options):
        headers = {"Authorization": f"Bearer {credential}"} | (headers or {})
        return self.request(method, path, headers=headers, **options)

    def proxy(self, credential, service, path, method="GET", params=None, **options):
        params = {"_nyxid_via": service.id} | (params or {})
        route = f"/api/v1/proxy/s/{service.slug}{path}"
        return self.call(credential, route, method, params=params, **options)


@pytest.fixture(scope="session")
def wire(sandbox):
    with Wire(base_url=sandbox.url, trust_env=False) as client:
        yield client


@pytest.fixture
def wire_to():
    return lambda sandbox: Wire(base_url=sandbox.url, trust_env=False)


@pytest.fixture
def owner(sandbox):
    return sandbox.user()


@pytest.fixture
def tracker(sandbox, owner):
    return sandbox.service(owner)


@pytest.fixture
def echo(sandbox, owner):
    return sandbox.service(owner, "echo")


@pytest.fixture
def key(sandbox, owner, tracker, echo):
    return sandbox.key(owner, [tracker, echo])


class RealApi(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append({"path": self.path, "headers": self.headers, "body": body})
        if self.path.endswith("/hang-up"):
            return
        _, _, elsewhere = self.path.partition("/go?to=")
        self.send_response(302 if elsewhere else 200)
        if elsewhere:
            self.send_header("Location", elsewhere)
        self.end_headers()
        self.wfile.write(json.dumps({"path": self.path}).encode())

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def start_api():
    """Starts HTTP servers outside the sandbox."""
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), RealApi)
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
