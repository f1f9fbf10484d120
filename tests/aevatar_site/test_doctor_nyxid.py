"""`aevatar doctor` against NyxID, and against what an operator may mistake for it."""

import json
import socket
import ssl
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import StringIO
from unittest import mock

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from aevatar_site.doctor import services
from aevatar_site.doctor.report import CREDENTIAL_VARIABLE
from tests.support import providers
from tests.support.chat import MODEL, asked, calls, in_order, says, tool
from tests.support.stack import free_port

DISCOVERY = "/.well-known/openid-configuration"
JWKS = "/.well-known/jwks.json"
PUBLIC = (DISCOVERY, JWKS, "/health")
KEY = "nyx_" + "0" * 64


@pytest.fixture
def doctor(db, sandbox, settings, monkeypatch):
    """Gives the exit status and the words. The gateway's own parts are tested elsewhere."""
    settings.NYXID_CLIENT_ID, settings.NYXID_CLIENT_SECRET = "client", "client-secret"
    settings.TRUSTED_CLIENTS = set()
    for check in ("check_database", "check_stored_data", "check_processes"):
        monkeypatch.setattr(services, check, list)

    def run(credential="", *options):
        monkeypatch.setenv(CREDENTIAL_VARIABLE, credential)
        output, status = StringIO(), 0
        try:
            call_command("doctor", "--no-input", *options, stdout=output)
        except SystemExit as ending:
            status = ending.code
        words = " ".join(output.getvalue().split())
        assert "broke off" not in words
        assert not credential or credential.strip()[-24:] not in words
        return status, words

    return run


@pytest.fixture
def impostor(settings):
    """Points NYXID_URL at a server that gives these answers. Returns the headers that it got."""
    with ExitStack() as servers:

        def start(answer, skew=0, tls=None):
            received = []

            class Handler(BaseHTTPRequestHandler):
                def do_GET(self):
                    received.append(self.headers)
                    status, body, headers = answer(self.path)
                    self.send_response_only(status)
                    date = formatdate(time.time() + skew, usegmt=True)
                    for name, value in ({"Date": date} | headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

                def log_message(self, *args):
                    pass

            server = servers.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            servers.callback(server.shutdown)
            settings.NYXID_URL = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
            return received

        yield start


@pytest.fixture
def like_nyxid(sandbox, settings):
    """The sandbox's public documents, with changes."""
    documents = {path: httpx.get(sandbox.url + path, trust_env=False).json() for path in PUBLIC}

    def answers(**changes):
        return lambda path: (200, documents[path] | {"issuer": settings.NYXID_URL} | changes, {})

    return answers


def test_it_only_reads(doctor, sandbox, owner, tracker):
    token, anonymous = sandbox.token(owner), len(sandbox.nyxid_requests(None))

    with CaptureQueriesContext(connection) as queries:
        status, words = doctor(token)

    assert status == 0, words
    assert f"an access token of the subject {owner.id}. It cannot decide approvals." in words
    assert "1 of 1 listed services can be used" in words
    assert f"{len(tracker.operation_ids)} operations are understood" in words
    routes = [
        "keys",
        "mcp/config",
        "catalog",
        "user-services",
        "approvals/service-configs",
        "api-keys",
    ]
    requests = [(each["method"], each["path"]) for each in sandbox.nyxid_requests(owner)]
    assert requests == [("GET", f"/api/v1/{route}") for route in routes]
    public = {(each["method"], each["path"]) for each in sandbox.nyxid_requests(None)[anonymous:]}
    assert public == {("GET", path) for path in PUBLIC}
    assert tracker.proxy_requests() == []
    assert not queries


CREDENTIALS = {
    "key": (lambda s, u: s.key(u), 0, "Keys for schedules: NyxID does not offer this to an Agent"),
    "pasted key": (lambda s, u: f'\ufeff"Bearer {s.key(u)}"\r\n', 0, "It is an Agent Key"),
    "key for nothing": (lambda s, u: s.key(u, services=[]), 0, "warn No service is visible"),
    "key without proxy": (lambda s, u: s.key(u, scopes="read"), 1, "lacks the scope `proxy`"),
    "scheduled key": (lambda s, u: s.key(u, scheduled=True), 1, "It is a scheduled key"),
    "unknown key": (lambda s, u: KEY, 1, "NyxID does not accept this credential"),
    "app's token": (lambda s, u: s.token(u, client_id="app"), 0, "It cannot decide approvals"),
    "token without proxy": (lambda s, u: s.token(u, scope="openid"), 1, "lacks the scope `proxy`"),
    "expired token": (lambda s, u: s.token(u, ttl=-5), 1, "The token has expired"),
    "other issuer": (
        lambda s, u: s.token(u, claims={"iss": "https://other.test"}),
        1,
        "The token's issuer, https://other.test, is not",
    ),
    "other audience": (
        lambda s, u: s.token(u, claims={"aud": "https://other.test"}),
        1,
        "meant for https://other.test",
    ),
    # So near its end that a call would refresh it.
    "delegation": (
        lambda s, u: s.token(u, "delegation", scope="proxy:* account:read", ttl=100),
        0,
        "typed calls: NyxID does not offer this to a delegation token",
    ),
    "plain delegation": (lambda s, u: s.token(u, "delegation"), 1, "with account:read"),
    "relay": (lambda s, u: s.token(u, "relay"), 1, "does not offer this to a relay token"),
    "service account": (lambda s, u: s.token(u, "service_account"), 1, "a service account's"),
    "password": (lambda s, u: "correct horse\nbattery staple", 1, "It was not sent"),
    "cut token": (lambda s, u: s.token(u)[:70], 1, "It was not sent"),
}


@pytest.mark.parametrize("name", CREDENTIALS)
def test_each_kind_of_credential(doctor, sandbox, owner, tracker, name):
    make, expected_status, expected = CREDENTIALS[name]

    status, words = doctor(make(sandbox, owner))

    assert expected in words
    assert status == expected_status, words
    assert {each["method"] for each in sandbox.nyxid_requests(owner)} <= {"GET"}
    assert tracker.proxy_requests() == []


def test_it_says_why_a_service_or_operation_is_left_out(doctor, sandbox, owner, echo, tracker):
    tracker.update(status="expired")

    status, words = doctor(sandbox.token(owner))

    assert status == 0
    assert f"{tracker.slug} has an expired credential. -> Ask its owner to reconnect" in words
    assert "it has no API description" in words


OLD_REFUSAL = {"error": "forbidden", "error_code": 1002, "message": "API keys cannot access this"}


@pytest.mark.parametrize(
    ("path", "fault", "expected_status", "expected"),
    [
        ("/keys", {"status": 403, "json": OLD_REFUSAL}, 1, "Older versions of NyxID do"),
        ("/keys", {"status": 403, "text": "Blocked"}, 1, "proxy, firewall or login wall"),
        ("/keys", {"status": 200, "text": "<html>"}, 1, "with a web page"),
        ("/keys", {"status": 200, "json": {"items": []}}, 1, "no list of keys. -> This NyxID is"),
        ("/keys", {"status": 200, "json": {"keys": [{"id": 1}]}}, 1, "without a usable id"),
        ("/keys", {"drop": True}, 1, "The connection broke"),
        ("/keys", {"status": 429, "text": "Slow"}, 1, "Wait a minute"),
        ("/mcp/config", {"status": 404, "text": "No"}, 1, "there is no such route. -> Upgrade"),
        ("/mcp/config", {"status": 200, "json": {"services": []}}, 1, "not contract version 1.0"),
        ("/catalog", {"status": 502, "text": "Bad"}, 0, "warn Suggesting services to connect"),
    ],
)
def test_a_route_that_is_amiss(doctor, sandbox, owner, path, fault, expected_status, expected):
    sandbox.fault(owner, path, times=9, **fault)

    status, words = doctor(sandbox.key(owner))

    assert expected in words
    assert status == expected_status


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("0.7.1", "warn It is version 0.7.1. Everything works from 0.23.3."),
        ("0.23.2", "warn It is version 0.23.2."),
        ("0.23.3", "ok It is version 0.23.3."),
        ("0.100.0-rc.1", "ok It is version 0.100.0."),
        ("nightly", "note GET /health does not give its version."),
        (None, "note GET /health does not give its version."),
    ],
)
def test_it_says_what_an_older_nyxid_cannot_do(doctor, impostor, like_nyxid, version, expected):
    impostor(like_nyxid(version=version))

    status, words = doctor()

    assert (status, expected in words) == (0, True), words
    assert ("An Agent Key cannot list services" in words) == expected.startswith("warn")
    assert "NyxID offers what sign-in needs" in words


@pytest.mark.parametrize(
    ("version", "trusted", "expected_status", "expected"),
    [
        ("0.7.1", "first-party", 1, "FIX AEVATAR_TRUSTED_CLIENTS has `first-party`, and this"),
        (None, "first-party", 0, "warn AEVATAR_TRUSTED_CLIENTS has `first-party`. If this"),
        ("0.23.3", "first-party", 0, "note AEVATAR_TRUSTED_CLIENTS has `first-party`, so an"),
        ("0.7.1", "console", 0, "may never be recognised"),
    ],
)
def test_trusting_tokens_is_weighed_against_what_they_name(
    doctor, impostor, like_nyxid, settings, version, trusted, expected_status, expected
):
    impostor(like_nyxid(version=version))
    settings.TRUSTED_CLIENTS = {trusted}

    status, words = doctor()

    assert (status, expected in words) == (expected_status, True), words


def test_a_credential_that_nyxid_quotes_is_hidden_even_when_cut_short(doctor, sandbox, owner):
    token = sandbox.token(owner)
    quoting = {"error": "unauthorized", "error_code": 1001, "message": f"Bad token {token}"}
    sandbox.fault(owner, "/keys", times=2, status=401, json=quoting)

    _, words = doctor(token)

    assert "Bad token [hidden]" in words
    assert token[:20] not in words


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (
            (200, "\n<!doctype html>", {}),
            "with a web page, where a JSON object belongs. -> Set NYX",
        ),
        ((200, [], {}), "with something else"),
        ((200, {"hello": 1}, {}), "it names no issuer"),
        ((200, {"issuer": "x", "keys": []}, {}), "no usable RSA key"),
        ((200, "{" * 300_000, {}), "too large"),
        ((404, "", {}), "there is no such route"),
        ((401, "", {}), "login wall"),
        ((503, "", {}), "is failing"),
        ((308, "", {"Location": f"https://n.test{DISCOVERY}"}), "set NYXID_URL=https://n.test "),
        ((302, "", {"Location": "https://a:b@sso.test/in?t=1"}), "to https://sso.test/in, and"),
        ((302, "", {}), "redirected to nowhere"),
    ],
)
def test_an_address_that_is_not_nyxid_gets_no_credential(doctor, impostor, answer, expected):
    received = impostor(lambda path: answer)

    status, words = doctor(KEY)

    assert status == 1
    assert expected in words
    assert received
    assert not any(KEY in str(headers) for headers in received)


def test_an_address_that_leads_nowhere(doctor, settings, sandbox):
    for url, expected in (
        (f"http://127.0.0.1:{free_port()}", "Nothing is listening at 127.0.0.1"),
        (sandbox.url.replace("http", "https"), "does not speak TLS"),
        (f"{sandbox.url}/api/v1", f"Set NYXID_URL={sandbox.url} "),
        (f"{sandbox.url}/console", "there is no such route"),
        (f"{sandbox.url}/\x1b[0m", "a stray or invisible character"),
        (f"{sandbox.url}?tab=keys", "a query or a fragment"),
    ):
        settings.NYXID_URL = url
        status, words = doctor()
        assert (status, expected in words) == (1, True), words


def test_a_name_that_is_not_found(doctor, settings):
    settings.NYXID_URL = "http://nyxid.invalid"

    with mock.patch("socket.getaddrinfo", side_effect=socket.gaierror(socket.EAI_NONAME, "No")):
        _, words = doctor()

    assert "The name nyxid.invalid is not found" in words
    assert "NYXID_URL is plain http" in words
    assert "Set AEVATAR_PUBLIC_URL" in words


def test_a_certificate_that_is_not_trusted(doctor, impostor, like_nyxid, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=nyxid")
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    pem = serialization.Encoding.PEM
    (tmp_path / "pem").write_bytes(
        unsigned.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pem")
    impostor(like_nyxid(), tls=tls)

    assert "is not trusted: self" in doctor()[1]


@pytest.mark.parametrize(
    ("changes", "skew", "expected_status", "expected"),
    [
        ({"issuer": "https://nyxid.test"}, 0, 0, "warn It calls itself https://nyxid.test"),
        ({}, 600, 1, "s behind NyxID's"),
        ({}, -600, 1, "s ahead of NyxID's"),
        ({"authorization_endpoint": None}, 0, 1, "names no authorization_endpoint"),
        ({"scopes_supported": ["openid", "profile"]}, 0, 0, "not list email in scopes"),
    ],
)
def test_a_nyxid_that_differs(
    doctor, impostor, like_nyxid, changes, skew, expected_status, expected
):
    impostor(like_nyxid(**changes), skew)

    status, words = doctor()

    assert expected in words
    assert status == expected_status


def test_half_a_sign_in_client(doctor, settings):
    settings.NYXID_CLIENT_SECRET = ""

    status, words = doctor()

    assert status == 1
    assert "NYXID_CLIENT_SECRET is not set" in words
    assert f"{settings.PUBLIC_URL}/auth/callback" in words


CHECK = tool("get_check_word", topic="doctor")


@pytest.mark.parametrize("kind", providers.EVERY)
def test_the_model_calls_a_tool_and_gets_no_nyxid_credential(
    doctor, provider, sandbox, owner, kind
):
    model, key = provider(kind, CHECK), sandbox.key(owner)

    status, words = doctor(key)

    assert (status, len(model.requests)) == (0, 2), words
    assert f"ok {kind.model} called a tool" in words
    assert "ok It read the tool's result" in words
    assert not any(key in f"{each['headers']}{each['body']}" for each in model.requests)


def test_a_model_that_calls_no_tool_or_refuses_its_key(doctor, provider, settings):
    model = provider(providers.OpenAI)
    assert (doctor("", "--no-model")[0], model.requests) == (0, [])

    status, words = doctor()
    assert (status, "did not call the tool" in words) == (1, True)

    model.answer = f"<tool_call>{json.dumps(CHECK)}</tool_call>"
    assert "passed it on as text" in doctor()[1]

    settings.LLM_API_KEY = "wrong"
    status, words = doctor()
    assert (status, "-> Set AEVATAR_LLM_API_KEY" in words) == (1, True)
    assert providers.KEY[:11] not in words


def test_nyxids_gateway_is_tried_only_with_a_credential(doctor, settings, sandbox, owner):
    settings.LLM_MODEL = MODEL
    in_order(owner, calls(CHECK), says("I forget."))

    assert "was not tried" in doctor()[1]
    assert asked(owner) == []

    status, words = doctor(sandbox.key(owner))
    assert (status, len(asked(owner))) == (0, 2)
    assert "warn It was sent the tool's result" in words
