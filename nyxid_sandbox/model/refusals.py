"""The requests that a model's provider refuses. NyxID passes its answer on."""

from aiohttp import web
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from nyxid_sandbox.model import anthropic
from nyxid_sandbox.wire import Json

_TEXT = {"type": "string"}
_NAME = {"type": "string", "pattern": "^[a-zA-Z0-9_-]{1,64}$"}


def _object(*required: str, **properties: Json) -> Json:
    return {"type": "object", "required": list(required), "properties": properties}


def _nonempty_list(item: Json) -> Json:
    return {"type": ["array", "null"], "minItems": 1, "items": item}


_CALL = _object(
    "id",
    "type",
    "function",
    id=_TEXT,
    type={"const": "function"},
    function=_object("name", "arguments", name=_TEXT, arguments=_TEXT),
)
_MESSAGE = _object(
    "role",
    role={"enum": ["system", "developer", "user", "assistant", "tool"]},
    content={"type": ["string", "array", "null"], "items": _object("type", text=_TEXT)},
    tool_calls=_nonempty_list(_CALL),
    tool_call_id=_TEXT,
)
_TOOL = _object(
    "type", "function", type={"const": "function"}, function=_object("name", name=_NAME)
)
_REQUEST = Draft202012Validator(
    _object(
        "messages",
        messages=_nonempty_list(_MESSAGE) | {"type": "array"},
        tools=_nonempty_list(_TOOL) | {"maxItems": 128},
        stream={"type": ["boolean", "null"]},
        stream_options={"type": ["object", "null"]},
    )
)


def refusal_of(request: Json) -> web.Response | None:
    is_anthropic = request["model"].startswith("claude-")
    problem = (
        anthropic.problem_with(request)
        if is_anthropic
        else _malformed(request) or _unpaired_tool_call_error(request)
    )
    if not problem:
        return None
    error = {"type": "invalid_request_error", "message": problem}
    if is_anthropic:
        return web.json_response({"type": "error", "error": error}, status=400)
    return web.json_response({"error": error | {"param": None, "code": None}}, status=400)


def _malformed(request: Json) -> str | None:
    if problem := best_match(_REQUEST.iter_errors(request)):
        return f"Invalid '{problem.json_path.removeprefix('$.')}': {problem.message[-200:]}"
    if request.get("stream_options") is not None and not request.get("stream"):
        return "'stream_options' needs 'stream'"
    if request.get("tool_choice") is not None and not request.get("tools"):
        return "'tool_choice' needs 'tools'"
    for position, message in enumerate(request["messages"]):
        calls_tools = message["role"] == "assistant" and message.get("tool_calls")
        if message.get("content") is None and not calls_tools:
            return f"messages[{position}] has neither 'content' nor an assistant's 'tool_calls'"
    return None


def _unpaired_tool_call_error(request: Json) -> str | None:
    waiting: list[str] = []
    for position, message in enumerate(request["messages"]):
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return f"messages[{position}] has the role 'tool' but answers no 'tool_calls'"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        elif message["role"] == "assistant":
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
    if waiting:
        return f"These 'tool_calls' are not followed by a 'tool' message: {', '.join(waiting)}"
    return None
