"""Strict stand-ins for model providers. docs/operators/models.md gives each rule's source.

Each reasons, calls the tools in `calls` after a prompt, and answers after their results.
"""

import json
import re
import secrets
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.strict_host import objections

KEY = "provider-secret-key"
THOUGHT = "A private line of thought."
ANSWER = "Done."
_OPTIONS = {"model", "messages", "tools", "stream", "stream_options", "temperature", "max_tokens"}
_MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id"}
_CALL_FIELDS = {"id", "type", "function"}


class Refused(Exception):
    """Its arguments are a status, a body and, optionally, headers."""


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def error(message, code=None, type="invalid_request_error"):
    return {"error": {"message": message, "type": type, "code": code}}


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.requests.append(
            {"path": self.path, "headers": self.headers, "body": body, "at": time.monotonic()}
        )
        with suppress(ConnectionError):
            try:
                self._answer(provider, body, provider.faults.pop(0) if provider.faults else None)
            except Refused as refused:
                self._send_json(*refused.args)

    def _answer(self, provider, body, fault):
        if isinstance(fault, Refused):
            raise fault
        provider.admit(self.path, self.headers, body)
        if not body.get("stream"):
            return None if fault == "drop" else self._send_json(200, provider.whole(body))
        events = provider.events(body)
        if fault:
            # Everything but its end, so that text and whole tool calls have arrived.
            events = events[:-1] + ([] if fault == "drop" else [fault])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
        return None

    def _send_json(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


class Provider:
    """Plain chat completions, from a host that refuses whatever it does not know."""

    model = "house-model"
    route = "/chat/completions"
    options, message_fields, call_fields = _OPTIONS, _MESSAGE_FIELDS, _CALL_FIELDS
    call_ids = ".+"
    wrong_key = (401, error(f"Incorrect API key provided: {KEY[:11]}***", "invalid_api_key"))
    unknown_model = (404, error("The model `x` does not exist", "model_not_found"))
    full_context = (400, error("Your input is too long.", "context_length_exceeded"))

    def __init__(self):
        self.requests, self.faults, self.calls, self.answer = [], [], [], ANSWER
        # What it sent with each of its calls, by the call's id.
        self.issued = {}
        self.identity = ("authorization", f"Bearer {KEY}")

    @property
    def bodies(self):
        return [request["body"] for request in self.requests]

    def admit(self, path, headers, body):
        if not path.endswith(f"/v1{self.route}"):
            raise Refused(404, {"detail": "Not Found"})
        if headers[self.identity[0]] != self.identity[1]:
            raise Refused(*self.wrong_key)
        if body["model"] != self.model:
            raise Refused(*self.unknown_model)
        self.only(body, self.options)
        for tool in body.get("tools", ()):
            for objection in objections(tool.get("function", tool)["parameters"]):
                self.refuse(objection)
        self.check(body)

    def refuse(self, message):
        raise Refused(400, error(message))

    def only(self, fields, known):
        for name in fields.keys() - known:
            self.refuse(f"Unsupported parameter: '{name}'")

    def check(self, body):
        waiting = []
        for message in body["messages"]:
            self.only(message, self.message_fields)
            if message["role"] == "tool" and message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            elif message["role"] == "tool" or waiting:
                self.refuse("Each tool call needs one tool message")
            for call in message.get("tool_calls", ()):
                self.only(call, self.call_fields)
                if not re.fullmatch(self.call_ids, call["id"]):
                    self.refuse(f"Tool call id was {call['id']} but must match {self.call_ids}")
                waiting.append(call["id"])
            if message["role"] == "assistant":
                self.check_own(message)

    def check_own(self, message):
        pass

    def was_own(self, message):
        return any(call["id"] in self.issued for call in message.get("tool_calls", ()))

    def new_id(self):
        return f"call_{secrets.token_hex(12)}"

    def next_calls(self, body, last):
        if not body.get("tools") or last.get("role") != "user":
            return []
        calls = [
            (self.new_id(), each["name"], json.dumps(each["arguments"])) for each in self.calls
        ]
        self.issued |= {id: secrets.token_urlsafe(24) for id, _, _ in calls}
        return calls

    def text_after(self, last):
        """Its answer. It repeats the doctor's word, if it was given one."""
        word = re.search(r'word\\":\\"(\w+)', json.dumps(last))
        return word[1] if word and self.answer == ANSWER else self.answer

    def thinking(self):
        return []

    def call_chunks(self, index, id, name, arguments):
        opening = {"index": index, "id": id, "type": "function", "function": {"name": name}}
        pieces = [{"index": index, "function": {"arguments": each}} for each in halves(arguments)]
        return [chunk(tool_calls=[each]) for each in (opening, *pieces)]

    def events(self, body):
        last = body["messages"][-1]
        calls = self.next_calls(body, last)
        text = "" if calls else self.text_after(last)
        return [
            *(chunk(**delta) for delta in self.thinking()),
            *(chunk(content=piece) for piece in halves(text)),
            *(each for index, call in enumerate(calls) for each in self.call_chunks(index, *call)),
            self.ending(calls),
        ]

    def ending(self, calls):
        return chunk("tool_calls" if calls else "stop")

    def whole(self, body):
        return {"choices": [{"message": self.message(), "finish_reason": "stop"}]}

    def message(self):
        return {"role": "assistant", "content": self.answer}


class OpenAI(Provider):
    model = "o4-mini"
    options = _OPTIONS - {"max_tokens", "temperature"} | {"max_completion_tokens"}
    call_ids = ".{1,40}"


class OpenAIResponses(Provider):
    """A model that cannot stop reasoning, and so takes tools only on this route."""

    model = "gpt-6-astra"
    route = "/responses"
    options = {"model", "input", "tools", "stream", "store", "include", "max_output_tokens"}

    def check(self, body):
        if body["store"] or any(tool["strict"] for tool in body.get("tools", ())):
            self.refuse("This stand-in stores nothing, and no tool here has a strict schema")
        items = body["input"]
        for before, item in zip([{}, *items], items, strict=False):
            if item.get("type") == "reasoning":
                if item["encrypted_content"] != item["id"][::-1]:
                    self.refuse("The encrypted content could not be verified")
            elif item.get("type") == "function_call":
                self.only(item, {"type", "id", "call_id", "name", "arguments"})
                if "id" in item and before.get("type") not in ("reasoning", "function_call"):
                    self.refuse("A function_call was provided without its 'reasoning' item")
            elif "type" not in item:
                self.only(item, {"role", "content"})
        asked, answered = (
            [item["call_id"] for item in items if item.get("type") == type]
            for type in ("function_call", "function_call_output")
        )
        if asked != answered:
            self.refuse("No tool output found for function call")

    def whole(self, body):
        last, id = body["input"][-1], f"rs_{secrets.token_hex(8)}"
        output = [{"type": "reasoning", "id": id, "summary": [], "encrypted_content": id[::-1]}]
        for id, name, arguments in self.next_calls(body, last):
            call = {"call_id": id, "name": name, "arguments": arguments}
            output.append({"type": "function_call", "id": f"fc_{id}", **call})
        if len(output) == 1:
            text = {"type": "output_text", "text": self.text_after(last), "annotations": []}
            output.append(
                {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
            )
        usage = {"input_tokens": 70, "output_tokens": 7}
        return {"status": "completed", "error": None, "output": output, "usage": usage}

    def events(self, body):
        response = self.whole(body)
        events = [{"type": "response.created", "response": {"status": "in_progress"}}]
        for item in response["output"]:
            unfinished = item | {"encrypted_content": "", "arguments": ""}
            events.append({"type": "response.output_item.added", "item": unfinished})
            for part in item.get("content", ()):
                type = "response.output_text.delta"
                events += [{"type": type, "delta": piece} for piece in halves(part["text"])]
            events.append({"type": "response.output_item.done", "item": item})
        return [*events, {"type": "response.completed", "response": response}]


class Claude(Provider):
    """Anthropic's own chat completions route, which does not return thinking."""

    model = "claude-opus-5-5"
    call_ids = "[a-zA-Z0-9_-]+"
    wrong_key = (401, error("invalid x-api-key", type="authentication_error"))
    unknown_model = (404, error("model: claude-x", type="not_found_error"))
    full_context = (400, error("prompt is too long: 210000 tokens > 200000 maximum"))


def _google(status, message, **more):
    return status, [{"error": {"code": status, "message": message, **more}}]


class Gemini(Provider):
    model = "gemini-3-pro-preview"
    call_fields = _CALL_FIELDS | {"extra_content"}
    wrong_key = _google(400, "API key not valid. Please pass a valid API key.")
    unknown_model = _google(404, "models/gemini-x is not found for API version v1main")
    full_context = _google(
        400, "The input token count (3475108) exceeds the maximum number of tokens allowed."
    )
    rate_limit = _google(429, "You exceeded your current quota.", details=[{"retryDelay": "0.9s"}])

    def refuse(self, message):
        raise Refused(*_google(400, message))

    def check_own(self, message):
        for call in message.get("tool_calls", ())[:1]:
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature != self.issued.get(call["id"], "skip_thought_signature_validator"):
                self.refuse("Function call is missing a thought_signature in functionCall parts.")

    def call_chunks(self, index, id, name, arguments):
        """Each call comes whole and without an index, and only the first is signed."""
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        signed = {"extra_content": {"google": {"thought_signature": self.issued[id]}}}
        return [chunk(tool_calls=[call if index else call | signed])]

    def ending(self, calls):
        return chunk("stop")


class Reasoner(Provider):
    """A model that we do not know, which wants its reasoning back with its calls."""

    field = "reasoning_content"

    @property
    def message_fields(self):
        return _MESSAGE_FIELDS | {self.field}

    def thinking(self):
        return [{self.field: piece, "content": None} for piece in halves(THOUGHT)]

    def check_own(self, message):
        if self.was_own(message) and message.get(self.field) != THOUGHT:
            self.refuse(f"The `{self.field}` in the thinking mode must be passed back to the API.")

    def message(self):
        return super().message() | {self.field: THOUGHT}


class DeepSeek(Reasoner):
    model = "deepseek-v4-pro"
    wrong_key = (401, error("Authentication Fails, Your api key: ****-key is invalid"))
    unknown_model = (400, error("Model Not Exist"))
    full_context = (400, error("This model's maximum context length is 131072 tokens."))

    def check_own(self, message):
        super().check_own(message)
        if self.field not in message:
            self.refuse("Missing `reasoning_content` field in the assistant message")


class LlamaCpp(Reasoner):
    model = "SmolLM3-3B"
    wrong_key = (401, error("Invalid API Key", 401, "authentication_error"))
    full_context = (
        400,
        error("the request exceeds the available context size", 400, "exceed_context_size_error"),
    )


class Ollama(Reasoner):
    model = "gpt-oss:20b"
    field = "reasoning"
    unknown_model = (404, error('model "x" not found, try pulling it first', type="api_error"))

    def call_chunks(self, index, id, name, arguments):
        function = {"name": name, "arguments": arguments}
        return [
            chunk(tool_calls=[{"id": id, "index": 0, "type": "function", "function": function}])
        ]


class Router(Provider):
    """A router that streams signed blocks of reasoning, as OpenRouter does."""

    model = "anthropic/claude-opus"
    message_fields = _MESSAGE_FIELDS | {"reasoning", "reasoning_details"}
    _TEXT = {"type": "reasoning.text", "index": 0}
    _SEALED = {"type": "reasoning.encrypted", "index": 0, "data": "sealed"}

    def thinking(self):
        return [
            *(
                {"reasoning": piece, "reasoning_details": [self._TEXT | {"text": piece}]}
                for piece in halves(THOUGHT)
            ),
            {"reasoning_details": [self._TEXT | {"signature": "signed"}, self._SEALED]},
            {"reasoning": None, "reasoning_details": []},
        ]

    def check_own(self, message):
        blocks = [self._TEXT | {"text": THOUGHT, "signature": "signed"}, self._SEALED]
        if self.was_own(message) and message.get("reasoning_details") != blocks:
            self.refuse("Invalid `signature` in `thinking` block")


class Tagger(Provider):
    """A server that leaves the model's <think> section in its text."""

    _SECTION = f"<think>{THOUGHT}</think>"

    def thinking(self):
        return [{"content": piece} for piece in re.findall("(?s).{1,3}", f"{self._SECTION}\n\n")]

    def check_own(self, message):
        if self.was_own(message) and message["content"] != self._SECTION:
            self.refuse("The message was changed")

    def message(self):
        return {"role": "assistant", "content": f"{self._SECTION}\n\n{self.answer}"}


class Mistral(Provider):
    model = "magistral-medium-latest"
    options = _OPTIONS - {"stream_options"}
    call_ids = "[a-zA-Z0-9]{9}"
    wrong_key = (401, {"detail": "Unauthorized"})
    unknown_model = (400, {"object": "error", "message": "Invalid model: x"})
    full_context = (400, {"message": "Prompt contains 140000 tokens, too large for model"})

    def only(self, fields, known):
        for name in fields.keys() - known:
            detail = {"loc": ["body", name], "msg": "Extra inputs are not permitted"}
            raise Refused(422, {"object": "error", "message": {"detail": [detail]}})

    def check(self, body):
        super().check(body)
        roles = " ".join(message["role"] for message in body["messages"])
        if "tool user" in roles or roles.endswith("assistant"):
            self.refuse("Unexpected role")

    def check_own(self, message):
        if self.was_own(message):
            parts = message["content"][0]["thinking"]
            if "".join(part["text"] for part in parts) != THOUGHT:
                self.refuse("The thinking chunk was changed")

    def new_id(self):
        return secrets.token_hex(5)[:9]

    def thinking(self):
        parts = [{"type": "text", "text": piece} for piece in halves(THOUGHT)]
        return [{"content": [{"type": "thinking", "thinking": [part]}]} for part in parts]

    def message(self):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}
        return {"content": [thinking, {"type": "text", "text": self.answer}]}


NAMED = (OpenAI, OpenAIResponses, Claude, Gemini, DeepSeek, Mistral, Ollama, LlamaCpp)
EVERY = (*NAMED, Router, Tagger)


@pytest.fixture
def provider(settings):
    """Starts a stand-in of a class, and makes it the site's model."""
    with ExitStack() as servers:

        def start(kind, *calls):
            server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Handler))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            servers.callback(server.shutdown)
            server.provider = stand_in = kind()
            stand_in.calls = list(calls)
            stand_in.origin = f"http://127.0.0.1:{server.server_port}"
            settings.LLM_URL, settings.LLM_API_KEY = f"{stand_in.origin}/v1", KEY
            settings.LLM_MODEL = kind.model
            return stand_in

        yield start
