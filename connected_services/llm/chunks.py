"""Assembles a model's answer from OpenAI's streamed chunks. It does no I/O."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from foundation.text import compact_json

Kind = Literal["text", "reasoning"]


class Delta(NamedTuple):
    kind: Kind
    text: str


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass
class Assembly:
    """The answer assembled so far. Anything with an unexpected shape is ignored."""

    finish_reason: str = ""
    # Of the request and the answer together. Zero if the server does not say.
    tokens: int = 0
    tool_calls: list[ToolCall] = field(default_factory=list)
    _numbered: dict[int, ToolCall] = field(default_factory=dict)
    # JSON may split a character's two surrogates between chunks.
    _characters: codecs.IncrementalDecoder = field(
        default_factory=lambda: codecs.getincrementaldecoder("utf-16-le")("replace")
    )

    def add_chunk(self, chunk: Any) -> Iterator[Delta]:
        """Add a chunk, or a whole completion that was not streamed, and yield its new text."""
        match chunk:
            case {"usage": {"prompt_tokens": int(read), "completion_tokens": int(written)}}:
                self.tokens = read + written
        match chunk:
            case {"choices": [{"finish_reason": str(reason)}, *_]} if reason:
                self.finish_reason = reason
        match chunk:
            case {"choices": [{"delta": dict(delta)} | {"message": dict(delta)}, *_]}:
                yield from self._deltas(delta)
                if isinstance(fragments := delta.get("tool_calls"), list):
                    for fragment in fragments:
                        self._add_to_call(fragment)

    def _deltas(self, delta: dict[str, Any]) -> Iterator[Delta]:
        thought = _text(delta, "reasoning_content") or _text(delta, "reasoning")
        said = _text(delta, "content") or _text(delta, "refusal")
        for kind, text in (Delta("reasoning", thought), Delta("text", said)):
            if whole := self._characters.decode(text.encode("utf-16-le", "surrogatepass")):
                yield Delta(kind, whole)

    def _add_to_call(self, fragment: Any) -> None:
        if not isinstance(fragment, dict):
            return
        call_id, index = _text(fragment, "id"), fragment.get("index")
        function, number = fragment.get("function"), index if isinstance(index, int) else 0
        call, name = self._numbered.get(number), _text(function, "name")
        # Some servers give every call the index 0, or none.
        if call is None or (call_id != call.id if call_id else name and index is None):
            call = self._numbered[number] = ToolCall(call_id)
            self.tool_calls.append(call)
        call.name = call.name or name
        match function:
            case {"arguments": str(piece)}:
                call.arguments += piece
            case {"arguments": dict(parsed)}:
                call.arguments = compact_json(parsed).decode()


def event_data(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the `data` lines of a stream of server-sent events."""
    # Only CR and LF end a line: JSON may contain U+2028.
    unfinished = bytearray()
    for piece in pieces:
        for part in piece.splitlines(keepends=True):
            unfinished += part
            if part.endswith((b"\r", b"\n")):
                if unfinished.startswith(b"data:"):
                    yield bytes(unfinished.removeprefix(b"data:").strip())
                unfinished.clear()


def _text(fields: Any, name: str) -> str:
    value = fields.get(name) if isinstance(fields, dict) else None
    return value if isinstance(value, str) else ""
