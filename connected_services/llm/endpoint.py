"""Sends a model one request, and reads its answer."""

from collections.abc import Generator, Iterator
from typing import Any

from django.conf import settings

from connected_services.llm import failures, responses_format
from connected_services.llm.chunks import Assembly, Delta, event_data
from connected_services.llm.providers import Format, goes_through_nyxid
from connected_services.llm.request import Request
from connected_services.nyxid import transport
from connected_services.nyxid.connections import AbortHandle
from connected_services.nyxid.credentials import Credential
from foundation.refusals import Refusal
from foundation.text import compact_json, parse_json

GATEWAY = "/api/v1/llm/gateway/v1"
# Mistral's and DeepSeek's finish reasons for a failure of their own.
_BROKE_OFF = ("error", "insufficient_system_resource")


def ask(
    credential: Credential,
    request: Request,
    into: Assembly,
    *,
    max_bytes: int,
    timeout: float,
    abort_handle: AbortHandle | None = None,
) -> Generator[Delta, None, None]:
    """Yield the answer's text as it arrives, and assemble the whole answer in `into`."""
    base_url, identity, secret = _destination(credential)
    try:
        with transport.opened(
            "POST",
            request.path,
            base_url=base_url,
            headers={"content-type": "application/json", **identity},
            content=compact_json(request.body()),
            max_bytes=max_bytes,
            timeout=timeout,
            abort_handle=abort_handle,
        ) as answer:
            if not answer.is_success:
                raise failures.of_response(answer.whole(), secret)
            for chunk in _chunks(answer, request):
                match chunk:
                    case {"error": error} | [{"error": error}, *_] if error:
                        raise failures.of_error_chunk(chunk, secret)
                yield from into.add_chunk(chunk)
            if refusal := _why_unfinished(answer, into.finish_reason, max_bytes):
                raise refusal
            yield from into.flush()
    except transport.Throttled as error:
        raise failures.unavailable(str(error), error.retry_after) from error
    except transport.NotSent as error:
        raise failures.unavailable("The model could not be reached.") from error
    except transport.NoAnswer as error:
        raise failures.no_answer(str(error)) from error


def _destination(credential: Credential) -> tuple[str, dict[str, str], str]:
    """Return the address, the headers that identify us there, and the secret in them."""
    if goes_through_nyxid():
        return settings.NYXID_URL + GATEWAY, credential.headers, credential.secret
    key = settings.LLM_API_KEY
    return settings.LLM_URL, {"authorization": f"Bearer {key}"} if key else {}, key


def _chunks(answer: transport.StreamedAnswer, request: Request) -> Iterator[Any]:
    documents = _documents(answer)
    if request.provider.format is not Format.RESPONSES:
        return documents
    return (chunk for event in documents for chunk in responses_format.chunks(event))


def _documents(answer: transport.StreamedAnswer) -> Iterator[Any]:
    if not answer.is_event_stream:
        yield (whole := answer.whole().json)
        match whole:
            # It has all arrived, though some servers give no reason for its end.
            case {"choices": [{"message": dict()} as choice, *_]}:
                yield {"choices": [{"finish_reason": choice.get("finish_reason") or "stop"}]}
        return
    for data in event_data(answer.pieces()):
        if data == b"[DONE]":
            return
        try:
            yield parse_json(data or b"{}")
        except ValueError as error:
            raise failures.invalid_answer("A chunk of the model's answer is not JSON.") from error


def _why_unfinished(
    answer: transport.StreamedAnswer, finish_reason: str, max_bytes: int
) -> Refusal | None:
    if finish_reason in _BROKE_OFF:
        return failures.no_answer(f"The model broke off. Its finish_reason is {finish_reason}.")
    if finish_reason == "model_length":
        return failures.full_context("The model's window filled up before its answer ended.")
    if finish_reason:
        return None
    if answer.body is transport.Body.TOO_LARGE:
        return failures.invalid_answer(f"The model's answer is larger than {max_bytes} bytes.")
    if answer.is_event_stream or answer.body is transport.Body.CUT_SHORT:
        return failures.no_answer("The model's answer stopped before its end.")
    return failures.invalid_answer("The answer is not a whole OpenAI chat completion or response.")
