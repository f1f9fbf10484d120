"""One round: ask the model, pass its text on as it comes, and note the tools that it wants."""

import re
import time
from collections.abc import Iterable
from functools import partial
from uuid import uuid4

from django.conf import settings

from connected_services.callers.caller import Caller
from connected_services.llm import endpoint, streaming
from connected_services.llm.chunks import Assembly, Delta, ToolCall
from connected_services.nyxid.connections import Line
from conversations import limits
from conversations.models import Turn
from conversations.tools.toolbox import Toolbox
from conversations.turns import context, endings, messages, repetition, steps
from conversations.turns.background import Background
from conversations.turns.batching import Batch, Batcher
from conversations.turns.lease import PULSE, Fenced, TurnLease
from foundation.refusals import Refusal
from foundation.text import is_identifier

_WORTH_ANOTHER_TRY = ("LLM_UNAVAILABLE", "LLM_NO_ANSWER")
_SAY_MORE = "What was done so far stands. Send another message to go on."


def ask_model(lease: TurnLease, caller: Caller, toolbox: Toolbox) -> None:
    _require_budget(lease.turn)
    request = context.build(lease.turn, caller, toolbox)
    for attempt in range(1, limits.MODEL_ATTEMPTS + 1):
        try:
            _Answer(lease, request).write(caller)
            return
        except Refusal as refusal:
            if refusal.code not in _WORTH_ANOTHER_TRY or attempt == limits.MODEL_ATTEMPTS:
                raise
        with lease.changing(is_news=False) as turn:
            messages.discard_unfinished(turn)
        lease.wait_for(partial(time.sleep, attempt * limits.MODEL_RETRY_PAUSE.total_seconds()))


def _require_budget(turn: Turn) -> None:
    if turn.rounds >= limits.ROUNDS:
        message = f"The model used {limits.ROUNDS} rounds without finishing."
        raise Refusal("CHAT_ROUND_LIMIT", message, _SAY_MORE)
    if turn.tokens >= limits.TURN_TOKENS:
        message = f"The model used {limits.TURN_TOKENS} tokens without finishing."
        raise Refusal("CHAT_TOKEN_LIMIT", message, _SAY_MORE)
    if repetition.is_stuck(turn):
        message = f"For {limits.REPEATED_ROUNDS} rounds the model only repeated earlier calls."
        raise Refusal("CHAT_NO_PROGRESS", message, _SAY_MORE)


class _Answer:
    def __init__(self, lease: TurnLease, request: context.Request) -> None:
        self._lease, self._request = lease, request
        self._assembly, self._batcher = Assembly(), Batcher()
        self._said: list[str] = []

    def write(self, caller: Caller) -> None:
        line = Line()
        deltas = Background(
            streaming.stream(
                caller,
                self._request.messages,
                self._request.tools,
                self._assembly,
                max_tokens=settings.CHAT_ANSWER_TOKENS,
                temperature=settings.CHAT_TEMPERATURE,
                max_bytes=limits.ANSWER_STREAM_BYTES,
                timeout=limits.ANSWER_TIMEOUT.total_seconds(),
                line=line,
            )
        )
        try:
            self._listen(deltas)
        except Fenced:
            self._keep_what_came()
            raise
        finally:
            deltas.abandon()
            # Otherwise the model would go on writing, and be paid for it.
            line.hang_up()
        self._conclude()

    def _listen(self, deltas: Background[Delta]) -> None:
        try:
            while not deltas.has_ended:
                deadline = self._batcher.deadline
                patience = PULSE if deadline is None else min(PULSE, deadline - time.monotonic())
                self._take(deltas.take(patience))
                self._lease.pulse()
        except (Fenced, Refusal):
            self._take(deltas.abandon())
            self._send(self._batcher.flush())
            raise
        self._send(self._batcher.flush())

    def _take(self, deltas: Iterable[Delta]) -> None:
        for delta in deltas:
            for batch in self._batcher.add(delta, time.monotonic()):
                self._send(batch)
        for batch in self._batcher.due(time.monotonic()):
            self._send(batch)

    def _send(self, batch: Batch) -> None:
        if batch:
            with self._lease.changing(is_news=False, even_if_fenced=True) as turn:
                messages.add(turn, batch)
            self._said += [text for kind, text in batch if kind == "text"]

    def _keep_what_came(self) -> None:
        if self._said:
            with self._lease.changing(even_if_fenced=True) as turn:
                messages.keep(turn, "".join(self._said))

    def _conclude(self) -> None:
        text, calls = "".join(self._said), self._assembly.tool_calls
        if (used := self._assembly.tokens) <= 0:
            used = self._request.tokens + context.tokens_in([text, *(c.arguments for c in calls)])
        with self._lease.changing(even_if_fenced=True) as turn:
            turn.tokens += min(used, limits.TURN_TOKENS)
            messages.keep(turn, text)
            if turn.is_fenced:
                return
            if fault := self._fault(text):
                endings.fail(turn, fault)
            elif calls:
                steps.add(turn, _well_named(calls))
            else:
                endings.succeed(turn)

    def _fault(self, text: str) -> Refusal | None:
        calls = self._assembly.tool_calls
        if self._assembly.finish_reason == "length":
            message = "The model's answer was cut off at its limit. No tool that it named was run."
            return Refusal("CHAT_ANSWER_TOO_LONG", message, "Ask for less at a time.")
        if len(calls) > limits.CALLS_PER_ROUND:
            message = f"The model asked for over {limits.CALLS_PER_ROUND} tools at once. None ran."
            return Refusal("CHAT_TOO_MANY_CALLS", message, "Ask for less at a time.")
        if not (calls or text.strip()):
            return endpoint.invalid_answer("The model gave neither text nor a tool call.")
        return None


def _well_named(calls: list[ToolCall]) -> list[ToolCall]:
    """Names and ids go back to the model's server, which refuses odd or repeated ones."""
    named: dict[str, ToolCall] = {}
    for call in calls:
        is_usable = is_identifier(call.id) and call.id not in named
        call_id = call.id if is_usable else f"call_{uuid4().hex[:24]}"
        name = re.sub(r"[^\w-]", "_", call.name[:64], flags=re.ASCII) or "unnamed"
        named[call_id] = ToolCall(call_id, name, call.arguments)
    return list(named.values())
