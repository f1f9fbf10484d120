"""Client ID metadata documents. The `internet` fixture replaces DNS and every connection."""

import json
import ssl
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat
from types import SimpleNamespace

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from foundation.slots import Slots
from host_sign_in import fetching, limits
from host_sign_in.models import Client
from tests.support.host_sign_in import oauth_error
from tests.support.studio import ok
from tests.support.waiting import PATIENCE


@pytest.fixture
def host(new_host, internet):
    host = new_host()
    host.client_id = internet.url
    return host


@pytest.fixture
def why_refused(host, visitor):
    def open_page(**changes):
        response = visitor.get(host.consent_page(**changes))
        assert (response.status_code, "to-host" in response.text) == (400, False)
        assert not Client.objects.filter(pk=host.client_id).exists()
        return response.text

    return open_page


@pytest.fixture
def tls_server(internet, tmp_path, monkeypatch):
    """A real server on loopback, for editor.example. It gets what is sent to any address."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=editor.example"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("editor.example")]), False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "server.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(private + certificate.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    state = SimpleNamespace(drips=False, hung_up=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            try:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n")
                while state.drips:
                    self.wfile.write(b"x")
                    time.sleep(0.05)
                self.wfile.write(b"\r\n" + json.dumps(internet.document).encode())
            except OSError:
                state.hung_up.set()

    class ToLoopback(httpx.HTTPTransport):
        def handle_request(self, request):
            request.url = request.url.copy_with(host="127.0.0.1", port=server.server_port)
            return super().handle_request(request)

    monkeypatch.setattr(
        fetching, "fresh", lambda: ToLoopback(ssl.create_default_context(cafile=path))
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield state
        state.drips = False
        server.shutdown()


def test_it_is_fetched_once_from_the_address_that_was_checked(host, visitor, internet, agents):
    assert '<dd class="id">editor.example</dd>' in visitor.read_page(host.consent_page())

    tokens = ok(host.refresh(host.sign_in(visitor)))

    assert (host.use(tokens).status_code, agents.get().name) == (200, "Editor")
    (request,) = internet.requests
    assert (request.url.scheme, [request.url.host]) == ("https", internet.addresses)
    assert [request.headers["Host"]] == [request.extensions["sni_hostname"]] == internet.lookups
    assert not request.headers.keys() & {"cookie", "authorization"}


def test_only_a_signed_in_person_causes_a_fetch(host, internet):
    assert host.get(host.consent_page()).is_redirect
    assert oauth_error(host.exchange("code"))[1] == "invalid_client"
    assert internet.lookups == []


def test_an_operator_can_turn_them_off(host, why_refused, internet, settings):
    settings.MCP_METADATA_DOCUMENTS = False

    metadata = ok(host.get("/.well-known/oauth-authorization-server"))

    assert metadata["client_id_metadata_document_supported"] is False
    assert "does not fetch" in why_refused()
    assert internet.lookups == []


@pytest.mark.past_limit("METADATA_MEMORY")
def test_a_redirect_that_it_drops_stops_working(host, visitor, internet, monkeypatch):
    visitor.read_page(host.consent_page())
    internet.document["redirect_uris"] = ["https://editor.example/callback"]
    monkeypatch.setattr(limits, "METADATA_MEMORY", timedelta())

    assert visitor.get(host.consent_page()).status_code == 400


def test_an_unfit_url_is_not_even_looked_up(why_refused, internet):
    for url in [
        "http://editor.example/client.json",
        "https://editor.example",
        "https://editor.example/",
        "https://editor.example:8443/client.json",
        "https://user@editor.example/client.json",
        "https://editor.example/client.json#part",
        "https://editor.example/a/../client.json",
        "https://editor.example/a/%2e%2E/client.json",
        "https://localhost/client.json",
        "https://127.0.0.1/client.json",
        "https://[::1]/client.json",
        "https://editor.example/\0",
        "https://editor.example/".ljust(limits.CLIENT_URL_CHARS + 1, "a"),
    ]:
        assert "must be https" in why_refused(client_id=url), url
    assert internet.lookups == []


def test_nothing_is_sent_unless_every_address_is_public(why_refused, internet):
    (public,) = internet.addresses
    others = [
        *("127.0.0.1", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.169.254"),
        *("100.100.100.200", "192.0.0.192", "168.63.129.16", "224.0.0.1", "255.255.255.255"),
        *("::1", "::", "fe80::1%eth0", "fd00:ec2::254", "ff0e::1", "::ffff:10.0.0.1"),
        *("64:ff9b::a00:1", "2002:a00:1::", "2001::1"),
    ]

    for internet.addresses in [[], *([each] for each in others), [public, "10.0.0.1"]]:
        assert "does not lead to a public address" in why_refused(), internet.addresses
    assert internet.requests == []


def test_the_next_address_is_tried_when_one_is_unreachable(host, visitor, internet):
    internet.addresses.insert(0, "2606:2800:21f:cb07::1")
    answer = internet.answer

    def only_over_ipv4(request):
        if ":" in request.url.host:
            raise httpx.ConnectError("unreachable")
        return answer(request)

    internet.answer = only_over_ipv4
    host.sign_in(visitor)

    assert [request.url.host for request in internet.requests] == internet.addresses


def test_a_redirect_is_not_followed(why_refused, internet):
    internet.answer = lambda _: httpx.Response(302, headers={"Location": "https://other.example/a"})

    assert "status 302" in why_refused()
    assert len(internet.requests) == 1


@pytest.mark.past_limit("CLIENT_METADATA_BYTES")
def test_an_endless_document_is_dropped(why_refused, internet):
    internet.answer = lambda _: httpx.Response(200, content=repeat(b" " * 1024))

    assert f"larger than {limits.CLIENT_METADATA_BYTES} bytes" in why_refused()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"client_id": "https://other.example/client.json"}, "not its own URL"),
        ({"token_endpoint_auth_method": "client_secret_post"}, "can have no secret"),
        ({"client_secret": "shared"}, "can have no secret"),
        ({"redirect_uris": ["javascript://x"]}, "A redirect URI must be"),
    ],
)
def test_an_unfit_document_is_refused(why_refused, internet, change, cause):
    internet.document |= change

    assert cause in why_refused()


def test_the_certificate_must_be_the_host_names(host, visitor, why_refused, tls_server):
    assert "No secure connection" in why_refused(client_id="https://other.example/client.json")
    assert host.use(host.sign_in(visitor)).status_code == 200


@pytest.mark.past_limit("METADATA_FETCH_TIMEOUT")
def test_a_server_that_drips_is_hung_up_on(why_refused, tls_server, monkeypatch):
    monkeypatch.setattr(limits, "METADATA_FETCH_TIMEOUT", timedelta(seconds=1))
    tls_server.drips = True

    assert "took too long" in why_refused()
    assert tls_server.hung_up.wait(PATIENCE)


@pytest.mark.past_limit("METADATA_FETCHES")
def test_stalled_lookups_cannot_take_every_thread(why_refused, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(limits, "METADATA_FETCH_TIMEOUT", timedelta(seconds=0.5))
    monkeypatch.setattr(fetching, "_fetches", Slots(1))
    monkeypatch.setattr(fetching, "resolve", lambda host: released.wait(PATIENCE) and [])

    assert "took too long" in why_refused()
    assert "too many others" in why_refused()
    released.set()
