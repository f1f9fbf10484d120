"""Detects a model that repeats its calls, as small ones do even when the calls succeed."""

from typing import Any

from connected_services.models import Call
from conversations import content, evidence, limits, transcript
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
    """Refuse a write that the turn has just made, or that an earlier try may have made."""
    # Each step has its own idempotency key, so the ledger would accept a repeat as a new write.
    # A person is asked about a `repeat_of`.
    if call.repeat_of or keys.conversation_id_of(call) is None:
        return
    if (step := Step.objects.filter(key=call.idempotency_key).first()) is None:
        return
    # Whoever confirms a plan sees this turn's repeats, but expects none from trying again.
    recent = [] if step.plan_id else _recent_writes(step)
    for first in [*recent, *_writes_of_earlier_tries(step.turn)]:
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


def _writes_of_earlier_tries(turn: Turn) -> list[Call]:
    """Return those that may have had an effect. The ledger itself guards the unresolved ones."""
    if turn.retries_id is None:
        return []
    return [
        call
        for call in evidence.writes_of_task(turn, up_to=turn.number - 1)
        if call.has_written or call.unclear_at or call.may_have_acted_before_refusing
    ]


def _tool_calls(steps: list[Step]) -> list[tuple[str, Any]]:
    # The arguments are parsed, because a server may write the same ones in another order.
    written = content.get_all(map(content.arguments, steps))
    parsed = (transcript.parse_arguments(written[content.arguments(step)]) for step in steps)
    return [(step.tool, without_key(each)) for step, each in zip(steps, parsed, strict=True)]
