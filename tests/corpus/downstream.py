"""The service behind the sandbox: it gives a case's canned answers, and notes each request."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UNKNOWN = {"status": 404, "json": {"message": "The case has no answer for this request."}}


class Downstream(ThreadingHTTPServer):
    # A fan-out connects all at once.
    request_queue_size = 256

    def __init__(self, answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = {f"{answer['method']} {answer['path']}": answer for answer in answers}
        self.requests = []


@contextmanager
def serving(answers):
    with Downstream(answers) as downstream:
        threading.Thread(target=downstream.serve_forever, args=[0.01]).start()
        try:
            yield downstream
        finally:
            downstream.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = f"{self.command} {self.path.partition('?')[0]}"
        self.server.requests.append(request)
        answer = self.server.answers.get(request, UNKNOWN)
        body = json.dumps(answer["json"]).encode()
        self.send_response(answer["status"])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *args):
        pass
