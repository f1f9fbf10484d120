"""Assembles a model's answer from OpenAI's streamed chunks. It does no I/O."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from connected_services.llm import providers, reasoning
from connected_services.llm.reasoning import Json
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
    # Such as Gemini's thought signature.
    reasoning: Json = field(default_factory=dict)


@dataclass
class Assembly:
    """The answer assembled so far. Anything with an unexpected shape is ignored."""

    finish_reason: str = ""
    # Of the request and the answer together. Zero if the server does not say.
    tokens: int = 0
    tool_calls: list[ToolCall] = field(default_factory=list)
    # The model declined, and its text says so.
    has_refused: bool = False
    _fields: Json = field(default_factory=dict)
    _blocks: list[Any] = field(default_factory=list)
    _tags: reasoning.Tags = field(default_factory=reasoning.Tags)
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

    def flush(self) -> Iterator[Delta]:
        """Yield the text that was held back, once there are no more chunks."""
        yield from self._whole_characters(*self._tags.flush())
        if unpaired := self._characters.decode(b"", final=True):
            yield Delta("text", unpaired)

    def kept_reasoning(self, model: str) -> reasoning.Kept | None:
        calls = [call.reasoning for call in self.tool_calls]
        if not (self._fields or any(calls) or self._blocks or self._tags.section):
            return None
        return reasoning.Kept(
            model=model,
            provider=providers.of(model).name,
            fields=self._fields,
            calls=calls,
            blocks=self._blocks,
            tagged="".join(self._tags.section),
        )

    def _deltas(self, delta: Json) -> Iterator[Delta]:
        reasoning.collect(self._fields, delta)
        thought = _text(delta, "reasoning_content") or _text(delta, "reasoning")
        content = delta.get("content")
        for block in content if isinstance(content, list) else ():
            if _text(block, "type") == "thinking":
                reasoning.add_blocks(self._blocks, [block])
                thought += _text_in(block.get("thinking"))
        self.has_refused |= bool(refusal := _text(delta, "refusal"))
        tagged, said = self._tags.split(_text_in(content) or refusal)
        yield from self._whole_characters(thought + tagged, said)

    def _whole_characters(self, thought: str, said: str) -> Iterator[Delta]:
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
        reasoning.collect(call.reasoning, fragment)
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


def _text_in(content: Any) -> str:
    """Return a string, or the text of a list of blocks."""
    if isinstance(content, list):
        return "".join(_text(block, "text") for block in content if _text(block, "type") == "text")
    return content if isinstance(content, str) else ""


def _text(fields: Any, name: str) -> str:
    value = fields.get(name) if isinstance(fields, dict) else None
    return value if isinstance(value, str) else ""
