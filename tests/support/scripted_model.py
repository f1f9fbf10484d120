"""An OpenAI-style chat server for the examples. It answers with what its `script` yields."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append((self.path, self.headers["Authorization"], request))
        message = {"role": "assistant", **next(self.server.script)}
        for call in message.get("tool_calls", []):
            call["id"] = f"call-{len(self.server.heard) - 1}"
        reason = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": reason}
        completion = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(completion | {"choices": [choice]}).encode())


class ScriptedModel(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.heard = []

    def environment(self, gateway, key):
        return {
            "AEVATAR_URL": gateway,
            "AEVATAR_KEY": key,
            "OPENAI_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1",
            "OPENAI_API_KEY": "model-key",
            "OPENAI_MODEL": "scripted",
        }

    def last_result(self):
        """The gateway's document, out of whatever a framework wraps a failure in."""
        content = self.heard[-1][2]["messages"][-1]["content"]
        result = json.loads(content if isinstance(content, str) else content[0]["text"])
        return json.loads(result["error"]) if "error" in result else result


@pytest.fixture
def model():
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def calling(name, arguments):
    function = {"name": f"nyxid_{name}", "arguments": arguments}
    return {"content": None, "tool_calls": [{"type": "function", "function": function}]}
