"""Streams a model's answer to a conversation with tools."""

from collections.abc import Generator, Iterator
from typing import Any

from django.conf import settings

from connected_services import audit
from connected_services.callers.caller import Caller
from connected_services.llm import endpoint
from connected_services.llm.chunks import Assembly, Delta, event_data
from connected_services.nyxid import transport
from connected_services.nyxid.connections import AbortHandle
from foundation.refusals import Refusal
from foundation.text import parse_json

# OpenAI's newer models refuse `max_tokens`, and many other servers know no other name.
_OPENAI_MODELS = ("gpt-", "o1", "o3", "o4")


def why_unusable() -> Refusal | None:
    """Return a refusal if the settings show that the model cannot use tools."""
    if not settings.LLM_MODEL:
        next_action = (
            "Ask an operator to set AEVATAR_LLM_MODEL and, for a server other than NyxID's "
            "gateway, AEVATAR_LLM_URL."
        )
        return Refusal("LLM_MODEL_NOT_CONFIGURED", "No model is set.", next_action, status=409)
    if endpoint.goes_through_nyxid() and settings.LLM_MODEL.startswith("claude-"):
        return Refusal(
            "LLM_TOOLS_UNSUPPORTED",
            "NyxID's gateway does not pass tools on to claude- models.",
            "Ask an operator to choose another AEVATAR_LLM_MODEL, or to set AEVATAR_LLM_URL.",
            status=409,
        )
    return None


def stream(
    caller: Caller,
    messages: list[dict[str, Any]],
    tools: list[dict[str, Any]],
    into: Assembly,
    *,
    max_tokens: int,
    temperature: float | None,
    max_bytes: int,
    timeout: float,
    abort_handle: AbortHandle,
) -> Generator[Delta, None, None]:
    """Yield the answer's text as it arrives, and assemble the whole answer in `into`."""
    if refusal := why_unusable():
        raise refusal
    is_openai = settings.LLM_MODEL.startswith(_OPENAI_MODELS)
    body = {
        "model": settings.LLM_MODEL,
        "messages": messages,
        "tools": tools,
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_completion_tokens" if is_openai else "max_tokens": max_tokens,
        "temperature": temperature,
    }
    with (
        audit.recording_refusals(caller, audit.Attempt("model")),
        endpoint.post_chat(
            caller, body, max_bytes=max_bytes, timeout=timeout, abort_handle=abort_handle
        ) as answer,
    ):
        for chunk in _chunks(answer):
            if isinstance(chunk, dict) and chunk.get("error"):
                said = endpoint.error_message(caller, chunk)
                raise endpoint.no_answer(f"The model broke off with an error. {said}".strip())
            yield from into.add_chunk(chunk)
        if not into.finish_reason:
            raise _unfinished(answer, max_bytes)
    audit.record_action(caller, "model_answered", "model")


def _chunks(answer: transport.StreamedAnswer) -> Iterator[Any]:
    if not answer.is_event_stream:
        yield answer.whole().json
        return
    for data in event_data(answer.pieces()):
        if data == b"[DONE]":
            return
        try:
            yield parse_json(data or b"{}")
        except ValueError as error:
            raise endpoint.invalid_answer("A chunk of the model's answer is not JSON.") from error


def _unfinished(answer: transport.StreamedAnswer, max_bytes: int) -> Refusal:
    if answer.body is transport.Body.TOO_LARGE:
        return endpoint.invalid_answer(f"The model's answer is larger than {max_bytes} bytes.")
    if answer.is_event_stream or answer.body is transport.Body.CUT_SHORT:
        return endpoint.no_answer("The model's answer stopped before its end.")
    return endpoint.invalid_answer("The answer is not a whole OpenAI chat completion.")
