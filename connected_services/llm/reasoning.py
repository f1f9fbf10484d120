"""Collects a model's reasoning apart from its answer, and puts it back in a later request."""

import re
from dataclasses import dataclass, field
from typing import Any, TypedDict

from connected_services.llm import providers
from connected_services.llm.providers import Replay
from foundation.limits import ARGUMENT_DEPTH
from foundation.text import is_deeper_than

Json = dict[str, Any]

# Servers add other fields, such as token ids, that mean nothing once chunks are joined.
_FIELDS = re.compile(r"reasoning|thinking|thought|extra_content$|provider_specific_fields$")
_TEXT_OF_BLOCKS = ("text", "summary", "thinking")
_TAGS = {"<think>": "</think>", "<thought>": "</thought>"}


class Kept(TypedDict):
    """What a message had besides its text and calls. This is a stored format."""

    model: str
    provider: str
    # The message's own reasoning fields, and those of each of its tool calls.
    fields: Json
    calls: list[Json]
    # Reasoning inside `content`: as blocks, or between tags before the text.
    blocks: list[Any]
    tagged: str


def collect(kept: Json, fragment: Json) -> None:
    """Add the reasoning fields of a streamed fragment to those of the fragments before it."""
    for name, value in fragment.items():
        if not _FIELDS.match(name) or value is None or is_deeper_than(value, ARGUMENT_DEPTH):
            continue
        match kept.get(name), value:
            case str(before), str() if not name.endswith("signature"):
                kept[name] = before + value
            case list() | None, list():
                add_blocks(kept.setdefault(name, []), value)
            case before, _:
                kept[name] = _merged(before, value)


def add_blocks(blocks: list[Any], pieces: list[Any]) -> None:
    """Join the pieces of each block, since a signature covers its block's whole text."""
    for piece in pieces:
        if is_deeper_than(piece, ARGUMENT_DEPTH):
            continue
        if not (blocks and _continues(blocks[-1], piece)):
            blocks.append(dict(piece) if isinstance(piece, dict) else piece)
            continue
        block = blocks[-1]
        for name, value in piece.items():
            match block.get(name), value:
                case (str(), str()) | (list(), list()) if name in _TEXT_OF_BLOCKS:
                    block[name] = block[name] + value
                case before, _:
                    block[name] = _merged(before, value)


def _continues(block: Any, piece: Any) -> bool:
    return (
        isinstance(block, dict)
        and isinstance(piece, dict)
        and all(block.get(name) == piece.get(name) for name in ("type", "index"))
        and piece.get("id") in (None, block.get("id"))
        and any(name in block for name in _TEXT_OF_BLOCKS)
        and not block.get("signature")
    )


def _merged(before: Any, value: Any) -> Any:
    if isinstance(before, dict) and isinstance(value, dict):
        return before | {name: _merged(before.get(name), each) for name, each in value.items()}
    return before if before is not None and value in (None, "") else value


@dataclass
class Tags:
    """Splits off the `<think>` section with which some servers begin a message's text."""

    # The section, tags included.
    section: list[str] = field(default_factory=list)
    _held: str = ""
    _closing: str = ""
    _has_answer_begun: bool = False

    def split(self, text: str) -> tuple[str, str]:
        """Return the reasoning and the answer in the next text. What may be a tag is held."""
        if self._has_answer_begun:
            return "", text
        text, self._held, thought = self._held + text, "", ""
        if not self.section:
            start = text.lstrip()
            if any(tag.startswith(start) and tag != start for tag in _TAGS):
                self._held = text
                return "", ""
            if opening := next(filter(start.startswith, _TAGS), ""):
                self.section.append(opening)
                text, self._closing = start.removeprefix(opening), _TAGS[opening]
        if self._closing:
            thought, closing, text = text.partition(self._closing)
            if closing:
                self._closing = ""
            elif (at := thought.rfind("<")) >= 0 and self._closing.startswith(thought[at:]):
                thought, self._held = thought[:at], thought[at:]
            self.section += [thought, closing]
        if self.section:
            text = text.lstrip()
        self._has_answer_begun = bool(text)
        return thought, text

    def flush(self) -> tuple[str, str]:
        held, self._held = self._held, ""
        return (held, "") if self._closing else ("", held)


def restored(message: Json, kept: Kept | None, model: str, *, is_this_turn: bool) -> Json:
    """Return an assistant's message with as much of its reasoning as the provider wants back."""
    provider, calls = providers.of(model), message.get("tool_calls", [])
    is_wanted = {
        Replay.NONE: False,
        Replay.THIS_TURN: is_this_turn,
        Replay.WITH_CALLS: bool(calls),
        Replay.ALL: True,
    }[provider.replay]
    # Another model would refuse this one's fields and signatures.
    if not (kept and is_wanted and (kept["model"], kept["provider"]) == (model, provider.name)):
        return message
    whole, text = dict(message), kept["tagged"] + (message["content"] or "")
    if kept["blocks"]:
        whole["content"] = kept["blocks"] + ([{"type": "text", "text": text}] if text else [])
    elif text:
        whole["content"] = text
    if provider.takes_reasoning_fields:
        whole |= kept["fields"]
        if calls and len(calls) == len(kept["calls"]):
            pairs = zip(calls, kept["calls"], strict=True)
            whole["tool_calls"] = [call | fields for call, fields in pairs]
    return whole
