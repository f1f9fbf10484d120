"""Local servers for notifications: a real SMTP server, and HTTP mocks."""

import json
import threading
from contextlib import ExitStack
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.stack import free_port

WEBHOOK_SECRET = "a-long-webhook-secret"
SMTP_PASSWORD = "private-password"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        self.server.received.append((self.headers, body))
        # A failure quotes the address, as some services do.
        answer = self.server.answer if status == 200 else self.path.encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *args):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.received, self.status, self.answer = [], 200, b"ok"
        self.address = f"127.0.0.1:{self.server_port}"

    def events(self, type=None):
        found = [json.loads(body) for _, body in self.received]
        return [each for each in found if type is None or each["type"] == type]


@pytest.fixture
def receiver():
    with ExitStack() as servers:

        def start():
            server = servers.enter_context(Receiver())
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            servers.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def webhook(settings, receiver):
    server = receiver()
    settings.APPROVAL_WEBHOOK_URL = f"http://{server.address}/private-hook"
    settings.APPROVAL_WEBHOOK_SECRET = WEBHOOK_SECRET
    return server


class MailServer:
    """It wants a password, and defers mail for the addresses in `full`."""

    def __init__(self):
        self.port, self.received, self.full = free_port(), [], set()
        self.url = f"smtp://gateway:{SMTP_PASSWORD}@127.0.0.1:{self.port}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.full:
            return "452 Mailbox full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        assert session.authenticated
        email = message_from_bytes(envelope.content, policy=policy.default)
        self.received.append((envelope.rcpt_tos, email))
        return "250 OK"

    def recipients(self):
        return sorted(recipients for recipients, _ in self.received)


def _authenticate(server, session, envelope, mechanism, given):
    return AuthResult(success=given.password.decode() == SMTP_PASSWORD, handled=False)


@pytest.fixture
def smtp(settings):
    server = MailServer()
    controller = Controller(
        server,
        hostname="127.0.0.1",
        port=server.port,
        server_hostname="localhost",
        authenticator=_authenticate,
        auth_require_tls=False,
    )
    controller.start()
    settings.APPROVAL_EMAILS = True
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "gateway", SMTP_PASSWORD
    yield server
    controller.stop()
