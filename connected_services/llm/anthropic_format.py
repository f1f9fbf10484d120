"""Writes messages and tools in Anthropic's form, to which NyxID's gateway does not convert them."""

from connected_services.llm.reasoning import Json
from foundation.text import parse_json


def body(messages: list[Json], tools: list[Json], max_tokens: int | None) -> Json:
    """The system message stays in the list, since NyxID moves that itself."""
    converted: list[Json] = []
    previous_role = ""
    for message in messages:
        if message["role"] != "tool":
            converted.append(_with_calls(message) if message.get("tool_calls") else message)
        elif previous_role == "tool":
            converted[-1]["content"].append(_result(message))
        else:
            converted.append({"role": "user", "content": [_result(message)]})
        previous_role = message["role"]
    offered = [_tool(tool["function"]) for tool in tools]
    return {"messages": converted, "tools": offered, "max_tokens": max_tokens}


def _with_calls(message: Json) -> Json:
    text = message["content"] or ""
    blocks: list[Json] = [{"type": "text", "text": text}] if text.strip() else []
    for call in message["tool_calls"]:
        name, arguments = call["function"]["name"], parse_json(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return {"role": "assistant", "content": blocks}


def _result(message: Json) -> Json:
    call_id = message["tool_call_id"]
    return {"type": "tool_result", "tool_use_id": call_id, "content": message["content"]}


def _tool(function: Json) -> Json:
    return {
        "name": function["name"],
        "description": function["description"],
        "input_schema": function["parameters"],
    }
