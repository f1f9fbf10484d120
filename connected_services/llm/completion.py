"""Sends a model one prompt and returns its whole answer."""

from dataclasses import dataclass

from django.conf import settings

from connected_services import audit, limits
from connected_services.callers.caller import Caller
from connected_services.llm import endpoint, failures
from connected_services.llm.chunks import Assembly
from connected_services.llm.request import Request
from foundation.refusals import BadGateway, Refusal
from foundation.text import one_line


@dataclass(frozen=True)
class Question:
    prompt: str
    system_prompt: str = ""
    model: str = ""
    temperature: float | None = None
    max_tokens: int | None = None


def complete(caller: Caller, question: Question, timeout: float) -> str:
    """Return the model's answer. After a `BadGateway`, the request may have been billed."""
    model = question.model or settings.LLM_MODEL
    if not model:
        message = "No model is named: set AEVATAR_LLM_MODEL, or give the role a `model`."
        raise Refusal("LLM_MODEL_NOT_CONFIGURED", message, "Ask an operator to set it.")
    messages = [{"role": "user", "content": question.prompt}]
    if question.system_prompt:
        messages.insert(0, {"role": "system", "content": question.system_prompt})
    request = Request(
        model, messages, max_tokens=question.max_tokens, temperature=question.temperature
    )
    with audit.recording_refusals(caller, audit.Attempt("model")):
        answer = Assembly()
        deltas = endpoint.ask(
            caller.credential, request, answer, max_bytes=limits.RESPONSE_BYTES, timeout=timeout
        )
        text = "".join(text for kind, text in deltas if kind == "text")
        _require_whole(answer, text)
    audit.record_action(caller, "model_answered", "model")
    return text


def _require_whole(answer: Assembly, text: str) -> None:
    if answer.finish_reason == "length":
        message = "The model's answer was cut off by its token limit, which reasoning uses too."
        advice = "Raise the role's max_tokens, or ask for a shorter answer."
        raise BadGateway("LLM_ANSWER_CUT_OFF", message, advice)
    if answer.finish_reason == "content_filter":
        raise failures.filtered()
    if answer.has_refused:
        message = f"The model declined: {one_line(text, limits.MESSAGE_CHARS)}"
        raise BadGateway("LLM_ANSWER_EMPTY", message, "Ask in other words.")
    if not text.strip():
        raise failures.empty_answer(answer.finish_reason)
