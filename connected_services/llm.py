"""Asking a model over the OpenAI chat API: through NyxID's gateway, or at AEVATAR_LLM_URL."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings

from connected_services import audit, limits
from connected_services.callers.caller import Caller
from connected_services.nyxid import transport
from connected_services.nyxid.errors import envelope
from connected_services.nyxid.transport import Answer, Body
from connected_services.refusals import Refusal, unauthorized
from connected_services.text import compact_json, one_line

GATEWAY = "/api/v1/llm/gateway/v1"
_CHECK = "Check the model's name, and that its provider is connected and allowed."


@dataclass(frozen=True)
class Request:
    prompt: str
    system_prompt: str = ""
    model: str = ""
    temperature: float | None = None
    max_tokens: int | None = None


def goes_through_nyxid() -> bool:
    return not settings.LLM_URL


def complete(caller: Caller, request: Request, timeout: float) -> str:
    """The reply's text. A Refusal with status 503 is worth trying again."""
    model = request.model or settings.LLM_MODEL
    if not model:
        message = "No model is named: set AEVATAR_LLM_MODEL, or give the role a `model`."
        raise Refusal("LLM_MODEL_NOT_CONFIGURED", message, "Ask an operator to set it.")
    with audit.recording_refusals(caller, audit.Attempt("model")):
        answer, secret = _send(caller, _body(model, request), timeout)
        if not answer.is_success:
            raise _refusal(answer, secret)
        text = _text_of(answer)
    audit.record_action(caller, "model_answered", "model")
    return text


def _body(model: str, request: Request) -> bytes:
    messages = [{"role": "user", "content": request.prompt}]
    if request.system_prompt:
        messages.insert(0, {"role": "system", "content": request.system_prompt})
    options = {"temperature": request.temperature, "max_tokens": request.max_tokens}
    given = {name: value for name, value in options.items() if value is not None}
    return compact_json({"model": model, "messages": messages, **given})


def _send(caller: Caller, body: bytes, timeout: float) -> tuple[Answer, str]:
    """The answer, and the secret that it was asked with."""
    if goes_through_nyxid():
        base_url = settings.NYXID_URL + GATEWAY
        secret, identity = caller.credential.secret, caller.credential.headers
    else:
        base_url, secret = settings.LLM_URL, settings.LLM_API_KEY
        identity = {"authorization": f"Bearer {secret}"} if secret else {}
    try:
        return transport.send(
            "POST",
            "/chat/completions",
            base_url=base_url,
            headers={"content-type": "application/json", **identity},
            content=body,
            max_bytes=limits.RESPONSE_BYTES,
            timeout=timeout,
        ), secret
    except transport.NotSent as error:
        raise _unavailable("The model could not be reached.") from error
    except transport.NoAnswer as error:
        # It may have been paid for, so asking again is the workflow's choice.
        raise Refusal("LLM_NO_ANSWER", str(error), "Try again.", status=502) from error


def _refusal(answer: Answer, secret: str) -> Refusal:
    own = envelope(answer) if goes_through_nyxid() else None
    if own and answer.status == 401:
        return unauthorized(own.message)
    said = own.message if own else _provider_message(answer.json)
    # A provider that rejects a key often quotes part of it.
    if (secret and secret in said) or answer.status == 401:
        said = "It does not accept the key that it was given."
    message = (
        f"The model's service answered {answer.status}. {one_line(said, limits.MESSAGE_CHARS)}"
    )
    if answer.status == 429 or answer.status >= 500:
        return _unavailable(message.strip())
    return Refusal("LLM_REQUEST_REFUSED", message.strip(), _CHECK)


def _provider_message(document: Any) -> str:
    match document:
        case {"error": {"message": str(said)}} | {"message": str(said)} | {"error": str(said)}:
            return said
    return ""


def _text_of(answer: Answer) -> str:
    match answer.json:
        case {"choices": [{"message": {"content": str(text)}}, *_]} if text:
            return text
        case {"choices": [{"finish_reason": str(reason)}, *_]}:
            message = f"The model gave no text. Its finish_reason is {one_line(reason, 32)}."
        case _ if answer.body is Body.TOO_LARGE:
            message = f"The model's answer is larger than {limits.RESPONSE_BYTES} bytes."
        case _:
            message = "The answer is not a whole OpenAI chat completion."
    raise Refusal("LLM_ANSWER_INVALID", message, _CHECK, status=502)


def _unavailable(message: str) -> Refusal:
    return Refusal("LLM_UNAVAILABLE", message, "Try again shortly.", status=503)
