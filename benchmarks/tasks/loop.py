"""The agent loop that both sides get: an MCP server's tools and instructions, and a model."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

Json = dict[str, Any]

SYSTEM = (
    "You act for a person on their tracker, quota ledger and Gitea. Use the tools, and invent "
    "nothing. When you have finished, answer in one or two sentences."
)
# It follows each prompt. Without it a small model describes calls and makes none.
REMINDER = (
    "Do not explain or plan. Reply with one <tool_call></tool_call> at a time, until you have "
    "finished."
)
MAX_ROUNDS = 8
ANSWER_TOKENS = 300
_REVISION = "2025-06-18"
_STARTS_WITH_A_CALL = r'root ::= "<tool_call>\n{\"name\": \"" .*'
_WRITTEN_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_UNTAGGED_CALL = re.compile(r'\A\s*(?:```\w*\s*)?(\{\s*"name"\s*:.*)', re.DOTALL)


class Server:
    """A stateless MCP server that answers in JSON."""

    def __init__(self, http: httpx.Client, url: str) -> None:
        self._http, self._url = http, url
        client = {"name": "benchmark", "version": "1"}
        opened = self._ask(
            "initialize", protocolVersion=_REVISION, capabilities={}, clientInfo=client
        )
        self.instructions = opened["result"].get("instructions", "")
        self.tools = [
            {
                "type": "function",
                "function": {
                    "name": tool["name"],
                    "description": tool.get("description", ""),
                    "parameters": tool["inputSchema"],
                },
            }
            for tool in self._ask("tools/list")["result"]["tools"]
        ]

    def call(self, name: str, arguments: Any) -> str:
        reply = self._ask("tools/call", name=name, arguments=arguments)
        if "error" in reply:
            return reply["error"]["message"]
        return "\n".join(part.get("text", "") for part in reply["result"]["content"])

    def _ask(self, method: str, /, **params: Any) -> Json:
        headers = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": _REVISION,
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._http.post(self._url, json=message, headers=headers).json()


@dataclass(frozen=True)
class Model:
    http: httpx.Client
    name: str
    # The chat template's own variable for tools, if llama.cpp cannot give it them.
    tools_variable: str = ""

    def ask(self, messages: list[Json], tools: list[Json], *, must_call: bool) -> httpx.Response:
        request = {"model": self.name, "messages": messages}
        request |= {"temperature": 0, "max_tokens": ANSWER_TOKENS}
        if self.tools_variable:
            functions = [tool["function"] for tool in tools]
            request["chat_template_kwargs"] = {self.tools_variable: functions}
            request |= {"grammar": _STARTS_WITH_A_CALL} if must_call else {}
            request["stop"] = ["</tool_call>"]
        else:
            request |= {"tools": tools, "tool_choice": "required" if must_call else "auto"}
        return self.http.post("/chat/completions", json=request)


@dataclass
class Run:
    messages: list[Json]
    answer: str | None = None
    ending: str = "out of rounds"
    rounds: int = 0
    # Prompt and completion tokens, summed over the rounds, cached or not.
    tokens: int = 0
    calls: list[list[str]] = field(default_factory=list)


def run(prompt: str, server: Server, model: Model, on_result: Callable[[str], None]) -> Run:
    system = f"{SYSTEM}\n\n{server.instructions}".strip()
    prompt = f"{prompt}\n\n{REMINDER}"
    state = Run([{"role": "system", "content": system}, {"role": "user", "content": prompt}])
    while state.rounds < MAX_ROUNDS:
        response = model.ask(state.messages, server.tools, must_call=not state.rounds)
        if response.status_code == 400 and "context" in response.text:
            state.ending = "context full"
            break
        completion = response.raise_for_status().json()
        state.rounds += 1
        state.tokens += completion.get("usage", {}).get("total_tokens", 0)
        state.messages.append(message := _as_one_call(completion["choices"][0]["message"]))
        if not (calls := _calls_in(message)):
            state.answer, state.ending = message["content"] or "", "answered"
            break
        state.calls.append([written for _, written in calls])
        if state.calls.count(state.calls[-1]) == 3:
            state.ending = "repeated itself"
            break
        for call_id, written in calls:
            on_result(result := _use(server, written))
            state.messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
    return state


def _as_one_call(message: Json) -> Json:
    """End a message with its first written call, as llama.cpp does where it parses calls.

    A message that starts with a call is no answer, even if the model left out the tags.
    """
    text = message["content"] or ""
    if not (found := _UNTAGGED_CALL.search(text) or _WRITTEN_CALL.search(text)):
        return message
    written = found[1].strip()
    with suppress(ValueError):
        # That server would also have held the model to a grammar, with its last brace.
        _, end = json.JSONDecoder().raw_decode(written + "}")
        written = (written + "}")[:end]
    return message | {"content": f"{text[: found.start()]}<tool_call>\n{written}\n</tool_call>"}


def _calls_in(message: Json) -> list[tuple[str, str]]:
    if calls := message.get("tool_calls"):
        return [(call["id"], json.dumps(call["function"])) for call in calls]
    # llama.cpp parses no calls if the model's template does not render them. They stay in the
    # text, where the template does show them to the model in later rounds.
    return [("written", text) for text in _WRITTEN_CALL.findall(message["content"] or "")]


def _use(server: Server, written: str) -> str:
    try:
        call = json.loads(written)
        name, arguments = call["name"], call.get("arguments", {})
        if isinstance(arguments, str):
            arguments = json.loads(arguments)
    except (ValueError, KeyError, TypeError) as error:
        return f"That call is not a JSON object with a name and arguments: {error}"
    return server.call(name, arguments)
