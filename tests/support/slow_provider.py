"""A provider behind the sandbox that holds every request until it is let go."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


@contextmanager
def slow_provider(sandbox, owner):
    held, let_go = [], threading.Event()

    class Provider(BaseHTTPRequestHandler):
        def do_POST(self):
            held.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            let_go.wait()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"id": 7}')

        do_GET = do_POST

        def log_message(self, *args):
            pass

    with _Server(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        service = sandbox.service(owner, base_url=f"http://127.0.0.1:{server.server_port}")
        try:
            yield SimpleNamespace(service=service, held=held, let_go=let_go)
        finally:
            let_go.set()
            server.shutdown()
