"""Detects a model that repeats its calls, as small ones do even when the calls succeed."""

from collections.abc import Iterator
from typing import Any

from connected_services.models import Call
from conversations import content, limits, transcript
from conversations.models import Step, Turn
from conversations.tools import keys
from conversations.tools.toolbox import without_key
from foundation.refusals import Refusal


def is_stuck(turn: Turn) -> bool:
    """Return whether the latest rounds only repeated earlier calls."""
    if turn.rounds <= limits.REPEATED_ROUNDS:
        return False
    taken, border = list(turn.steps.all()), turn.rounds - limits.REPEATED_ROUNDS
    asked = list(zip(taken, _tool_calls(taken), strict=True))
    earlier = [call for step, call in asked if step.round <= border]
    return all(call in earlier for step, call in asked if step.round > border)


def refuse_repeated_write(call: Call) -> None:
    """Refuse a write that the turn has just made, or that an earlier try at it made."""
    # Each step has its own idempotency key, so the ledger would accept a repeat as a new write.
    # A person is asked about a `repeat_of`, and has confirmed a step that is in a plan.
    if call.repeat_of or keys.conversation_id_of(call) is None:
        return
    step = Step.objects.filter(key=call.idempotency_key, plan=None).first()
    for first in [*_recent_writes(step), *_writes_of_earlier_tries(step.turn)] if step else ():
        if first.request_digest == call.request_digest:
            raise Refusal(
                "CHAT_WRITE_REPEATED",
                "This turn has just sent or asked about the same write, so it was not sent again.",
                "Go by the first call's receipt. Only if the person wants it a second time, call "
                "again with `repeat_of` set to details.call_id, and they will be asked.",
                status=409,
                call_id=str(first.pk),
            )


def _recent_writes(step: Step) -> list[Call]:
    """Return this round's writes, and those applied in the last round that changed anything."""
    steps = step.turn.steps.select_related("call")
    writes = [(each.round, each.write) for each in steps if each.write]
    applied = [(round, call) for round, call in writes if round < step.round and call.has_written]
    own_round = [call for round, call in writes if round == step.round]
    return own_round + [call for round, call in applied if round == applied[-1][0]]


def _writes_of_earlier_tries(turn: Turn) -> Iterator[Call]:
    while failed := turn.retries:
        steps = failed.steps.select_related("call")
        yield from (step.call for step in steps if step.call and step.call.has_written)
        turn = failed


def _tool_calls(steps: list[Step]) -> list[tuple[str, Any]]:
    # The arguments are parsed, because a server may write the same ones in another order.
    written = content.get_all(map(content.arguments, steps))
    parsed = (transcript.parse_arguments(written[content.arguments(step)]) for step in steps)
    return [(step.tool, without_key(each)) for step, each in zip(steps, parsed, strict=True)]
