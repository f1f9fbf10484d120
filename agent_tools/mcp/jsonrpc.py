"""The subset of JSON-RPC 2.0 that MCP uses."""

from dataclasses import dataclass
from typing import Any

from foundation.refusals import Refusal
from foundation.text import json_text

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
UNSUPPORTED_REVISION = -32022

Json = dict[str, Any]


class ProtocolError(Exception):
    def __init__(self, code: int, message: str, data: Any = None, *, status: int = 200) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})
        self.status = status

    @classmethod
    def of(cls, refusal: Refusal, *, status: int = 200) -> "ProtocolError":
        """Convert a refusal. The message includes its next action, since hosts show only that."""
        code = INTERNAL_ERROR if refusal.status_code >= 500 else INVALID_REQUEST
        message = f"{refusal.message} {refusal.next_action}"
        return cls(code, message, refusal.document(), status=status)

    def answer_to(self, message: Any) -> Json:
        return {"jsonrpc": "2.0", "id": _id_of(message), "error": self.error}


@dataclass(frozen=True)
class Request:
    id: str | int
    method: str
    params: Json
    meta: Json

    def answer(self, result: Json) -> Json:
        return {"jsonrpc": "2.0", "id": self.id, "result": result}

    def text(self, name: str) -> str:
        if not isinstance(value := self.params.get(name), str):
            raise ProtocolError(INVALID_PARAMS, f"`params.{name}` must be a string.")
        return value


def read_request(message: Any) -> Request | None:
    """Parse a message. Return None for a notification or a response, which get no answer."""
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise invalid_request('A message must be an object with `"jsonrpc": "2.0"`.')
    if "method" not in message and ("result" in message or "error" in message):
        return None
    if not isinstance(method := message.get("method"), str):
        raise invalid_request("`method` must be a string.")
    if "id" not in message:
        if method.startswith("notifications/"):
            return None
        raise invalid_request("A request needs an `id`. Nothing was run.")
    if (request_id := _id_of(message)) is None:
        raise invalid_request("`id` must be a string or an integer.")
    params = _object(message, "params")
    return Request(request_id, method, params, _object(params, "_meta"))


def encoded(message: Any) -> bytes:
    # A provider may cut a character in half. Even escaped, that makes clients drop the message.
    return json_text(message).encode(errors="replace")


def invalid_request(message: str) -> ProtocolError:
    return ProtocolError(INVALID_REQUEST, message, status=400)


def _id_of(message: Any) -> str | int | None:
    request_id = message.get("id") if isinstance(message, dict) else None
    return request_id if type(request_id) in (str, int) else None


def _object(holder: Json, name: str) -> Json:
    if (value := holder.get(name)) is None:
        return {}
    if not isinstance(value, dict):
        raise ProtocolError(INVALID_PARAMS, f"`{name}` must be an object.", status=400)
    return value
