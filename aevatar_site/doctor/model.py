"""Has the configured model call a tool and read its result, the way that chat does."""

import secrets
from collections.abc import Iterator

from django.conf import settings

from aevatar_site.doctor.report import CREDENTIAL_VARIABLE, Finding, fix, note, ok, warn
from connected_services.llm import endpoint, failures, providers, reasoning, streaming
from connected_services.llm.chunks import Assembly
from connected_services.llm.reasoning import Json
from connected_services.nyxid.credentials import Credential
from conversations import limits
from foundation.refusals import RateLimited, Refusal
from foundation.text import is_identifier, json_text

_NAME = "get_check_word"
_TOOL = {
    "type": "function",
    "function": {
        "name": _NAME,
        "description": "Get the check word for a topic.",
        "parameters": {
            "type": "object",
            "properties": {"topic": {"type": "string"}},
            "required": ["topic"],
        },
    },
}
_PROMPT = f'Call {_NAME} with the topic "doctor". Then reply with the word that it gives.'
_NO_TOOLS = "Chat needs a model that calls tools, and a chat template that shows it them."
_UNPARSED = (
    "Turn on the server's parsing of tool calls. For llama.cpp, use --jinja and a chat template "
    "that writes out a message's `tool_calls`."
)


def check(secret: str) -> Iterator[Finding]:
    """`secret` is a NyxID credential that passed its checks, or empty."""
    model = settings.LLM_MODEL
    if not model:
        yield note("None is set, so chat is off.", "To turn it on, set AEVATAR_LLM_MODEL.")
    elif providers.goes_through_nyxid() and not secret:
        advice = f"Put a working key or token in {CREDENTIAL_VARIABLE}."
        yield note(f"{model} was not tried: NyxID's gateway needs a credential.", advice)
    else:
        try:
            yield from _call_tool(model, Credential(secret))
        except Refusal as refusal:
            yield fix(f"{model} failed with {refusal.code}: {refusal.message}", _advice(refusal))


def _call_tool(model: str, credential: Credential) -> Iterator[Finding]:
    messages: list[Json] = [{"role": "user", "content": _PROMPT}]
    answer, text = _ask(credential, messages)
    if not answer.tool_calls or any(call.name != _NAME for call in answer.tool_calls):
        if f'"{_NAME}"' in text:
            yield fix(f"{model} wrote a tool call, but its server passed it on as text.", _UNPARSED)
        else:
            yield fix(f"{model} answers, but did not call the tool that it was given.", _NO_TOOLS)
        return
    yield ok(f"{model} called a tool, by the rules for `{providers.of(model).name}`.")

    # Most of what providers refuse is in this second request.
    word = secrets.token_hex(3)
    function = {"name": _NAME, "arguments": json_text({"topic": "doctor"})}
    ids = [call.id for call in answer.tool_calls]
    if len(set(filter(is_identifier, ids))) < len(ids):
        ids = [f"call_{number}" for number in range(len(ids))]
    calls = [{"id": each, "type": "function", "function": function} for each in ids]
    said = {"role": "assistant", "content": text or None, "tool_calls": calls}
    result = {"role": "tool", "content": json_text({"word": word})}
    messages += [
        reasoning.restored(said, answer.kept_reasoning(model), model, is_this_turn=True),
        *(result | {"tool_call_id": each} for each in ids),
    ]
    if word in _ask(credential, messages)[1].lower():
        yield ok("It read the tool's result, and answered with it.")
    else:
        advice = "Check that its chat template shows tool results, or use a stronger model."
        yield warn("It was sent the tool's result, and did not answer with it.", advice)


def _ask(credential: Credential, messages: list[Json]) -> tuple[Assembly, str]:
    answer = Assembly()
    deltas = endpoint.ask(
        credential,
        streaming.chat_request(messages, [_TOOL]),
        answer,
        max_bytes=limits.ANSWER_STREAM_BYTES,
        timeout=limits.ANSWER_TIMEOUT.total_seconds(),
    )
    text = "".join(text for kind, text in deltas if kind == "text")
    if answer.finish_reason == "length":
        advice = "Raise AEVATAR_CHAT_ANSWER_TOKENS, which reasoning uses too."
        raise Refusal("CHAT_ANSWER_TOO_LONG", "Its answer was cut off at its limit.", advice)
    if not (answer.tool_calls or text.strip()):
        raise failures.empty_answer(answer.finish_reason)
    return answer, text


def _advice(refusal: Refusal) -> str:
    """Reword a refusal's advice for the operator who is running the doctor."""
    if refusal.next_action == failures.ASK_DOCTOR:
        return "Check AEVATAR_LLM_URL and AEVATAR_LLM_PROVIDER against docs/operators/models.md."
    if refusal.code == "LLM_ANSWER_EMPTY":
        return "Run the doctor again. If it keeps happening, use another model."
    if isinstance(refusal, RateLimited):
        return refusal.next_action
    if refusal.code == "LLM_UNAVAILABLE" and settings.LLM_URL:
        return f"Check that AEVATAR_LLM_URL is right and its server is up. {refusal.next_action}"
    advice = refusal.next_action.removeprefix("Ask an operator to ")
    return advice[:1].upper() + advice[1:]
