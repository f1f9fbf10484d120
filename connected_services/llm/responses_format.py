"""Converts between chat completions and OpenAI's Responses API. It does no I/O."""

from collections.abc import Iterator
from typing import Any

from connected_services.llm.reasoning import Json

# The answer's items, in order. A reasoning item goes back with the item that followed it.
_ITEMS = "reasoning_items"
_FINISH_REASONS = {"max_output_tokens": "length", "content_filter": "content_filter"}


def body(messages: list[Json], tools: list[Json], max_tokens: int | None) -> Json:
    return {
        "input": [item for message in messages for item in _items(message)],
        # Strict, which is the default here, would make every argument required.
        "tools": [{"type": "function", **tool["function"], "strict": False} for tool in tools],
        "max_output_tokens": max_tokens,
        # The conversation is kept here, and not by the provider.
        "store": False,
        "include": ["reasoning.encrypted_content"] if tools else None,
    }


def _items(message: Json) -> Iterator[Json]:
    if message["role"] == "tool":
        call_id = message["tool_call_id"]
        yield {"type": "function_call_output", "call_id": call_id, "output": message["content"]}
        return
    calls = (
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    )
    if _ITEMS in message:
        for item in message[_ITEMS]:
            yield item | next(calls, {}) if item.get("type") == "function_call" else item
    elif message["content"]:
        yield {"role": message["role"], "content": message["content"]}
    yield from calls


def chunks(event: Any) -> Iterator[Json]:
    """Yield a streamed event, or a whole response, as chunks of a chat completion."""
    match event:
        case {"type": "response.output_text.delta", "delta": text}:
            yield _chunk(content=text)
        case {"type": "response.refusal.delta", "delta": text}:
            yield _chunk(refusal=text)
        case {"type": "response.output_item.done", "item": dict(item)}:
            yield _finished_item(item)
        case {"type": "response.completed" | "response.incomplete" | "response.failed"}:
            yield from _ending(event.get("response"))
        case {"type": "error"}:
            yield {"error": event.get("error") or event}
        case {"output": list(items)}:
            for item in items:
                if isinstance(item, dict):
                    yield from _text_of(item)
                    yield _finished_item(item)
            yield from _ending(event)
        case {"error": error}:
            yield {"error": error}


def _text_of(item: Json) -> Iterator[Json]:
    parts = item.get("content")
    for part in parts if isinstance(parts, list) else ():
        match part:
            case {"type": "output_text", "text": text}:
                yield _chunk(content=text)
            case {"type": "refusal", "refusal": text}:
                yield _chunk(refusal=text)


def _finished_item(item: Json) -> Json:
    if item.get("type") != "function_call":
        return _chunk(**{_ITEMS: [item]})
    function = {name: item.get(name) for name in ("name", "arguments")}
    # The call itself is stored with its step.
    place = {name: item[name] for name in ("type", "id") if name in item}
    call = {"id": item.get("call_id"), "function": function}
    return _chunk(tool_calls=[call], **{_ITEMS: [place]})


def _ending(response: Any) -> Iterator[Json]:
    match response:
        case {"usage": {"input_tokens": read, "output_tokens": written}}:
            yield {"usage": {"prompt_tokens": read, "completion_tokens": written}}
    match response:
        case {"error": dict(error)}:
            yield {"error": error}
        case {"status": "completed"}:
            yield {"choices": [{"finish_reason": "stop"}]}
        case {"incomplete_details": {"reason": str(reason)}} if reason in _FINISH_REASONS:
            yield {"choices": [{"finish_reason": _FINISH_REASONS[reason]}]}
        case _:
            yield {"choices": [{"finish_reason": "error"}]}


def _chunk(**delta: Any) -> Json:
    return {"choices": [{"delta": delta}]}
