"""The model's scripted replies, each with the conditions that a request must meet."""

from dataclasses import dataclass, field

from nyxid_sandbox.wire import Json


@dataclass
class ModelScript:
    lines: list[Json] = field(default_factory=list)

    def take(self, request: Json) -> Json | None:
        """Return the first line whose conditions all hold, and count one use of it."""
        for line in self.lines:
            if line.get("times") != 0 and _matches(line, request):
                if line.get("times") is not None:
                    line["times"] -= 1
                return line
        return None


def _matches(line: Json, request: Json) -> bool:
    messages = request["messages"]
    offered = [tool.get("function", tool)["name"] for tool in request.get("tools") or ()]
    return (
        line.get("when", "") in str(messages)
        and line.get("last", "") in _text_of(messages[-1])
        and line.get("round") in (None, _round(messages))
        and line.get("offered") in (None, *offered)
    )


def _text_of(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text") or str(part.get("content", "")) for part in content)


def _round(messages: list[Json]) -> int:
    answers = 0
    for message in messages:
        answers = 0 if _is_prompt(message) else answers + (message["role"] == "assistant")
    return answers


def _is_prompt(message: Json) -> bool:
    match message:
        # Anthropic takes a tool's result as the user's message.
        case {"content": [{"type": "tool_result"}, *_]}:
            return False
    return bool(message["role"] == "user")
