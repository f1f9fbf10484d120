"""Builds the model's request: instructions, tools, and as much history as fits."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings

from connected_services.callers.caller import Caller
from connected_services.llm import reasoning, streaming
from connected_services.llm.request import Request
from conversations import content, limits, transcript
from conversations.models import Turn
from conversations.models.turns import TurnStatus
from conversations.tools import prompts
from conversations.tools.toolbox import Toolbox
from conversations.turns import results
from foundation.refusals import Refusal
from foundation.text import compact_json

Message = dict[str, Any]
# Cautious: English has about four, and JSON or Chinese about three.
_BYTES_PER_TOKEN = 3
_DROPPED = '{"dropped":"This result no longer fits. Call the tool again if you need it."}'


def tokens_in(value: Any) -> int:
    return len(compact_json(value)) // _BYTES_PER_TOKEN + 1


def build(turn: Turn, caller: Caller, toolbox: Toolbox) -> Request:
    system = {"role": "system", "content": prompts.instructions(caller, turn, toolbox)}
    room = settings.CHAT_CONTEXT_TOKENS - tokens_in([system, toolbox.definitions])
    up_to_now = turn.conversation.turns.filter(number__lte=turn.number).reverse()
    kept: list[Message] = []
    for each in up_to_now[: limits.HISTORY_TURNS]:
        fitted = _fitted(transcript.read(each), room, is_current=each == turn)
        if fitted is None:
            break
        kept, room = fitted + kept, room - tokens_in(fitted)
    if not kept:
        raise Refusal(
            "CHAT_CONTEXT_EXCEEDED",
            f"This turn does not fit in the model's {settings.CHAT_CONTEXT_TOKENS} tokens.",
            "Ask for less at a time, or have an operator raise AEVATAR_CHAT_CONTEXT_TOKENS.",
        )
    return streaming.chat_request([system, *kept], toolbox.definitions)


def _fitted(record: transcript.Record, room: int, *, is_current: bool) -> list[Message] | None:
    """Fit a turn by dropping its oldest results, but never a write's. Return None if it cannot."""
    marked = list(_messages(record, is_current=is_current))
    excess = tokens_in([message for message, _ in marked]) - room
    for message, may_drop in marked[:-1] if is_current else marked:
        saving = tokens_in(message["content"]) - tokens_in(_DROPPED)
        if excess > 0 and may_drop and saving > 0:
            message["content"], excess = _DROPPED, excess - saving
    return [message for message, _ in marked] if excess <= 0 else None


def _messages(record: transcript.Record, *, is_current: bool) -> Iterator[tuple[Message, bool]]:
    turn, model = record.turn, settings.LLM_MODEL
    names = [content.reasoning(turn, number + 1) for number in range(len(record.rounds))]
    kept = content.get_all(names)
    yield {"role": "user", "content": record.prompt}, False
    for name, (text, calls) in zip(names, record.rounds, strict=True):
        said: Message = {"role": "assistant", "content": text or None}
        if calls:
            said["tool_calls"] = [_tool_call(call) for call in calls]
        if calls or text.strip():
            yield reasoning.restored(said, kept.get(name), model, is_this_turn=is_current), False
        for call in calls:
            answer = compact_json(call.result or results.NOT_RUN).decode()
            message = {"role": "tool", "tool_call_id": call.step.tool_call_id, "content": answer}
            yield message, not (call.step.write or call.step.own_effect)
    if not turn.is_open and turn.status != TurnStatus.SUCCEEDED:
        problem = transcript.problem_of(turn)
        why = problem["message"] if problem else "The person stopped it."
        yield {"role": "assistant", "content": f"(This turn ended early. {why})"}, False


def _tool_call(call: transcript.ToolCall) -> dict[str, Any]:
    # Some servers parse these again, and fail on what the model got wrong the first time.
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    function = {"name": call.step.tool, "arguments": compact_json(arguments).decode()}
    return {"id": call.step.tool_call_id, "type": "function", "function": function}
