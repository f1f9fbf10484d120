"""A script's line as an OpenAI chat completion, whole or in chunks."""

import json
import math
import re
import secrets
import time
from collections.abc import Iterator

from nyxid_sandbox.wire import Json, new_id

CHARS_PER_TOKEN = 4
ARGUMENT_CHUNKS = 3
# Keeps a very long answer from taking thousands of writes.
MAX_TEXT_CHUNKS = 50

# Text, a pause in seconds, or `{"reasoning": text}`.
Piece = str | float | Json


class Completion:
    def __init__(self, line: Json, request: Json) -> None:
        self._request = request
        self._head = {
            "id": f"chatcmpl-{new_id()}",
            "created": int(time.time()),
            "model": request["model"],
        }
        self._pieces: list[Piece] = line.get("pieces") or _words(line.get("answer", ""))
        self._text = "".join(piece for piece in self._pieces if isinstance(piece, str))
        self._calls = [_call(each) for each in line.get("tool_calls", ())]
        self._finish_reason = line.get("finish_reason", "tool_calls" if self._calls else "stop")
        usage = line.get("usage") or self._estimated_usage()
        self._usage = usage | {"total_tokens": sum(usage.values())}

    @property
    def seconds(self) -> float:
        return sum(piece for piece in self._pieces if isinstance(piece, int | float))

    def whole(self) -> Json:
        message: Json = {"role": "assistant", "content": self._text}
        if self._calls:
            message |= {"content": self._text or None, "tool_calls": self._calls}
        if thoughts := [piece["reasoning"] for piece in self._pieces if isinstance(piece, dict)]:
            message["reasoning_content"] = "".join(thoughts)
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason}
        return self._head | {"object": "chat.completion", "choices": [choice], "usage": self._usage}

    def chunks(self) -> Iterator[Json | float]:
        """Yield the chunks before the finish reason. A number is a pause in seconds."""
        content = None if self._calls and not self._text else ""
        yield self._chunk({"role": "assistant", "content": content})
        for piece in self._pieces:
            if isinstance(piece, str):
                yield self._chunk({"content": piece})
            elif isinstance(piece, dict):
                yield self._chunk({"content": None, "reasoning_content": piece["reasoning"]})
            else:
                yield piece
        for index, call in enumerate(self._calls):
            opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
            yield self._chunk({"tool_calls": [opening]})
            for part in _parts(call["function"]["arguments"]):
                delta = {"index": index, "function": {"arguments": part}}
                yield self._chunk({"tool_calls": [delta]})

    def closing_chunks(self) -> Iterator[Json]:
        yield self._chunk({}, self._finish_reason)
        if self._reports_usage:
            yield self._chunk({}) | {"choices": [], "usage": self._usage}

    @property
    def _reports_usage(self) -> bool:
        return bool((self._request.get("stream_options") or {}).get("include_usage"))

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        chunk = self._head | {"object": "chat.completion.chunk", "choices": [choice]}
        return chunk | {"usage": None} if self._reports_usage else chunk

    def _estimated_usage(self) -> Json:
        prompt = json.dumps([self._request["messages"], self._request.get("tools")])
        said = self._text + "".join(json.dumps(call["function"]) for call in self._calls)
        return {
            "prompt_tokens": math.ceil(len(prompt) / CHARS_PER_TOKEN),
            "completion_tokens": math.ceil(len(said) / CHARS_PER_TOKEN),
        }


def _call(scripted: Json) -> Json:
    arguments = scripted.get("arguments", {})
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {
        "id": scripted.get("id", f"call_{secrets.token_hex(12)}"),
        "type": "function",
        "function": {"name": scripted["name"], "arguments": text},
    }


def _words(text: str) -> list[Piece]:
    return list(filter(None, re.split(r"(?<=\S)(?=\s)", text, maxsplit=MAX_TEXT_CHUNKS - 1)))


def _parts(text: str) -> list[str]:
    size = math.ceil(len(text) / ARGUMENT_CHUNKS) or 1
    return [text[start : start + size] for start in range(0, len(text), size)]
