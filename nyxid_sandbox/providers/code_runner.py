"""A stand-in for the service that runs code. It answers from a script, and executes nothing."""

import jwt
from jsonschema import Draft202012Validator
from yarl import URL

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.providers.builtin import BuiltInProvider, Refusal, json_body, route_of
from nyxid_sandbox.script import Script
from nyxid_sandbox.wire import Json, new_id

CATALOG_SLUG = "chrono-sandbox"

_PROGRAM = Draft202012Validator(
    {
        "type": "object",
        "required": ["language", "script"],
        "properties": {
            "language": {"enum": ["python", "javascript", "typescript", "bash"]},
            "script": {"type": "string"},
            "timeout_secs": {"type": "integer", "minimum": 1, "maximum": 600},
        },
    }
)
_UNSCRIPTED: Json = {
    "success": False,
    "output": {"stdout": "", "stderr": "The sandbox executes no code.\n", "exit_code": 1},
    "error": {"code": "EXECUTION_FAILED", "message": "No answer is scripted for this program"},
}


class CodeRunner(BuiltInProvider):
    base_url = URL("https://code.example.test")

    def __init__(self) -> None:
        super().__init__()
        self.script = Script()

    def answer(self, request: ProviderRequest) -> Reply:
        if route_of(request) != ("POST", "execute"):
            raise Refusal(404, "Not found")
        token = request.headers.get("x-nyxid-delegation-token")
        if not (token and "authorization" in request.headers):
            raise Refusal(401, "The route must forward the caller's token and inject one")
        scope = jwt.decode(token, options={"verify_signature": False})["scope"]
        if "sandbox:execute" not in scope.split():
            raise Refusal(403, "The delegation token lacks sandbox:execute")
        answer = self.script.answer_to(json_body(request, _PROGRAM)["script"]) or _UNSCRIPTED
        return Reply.of_json({"diagnostic_id": new_id()} | answer)
