"""A request to a model, and the body that its provider accepts. It does no I/O."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from connected_services.llm import anthropic_format, providers, responses_format
from connected_services.llm.providers import Format, Provider
from connected_services.llm.reasoning import Json

# Google's placeholder for a call that its model did not make.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_BOUNDS = ("minimum", "maximum", "maxLength", "maxItems")


@dataclass(frozen=True)
class Request:
    """Messages and tools are in the form of chat completions, whatever the provider."""

    model: str
    messages: list[Json]
    tools: list[Json] = field(default_factory=list)
    max_tokens: int | None = None
    temperature: float | None = None
    streams: bool = False

    @property
    def provider(self) -> Provider:
        return providers.of(self.model)

    @property
    def path(self) -> str:
        return "/responses" if self.provider.format is Format.RESPONSES else "/chat/completions"

    def body(self) -> Json:
        provider = self.provider
        messages = [_completed(each, provider) for each in _with_ids(self.messages, provider)]
        tools = self.tools if provider.shows_bounds else _with_bounds_in_words(self.tools)
        if provider.format is Format.RESPONSES:
            body = responses_format.body(messages, tools, self.max_tokens)
        elif provider.format is Format.ANTHROPIC_REQUEST:
            body = anthropic_format.body(messages, tools, self.max_tokens)
        else:
            body = {"messages": messages, "tools": tools}
            body[provider.token_limit_field] = self.max_tokens
            if self.streams and provider.takes_stream_options:
                body["stream_options"] = {"include_usage": True}
        body |= {"stream": self.streams or None, "temperature": self.temperature}
        # An option that is not set is left to the server: some models refuse any but their own.
        given = {name: value for name, value in body.items() if value not in (None, [])}
        return {"model": self.model, **given}


def _with_ids(messages: list[Json], provider: Provider) -> Iterator[Json]:
    """Replace the call ids that an earlier round used, or that only another provider accepts."""
    used: set[str] = set()
    newest: dict[str, str] = {}
    for message in messages:
        if message["role"] == "tool":
            yield message | {"tool_call_id": newest[message["tool_call_id"]]}
        elif calls := message.get("tool_calls"):
            for call in calls:
                call_id = call["id"]
                while call_id in used or not re.fullmatch(provider.call_ids, call_id):
                    call_id = hashlib.sha256(f"{len(used)}:{call_id}".encode()).hexdigest()[:9]
                used.add(call_id)
                newest[call["id"]] = call_id
            yield message | {"tool_calls": [call | {"id": newest[call["id"]]} for call in calls]}
        else:
            yield message


def _completed(message: Json, provider: Provider) -> Json:
    """Fill in what the provider requires of a message for which no reasoning was kept."""
    if provider.needs_reasoning_content and message["role"] == "assistant":
        return {"reasoning_content": ""} | message
    if provider.needs_thought_signature and (calls := message.get("tool_calls")):
        return message | {"tool_calls": [{"extra_content": _UNSIGNED} | calls[0], *calls[1:]]}
    return message


def _with_bounds_in_words(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_bounds_in_words(each) for each in value]
    if not isinstance(value, dict):
        return value
    worded = {name: _with_bounds_in_words(each) for name, each in value.items()}
    bounds = [f"{name} {value[name]}" for name in _BOUNDS if type(value.get(name)) in (int, float)]
    if bounds:
        worded["description"] = f"{value.get('description', '')} ({', '.join(bounds)})".lstrip()
    return worded
