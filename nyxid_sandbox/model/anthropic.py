"""What Anthropic refuses. NyxID takes out a request's system messages, and converts no more."""

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from nyxid_sandbox.wire import Json

_TEXT = {"type": "string"}
_NAME = {"type": "string", "pattern": "^[a-zA-Z0-9_-]{1,64}$"}


def _closed(*required: str, **properties: Json) -> Json:
    fields = {"required": list(required), "properties": properties}
    return {"type": "object", "additionalProperties": False, **fields}


def _block(type: str, **fields: Json) -> Json:
    return _closed("type", *fields, type={"const": type}, **fields)


_BLOCKS = [
    _block("text", text=_TEXT | {"pattern": r"\S"}),
    _block("tool_use", id=_NAME, name=_NAME, input={"type": "object"}),
    _block("tool_result", tool_use_id=_NAME, content=_TEXT),
]
_MESSAGE = _closed(
    "role",
    "content",
    role={"enum": ["system", "user", "assistant"]},
    content={"type": ["string", "array"], "minItems": 1, "items": {"anyOf": _BLOCKS}},
)
_INPUT_SCHEMA = {
    "type": "object",
    "required": ["type"],
    "properties": {"type": {"const": "object"}, "anyOf": False, "oneOf": False, "allOf": False},
}
_TOOL = _closed("name", "input_schema", name=_NAME, description=_TEXT, input_schema=_INPUT_SCHEMA)
_REQUEST = Draft202012Validator(
    _closed(
        "messages",
        model=_TEXT,
        messages={"type": "array", "minItems": 1, "items": _MESSAGE},
        tools={"type": "array", "items": _TOOL},
        max_tokens={"type": "integer", "minimum": 1},
        temperature={"type": "number", "minimum": 0, "maximum": 1},
        stream={"type": "boolean"},
    )
)


def problem_with(request: Json) -> str | None:
    if problem := best_match(_REQUEST.iter_errors(request)):
        return f"{problem.json_path.removeprefix('$.')}: {problem.message[-200:]}"
    waiting: list[str] = []
    used: list[str] = []
    for position, message in enumerate(request["messages"]):
        if sorted(_ids(message, "tool_use_id")) != sorted(waiting):
            return f"messages.{position}: each tool_use needs one tool_result in the next message"
        used += (waiting := _ids(message, "id"))
    if waiting:
        return "The last message's tool_use has no tool_result"
    return "tool_use ids must be unique" if len(set(used)) < len(used) else None


def _ids(message: Json, name: str) -> list[str]:
    blocks = message["content"] if isinstance(message["content"], list) else []
    return [block[name] for block in blocks if name in block]
