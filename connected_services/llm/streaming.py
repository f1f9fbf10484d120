"""Streams a model's answer to a conversation with tools."""

from collections.abc import Generator

from django.conf import settings

from connected_services import audit
from connected_services.callers.caller import Caller
from connected_services.llm import endpoint
from connected_services.llm.chunks import Assembly, Delta
from connected_services.llm.reasoning import Json
from connected_services.llm.request import Request
from connected_services.nyxid.connections import AbortHandle
from foundation.refusals import Refusal


def why_unusable() -> Refusal | None:
    """Return a refusal if the settings name no model."""
    if settings.LLM_MODEL:
        return None
    next_action = (
        "Ask an operator to set AEVATAR_LLM_MODEL and, for a server other than NyxID's "
        "gateway, AEVATAR_LLM_URL."
    )
    return Refusal("LLM_MODEL_NOT_CONFIGURED", "No model is set.", next_action, status=409)


def chat_request(messages: list[Json], tools: list[Json]) -> Request:
    return Request(
        settings.LLM_MODEL,
        messages,
        tools,
        max_tokens=settings.CHAT_ANSWER_TOKENS,
        temperature=settings.CHAT_TEMPERATURE,
        streams=True,
    )


def stream(
    caller: Caller,
    request: Request,
    into: Assembly,
    *,
    max_bytes: int,
    timeout: float,
    abort_handle: AbortHandle,
) -> Generator[Delta, None, None]:
    """Yield the answer's text as it arrives, and assemble the whole answer in `into`."""
    if refusal := why_unusable():
        raise refusal
    with audit.recording_refusals(caller, audit.Attempt("model")):
        yield from endpoint.ask(
            caller.credential,
            request,
            into,
            max_bytes=max_bytes,
            timeout=timeout,
            abort_handle=abort_handle,
        )
    audit.record_action(caller, "model_answered", "model")
