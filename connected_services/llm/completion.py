"""Sends a model one prompt and returns its whole answer."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings

from connected_services import audit, limits
from connected_services.callers.caller import Caller
from connected_services.llm import endpoint
from connected_services.nyxid.transport import Answer, Body
from foundation.refusals import BadGateway, Refusal
from foundation.text import one_line


@dataclass(frozen=True)
class Request:
    prompt: str
    system_prompt: str = ""
    model: str = ""
    temperature: float | None = None
    max_tokens: int | None = None


def complete(caller: Caller, request: Request, timeout: float) -> str:
    """Return the model's answer. After a `BadGateway`, the request may have been billed."""
    model = request.model or settings.LLM_MODEL
    if not model:
        message = "No model is named: set AEVATAR_LLM_MODEL, or give the role a `model`."
        raise Refusal("LLM_MODEL_NOT_CONFIGURED", message, "Ask an operator to set it.")
    body = _body(model, request)
    with (
        audit.recording_refusals(caller, audit.Attempt("model")),
        endpoint.post_chat(
            caller, body, max_bytes=limits.RESPONSE_BYTES, timeout=timeout
        ) as answer,
    ):
        text = _text_of(answer.whole())
    audit.record_action(caller, "model_answered", "model")
    return text


def _body(model: str, request: Request) -> dict[str, Any]:
    messages = [{"role": "user", "content": request.prompt}]
    if request.system_prompt:
        messages.insert(0, {"role": "system", "content": request.system_prompt})
    options = {"temperature": request.temperature, "max_tokens": request.max_tokens}
    return {"model": model, "messages": messages, **options}


def _text_of(answer: Answer) -> str:
    match answer.json:
        case {"choices": [{"finish_reason": "length" | "content_filter" as reason}, *_]}:
            cause = "its token limit" if reason == "length" else "a content filter"
            message = f"The model's answer was cut off by {cause}. Its finish_reason is {reason}."
            advice = "Raise the role's max_tokens, or ask for a shorter answer."
            raise BadGateway("LLM_ANSWER_CUT_OFF", message, advice)
        case {"choices": [{"message": {"content": str(text)}}, *_]} if text:
            return text
        case {"choices": [{"finish_reason": str(reason)}, *_]}:
            message = f"The model gave no text. Its finish_reason is {one_line(reason, 32)}."
        case _ if answer.body is Body.TOO_LARGE:
            message = f"The model's answer is larger than {limits.RESPONSE_BYTES} bytes."
        case _:
            message = "The answer is not a whole OpenAI chat completion."
    raise endpoint.invalid_answer(message)
