"""The service behind NyxID's proxy, and the receiver of its callbacks."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Received:
    method: str
    target: str
    headers: Message
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        echo = self.server.echo
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        echo.received.append(Received(self.command, self.path, self.headers, body))
        if (reply := echo.replies.pop(0) if echo.replies else (200, {}, b"{}")) is None:
            return
        status, headers, content = reply
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *arguments):
        pass


class Echo:
    """It keeps what it receives, and answers `{}` unless it is told otherwise."""

    def __init__(self, url):
        self.url = url
        self.received, self.replies = [], []

    @property
    def only_request(self):
        (request,) = self.received
        return request

    def reply(self, status=200, body=b"{}", headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.replies.append((status, headers or {}, content))

    def hang_up(self):
        self.replies.append(None)


@contextmanager
def serving(address):
    host, _, port = address.partition(":")
    with ThreadingHTTPServer((host, int(port or 0)), _Handler) as server:
        server.echo = Echo(f"http://{host}:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.echo
        server.shutdown()
