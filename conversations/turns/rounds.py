"""One round: call the model, stream its text to clients, and record its tool calls as steps."""

import random
import re
import time
from collections.abc import Iterable
from functools import partial
from uuid import uuid4

from connected_services.callers.caller import Caller
from connected_services.llm import failures, streaming
from connected_services.llm.chunks import Assembly, Delta, ToolCall
from connected_services.llm.request import Request
from connected_services.nyxid.connections import AbortHandle
from conversations import content, limits
from conversations.models import Turn
from conversations.tools.toolbox import Toolbox
from conversations.turns import context, endings, messages, repetition, steps
from conversations.turns.background import Background
from conversations.turns.lease import HEARTBEAT_SECONDS, Fenced, TurnLease
from conversations.turns.messages import Batch, Batcher
from foundation.refusals import Refusal
from foundation.text import is_identifier

_CONTINUE = "What was done so far stands. Send another message to go on."


def ask_model(lease: TurnLease, caller: Caller, toolbox: Toolbox) -> None:
    _require_budget(lease.turn)
    if lease.turn.draft_version is None and (workflow := lease.turn.conversation.workflow):
        with lease.changing(bump_version=False) as turn:
            turn.draft_version = workflow.version
    request = context.build(lease.turn, caller, toolbox)
    for attempt in range(1, limits.MODEL_ATTEMPTS + 1):
        try:
            _Answer(lease, request).write(caller)
            return
        except Refusal as refusal:
            asked = failures.pause_before_retry(refusal)
            if asked is None or attempt == limits.MODEL_ATTEMPTS:
                raise
        with lease.changing(bump_version=False) as turn:
            messages.discard_unfinished(turn)
        lease.wait_for(partial(time.sleep, max(asked, _backoff(attempt))))


def _backoff(attempt: int) -> float:
    # Turns that one outage stopped should not all come back together.
    factor: float = 2 ** (attempt - 1) * random.uniform(1, 1.25)
    return limits.MODEL_RETRY_PAUSE.total_seconds() * factor


def _require_budget(turn: Turn) -> None:
    if turn.rounds >= limits.ROUNDS:
        message = f"The model used {limits.ROUNDS} rounds without finishing."
        raise Refusal("CHAT_ROUND_LIMIT", message, _CONTINUE)
    if turn.tokens >= limits.TURN_TOKENS:
        message = f"The model used {limits.TURN_TOKENS} tokens without finishing."
        raise Refusal("CHAT_TOKEN_LIMIT", message, _CONTINUE)
    if repetition.is_stuck(turn):
        message = f"For {limits.REPEATED_ROUNDS} rounds the model only repeated earlier calls."
        raise Refusal("CHAT_NO_PROGRESS", message, _CONTINUE)


class _Answer:
    def __init__(self, lease: TurnLease, request: Request) -> None:
        self._lease, self._request = lease, request
        self._assembly, self._batcher = Assembly(), Batcher()
        self._said: list[str] = []

    def write(self, caller: Caller) -> None:
        abort_handle = AbortHandle()
        deltas = Background(
            streaming.stream(
                caller,
                self._request,
                self._assembly,
                max_bytes=limits.ANSWER_STREAM_BYTES,
                timeout=limits.ANSWER_TIMEOUT.total_seconds(),
                abort_handle=abort_handle,
            )
        )
        try:
            self._listen(deltas)
        except Fenced:
            self._save_partial_text()
            raise
        finally:
            deltas.abandon()
            # Otherwise the model would go on writing, and be paid for it.
            abort_handle.abort()
        self._conclude()

    def _listen(self, deltas: Background[Delta]) -> None:
        try:
            while not deltas.has_ended:
                deadline = self._batcher.deadline
                timeout = (
                    HEARTBEAT_SECONDS
                    if deadline is None
                    else min(HEARTBEAT_SECONDS, deadline - time.monotonic())
                )
                self._take(deltas.take(timeout))
                self._lease.heartbeat()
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
            with self._lease.changing(bump_version=False, even_if_fenced=True) as turn:
                messages.add(turn, batch)
            self._said += [text for kind, text in batch if kind == "text"]

    def _save_partial_text(self) -> None:
        if self._said:
            with self._lease.changing(even_if_fenced=True) as turn:
                messages.end_round(turn, "".join(self._said))

    def _conclude(self) -> None:
        text, calls = "".join(self._said), self._assembly.tool_calls
        kept = self._assembly.kept_reasoning(self._request.model)
        if (used := self._assembly.tokens) <= 0:
            written = [text, kept, *(call.arguments for call in calls)]
            used = context.tokens_in([self._request.messages, self._request.tools, written])
        with self._lease.changing(even_if_fenced=True) as turn:
            turn.tokens += min(used, limits.TURN_TOKENS)
            messages.end_round(turn, text)
            if turn.is_fenced:
                return
            if fault := self._error(text):
                endings.fail(turn, fault)
                return
            if kept:
                content.put(content.reasoning(turn, turn.rounds), kept)
            if calls:
                steps.add(turn, _with_valid_names(calls))
            else:
                endings.succeed(turn)

    def _error(self, text: str) -> Refusal | None:
        calls = self._assembly.tool_calls
        if self._assembly.finish_reason == "length":
            message = "The model's answer was cut off at its limit. No tool that it named was run."
            advice = (
                "Ask for less at a time, or have an operator raise AEVATAR_CHAT_ANSWER_TOKENS, "
                "which reasoning uses too."
            )
            return Refusal("CHAT_ANSWER_TOO_LONG", message, advice)
        if self._assembly.finish_reason == "content_filter":
            return failures.filtered()
        if len(calls) > limits.CALLS_PER_ROUND:
            message = f"The model asked for over {limits.CALLS_PER_ROUND} tools at once. None ran."
            return Refusal("CHAT_TOO_MANY_CALLS", message, "Ask for less at a time.")
        if not (calls or text.strip()):
            return failures.empty_answer(self._assembly.finish_reason)
        return None


def _with_valid_names(calls: list[ToolCall]) -> list[ToolCall]:
    """Replace malformed names and malformed or repeated ids, which the model's server rejects."""
    named: dict[str, ToolCall] = {}
    for call in calls:
        is_usable = is_identifier(call.id) and call.id not in named
        call_id = call.id if is_usable else f"call_{uuid4().hex[:24]}"
        name = re.sub(r"[^\w-]", "_", call.name[:64], flags=re.ASCII) or "unnamed"
        named[call_id] = ToolCall(call_id, name, call.arguments)
    return list(named.values())
