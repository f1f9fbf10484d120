"""Tells a provider's errors apart, and gives each cause its own code and advice."""

import re
from math import ceil
from typing import Any

from connected_services import limits
from connected_services.llm.providers import goes_through_nyxid
from connected_services.nyxid.errors import envelope, retry_after
from connected_services.nyxid.transport import Answer
from foundation.refusals import BadGateway, RateLimited, Refusal, Unavailable, unauthorized
from foundation.text import one_line

# Providers agree on neither statuses nor codes, so these are sought in an error's code and message.
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|balance)|credit balance is too low", re.I)
_FULL_CONTEXT = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|input token count"
    r"|input tokens exceed|too large for model",
    re.I,
)
_WRONG_KEY = re.compile(r"(valid|incorrect)[_ ](x-)?api[_ -]key|api key (not valid|expired)", re.I)
_UNKNOWN_MODEL = re.compile(
    r"model[_ ]not[_ ](found|exist)|(unknown|invalid)[_ ]model|supported api model names"
    r"|\bmodels?\b.{0,150}(not found|does not exist)|\bmodel: \S+$",
    re.I,
)
_REJECTS_KEY = "It does not accept the key that it was given."
_CHECK_ADDRESS = "Ask an operator to check AEVATAR_LLM_URL, which often ends in /v1."
ASK_DOCTOR = "Ask an operator to run `aevatar doctor`, and to check AEVATAR_LLM_PROVIDER."


def of_response(answer: Answer, secret: str) -> Refusal:
    """Return the refusal for a response with an error's status."""
    status, error = answer.status, _error_in(answer.json)
    if status == 401 and goes_through_nyxid() and (own := envelope(answer)):
        return unauthorized(own.message)
    start = f"The model's service answered {status}."
    if known := _of_known_cause(status, error, start, secret):
        return known
    message = f"{start} {_said(error, secret)}".strip()
    if status in (408, 429) or status >= 500:
        return unavailable(message, retry_after(answer) or _retry_delay(error))
    return Refusal("LLM_REQUEST_REFUSED", message, _advice(answer, message))


def of_error_chunk(chunk: Any, secret: str) -> Refusal:
    """Return the refusal for an error that came after a successful status."""
    error, start = _error_in(chunk), "The model broke off with an error."
    known = _of_known_cause(200, error, start, secret)
    return known or no_answer(f"{start} {_said(error, secret)}".strip())


def unavailable(message: str, seconds: int = 0) -> Refusal:
    if seconds:
        return RateLimited("LLM_UNAVAILABLE", message, f"Try again in {seconds} s.", seconds)
    return Unavailable("LLM_UNAVAILABLE", message, "Try again shortly.")


def no_answer(message: str) -> Refusal:
    return BadGateway("LLM_NO_ANSWER", message, "Try again.")


def invalid_answer(message: str) -> Refusal:
    return BadGateway("LLM_ANSWER_INVALID", message, ASK_DOCTOR)


def empty_answer(finish_reason: str) -> Refusal:
    message = f"The model gave no answer. Its finish_reason is {one_line(finish_reason, 64)}."
    advice = "Ask again in other words. If it keeps happening, use another model."
    return BadGateway("LLM_ANSWER_EMPTY", message, advice)


def filtered() -> Refusal:
    message = "The model's answer was cut off by the provider's content filter."
    return BadGateway("LLM_ANSWER_CUT_OFF", message, "Ask in other words.")


def full_context(message: str) -> Refusal:
    advice = (
        "Send less, or begin a new conversation. For chat, an operator can lower "
        "AEVATAR_CHAT_CONTEXT_TOKENS to fit the model's window."
    )
    return Refusal("LLM_CONTEXT_EXCEEDED", message, advice)


def pause_before_retry(refusal: Refusal) -> int | None:
    """Return the fewest seconds to wait, or None if the request should not be sent again."""
    if refusal.code not in ("LLM_UNAVAILABLE", "LLM_NO_ANSWER"):
        return None
    seconds = refusal.retry_after if isinstance(refusal, RateLimited) else 0
    return seconds if seconds <= limits.MODEL_RETRY_WAIT else None


def _of_known_cause(status: int, error: dict[str, Any], start: str, secret: str) -> Refusal | None:
    said = _said(error, secret)
    codes = " ".join(one_line(error.get(name), limits.MESSAGE_CHARS) for name in ("type", "code"))
    clues, message = f"{codes} {said}", f"{start} {said}".strip()
    if status == 402 or _NO_CREDIT.search(clues):
        advice = "Add credit to the account that pays for the model, or raise its spending limit."
        return Refusal("LLM_QUOTA_EXHAUSTED", message, advice)
    # A rate limit's message speaks of tokens and models too.
    if status == 429:
        return None
    if status == 401 or _WRONG_KEY.search(clues):
        advice = (
            "Connect the model's provider again in NyxID, with a current key."
            if goes_through_nyxid()
            else "Ask an operator to set AEVATAR_LLM_API_KEY to a current key for AEVATAR_LLM_URL."
        )
        # A provider that rejects a key often quotes part of it.
        return Refusal("LLM_KEY_REJECTED", f"{start} {_REJECTS_KEY}", advice)
    if status == 413 or _FULL_CONTEXT.search(clues):
        return full_context(message)
    if status < 500 and _UNKNOWN_MODEL.search(clues):
        advice = (
            "Check the name in AEVATAR_LLM_MODEL, or in the role's `model`, against the models "
            "that the provider offers this key."
        )
        return Refusal("LLM_MODEL_UNKNOWN", message, advice)
    return None


def _advice(answer: Answer, message: str) -> str:
    if goes_through_nyxid() and envelope(answer):
        return "In NyxID, connect the model's provider, and allow this credential to use it."
    if answer.status in (404, 405) or 300 <= answer.status < 400:
        return ASK_DOCTOR if goes_through_nyxid() else _CHECK_ADDRESS
    if "temperature" in message:
        return "Leave out the role's `temperature`, or for chat, unset AEVATAR_CHAT_TEMPERATURE."
    if answer.status == 403:
        return "Check with the provider that this key may use this model from here."
    return ASK_DOCTOR


def _error_in(document: Any) -> dict[str, Any]:
    match document:
        # Gemini wraps its error in a list.
        case [{"error": dict(error)}, *_] | {"error": dict(error)}:
            return error
        case {"message": _}:
            return dict(document)
        case {"error": said} | {"detail": said}:
            return {"message": said}
    return {}


def _said(error: dict[str, Any], secret: str) -> str:
    """Return the provider's message, unless it contains the secret."""
    match error.get("message"):
        case str(said):
            pass
        # Mistral lists the fields that it refuses.
        case {"detail": [{"msg": str(why), "loc": [*_, name]}, *_]} | [
            {"msg": str(why), "loc": [*_, name]},
            *_,
        ]:
            said = f"{why}: {name}"
        case _:
            return ""
    return _REJECTS_KEY if secret and secret in said else one_line(said, limits.MESSAGE_CHARS)


def _retry_delay(error: dict[str, Any]) -> int:
    """Read the wait that Google puts in an error's details, in place of Retry-After."""
    details = error.get("details")
    for detail in details if isinstance(details, list) else ():
        match detail:
            case {"retryDelay": str(delay)} if re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?s", delay):
                return ceil(float(delay[:-1]))
    return 0
