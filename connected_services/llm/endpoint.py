"""Sends a request to the model's endpoint, and converts its errors to refusals."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings

from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.nyxid import transport
from connected_services.nyxid.connections import AbortHandle
from connected_services.nyxid.errors import envelope
from connected_services.nyxid.transport import Answer
from foundation.refusals import BadGateway, Refusal, Unavailable, unauthorized
from foundation.text import compact_json, one_line

GATEWAY = "/api/v1/llm/gateway/v1"
_CHECK = "Check the model's name, and that its provider is connected and allowed."
_BAD_KEY = "It does not accept the key that it was given."


def goes_through_nyxid() -> bool:
    return not settings.LLM_URL


@contextmanager
def post_chat(
    caller: Caller,
    body: dict[str, Any],
    *,
    max_bytes: int,
    timeout: float,
    abort_handle: AbortHandle | None = None,
) -> Iterator[transport.StreamedAnswer]:
    """Send a chat request and yield its successful response."""
    if goes_through_nyxid():
        base_url, identity = settings.NYXID_URL + GATEWAY, caller.credential.headers
    else:
        base_url, key = settings.LLM_URL, settings.LLM_API_KEY
        identity = {"authorization": f"Bearer {key}"} if key else {}
    # An option that is not set is left to the server: some models refuse any but their own.
    given = {name: value for name, value in body.items() if value is not None}
    try:
        with transport.opened(
            "POST",
            "/chat/completions",
            base_url=base_url,
            headers={"content-type": "application/json", **identity},
            content=compact_json(given),
            max_bytes=max_bytes,
            timeout=timeout,
            abort_handle=abort_handle,
        ) as streamed:
            if not streamed.is_success:
                raise _refusal(caller, streamed.whole())
            yield streamed
    except transport.Throttled as error:
        raise unavailable(str(error)) from error
    except transport.NotSent as error:
        raise unavailable("The model could not be reached.") from error
    except transport.NoAnswer as error:
        # The request may have been billed, so the caller decides whether to retry.
        raise no_answer(str(error)) from error


def error_message(caller: Caller, document: Any) -> str:
    """Return the provider's error message, unless it contains the secret."""
    match document:
        case {"error": {"message": str(said)}} | {"message": str(said)} | {"error": str(said)}:
            secret = caller.credential.secret if goes_through_nyxid() else settings.LLM_API_KEY
            is_leak = secret and secret in said
            return _BAD_KEY if is_leak else one_line(said, limits.MESSAGE_CHARS)
    return ""


def unavailable(message: str) -> Refusal:
    return Unavailable("LLM_UNAVAILABLE", message, "Try again shortly.")


def no_answer(message: str) -> Refusal:
    return BadGateway("LLM_NO_ANSWER", message, "Try again.")


def invalid_answer(message: str) -> Refusal:
    return BadGateway("LLM_ANSWER_INVALID", message, _CHECK)


def _refusal(caller: Caller, answer: Answer) -> Refusal:
    if answer.status == 401 and goes_through_nyxid() and (own := envelope(answer)):
        return unauthorized(own.message)
    # A provider that rejects a key often quotes part of it.
    said = _BAD_KEY if answer.status == 401 else error_message(caller, answer.json)
    message = f"The model's service answered {answer.status}. {said}".strip()
    if answer.status == 429 or answer.status >= 500:
        return unavailable(message)
    return Refusal("LLM_REQUEST_REFUSED", message, _CHECK)
