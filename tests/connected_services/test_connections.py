"""Which requests to NyxID may travel on a connection that an earlier one used."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from connected_services.nyxid import connections, transport


class TellsTheClientsPort(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    has_answered = False

    def do_GET(self):
        if self.has_answered and "Hang-Up-If-Kept" in self.headers:
            self.close_connection = True
            return
        self.has_answered = True
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.send_header("Port", self.client_address[1])
        self.end_headers()

    do_POST = do_GET


@pytest.fixture
def port_used(monkeypatch):
    monkeypatch.setattr(connections, "_idle", idle := [])
    with ThreadingHTTPServer(("127.0.0.1", 0), TellsTheClientsPort) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        options = {"base_url": f"http://127.0.0.1:{server.server_port}", "timeout": 5}

        def send(method, headers):
            answer = transport.send(method, "/", headers=headers, max_bytes=1, **options)
            return answer.headers["Port"]

        yield send
        for kept in idle:
            kept.close()
        server.shutdown()


def test_reads_share_a_connection_and_a_write_never_takes_it(port_used):
    kept = port_used("GET", {})

    writes = [port_used("POST", {}), port_used("GET", {"idempotency-key": "k"})]

    assert kept not in writes
    assert port_used("GET", {}) == kept


def test_a_read_whose_kept_connection_closes_goes_again_on_a_new_one(port_used):
    kept = port_used("GET", {})

    assert port_used("GET", {"hang-up-if-kept": "yes"}) != kept
