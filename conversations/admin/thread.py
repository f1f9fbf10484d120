"""A conversation as the Chat page and Studio's panel both show it."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from approvals.models import Seat
from connected_services.callers.caller import Caller
from connected_services.llm.streaming import why_unusable
from connected_services.models.call import UNRESOLVED, Status
from connected_services.vault import VaultKeyMissing
from conversations import access, documents, evidence, transcript
from conversations.admin import cards, wording
from conversations.admin.prose import as_typed, prose
from conversations.models import Conversation, Step, Turn
from conversations.models.turns import UNFINISHED, PlanStatus, StepStatus, Waiting
from conversations.transcript import ToolCall
from conversations.turns import messages, opening

_RESUMABLE = (Waiting.AUTHORIZATION, Waiting.NYXID_APPROVAL)


def newest(person: Caller, conversation: Conversation | None) -> dict[str, Any]:
    """Return the context for admin/chat/parts/thread.html. A new chat has no conversation."""
    context = {"no_model": why_unusable(), "is_own": True}
    if conversation is None:
        return context
    return context | {"status": status(conversation)} | before(person, conversation, None)


def before(person: Caller, conversation: Conversation, number: int | None) -> dict[str, Any]:
    turns, earlier = transcript.page(conversation, number)
    return showing(person, conversation, turns) | {"earlier": earlier}


def showing(person: Caller, conversation: Conversation, turns: list[Turn]) -> dict[str, Any]:
    """Return the context for admin/chat/parts/turns.html."""
    awaited = {step.pk for step in documents.pending_actions(conversation)}
    steered = set(conversation.turns.filter(steers__in=turns).values_list("steers", flat=True))
    return {
        "conversation": conversation,
        "is_own": access.is_own(person, conversation),
        "speaker": wording.speaker(conversation),
        "turns": [
            _turn(person, turn, awaited) | {"was_steered": turn.pk in steered} for turn in turns
        ],
    }


def status(conversation: Conversation) -> dict[str, Any]:
    """Return the context for admin/chat/parts/status.html."""
    # Call this before reading the turns, so that no change is missed.
    still_open = list(opening.open_turns(conversation))
    # The model's text raises a turn's sequence, but not the conversation's version.
    version = f"{conversation.state_version}.{sum(turn.sequence for turn in still_open)}"
    if not still_open:
        return {"version": version}
    turn = still_open[-1]
    if turn.waiting_since:
        # A question says how long is left to answer it.
        version += f".{(timezone.now() - turn.waiting_since) // timedelta(minutes=1)}"
    if turn.waiting_for == Waiting.APPROVAL:
        # One of several approvals changes neither the call nor the turn.
        seats = Seat.objects.filter(quorum__approval__in=turn.steps.values("call__approval"))
        version += f".{seats.exclude(approved_at=None).count()}"
    return {
        "version": version,
        "followed": still_open[0],
        "turn": turn,
        "progress": wording.progress(turn),
        "pending_decision": evidence.pending_decision(turn),
        "can_resume": turn.waiting_for in _RESUMABLE,
        "parked_at": _position(turn) if turn.waiting_for == Waiting.AUTHORIZATION else "",
    }


def _position(turn: Turn) -> str:
    """Return a marker that changes when the turn makes progress, but not when it is resumed."""
    return f"{turn.pk}.{turn.rounds}.{turn.steps.exclude(status__in=UNFINISHED).count()}"


def _turn(person: Caller, turn: Turn, awaited: Collection[UUID]) -> dict[str, Any]:
    try:
        record = transcript.read(turn)
    except VaultKeyMissing:
        return {"turn": turn, "is_locked": True, "may_change": turn.is_open}
    rounds = [(prose(text), list(_cards(person, calls, awaited))) for text, calls in record.rounds]
    if unfinished := messages.unfinished(turn):
        rounds.append((prose(unfinished), []))
    is_unsettled = any(_may_change(call.step) for call in record.calls)
    return {
        "turn": turn,
        "prompt": as_typed(record.prompt),
        "rounds": rounds,
        "problem": transcript.problem_of(turn),
        "can_try_again": evidence.can_try_again(turn),
        "must_settle": evidence.must_settle_before_trying_again(turn),
        "can_continue": any("continue" in evidence.available_actions(c.step) for c in record.calls),
        "may_change": turn.is_open or turn.is_latest or is_unsettled,
    }


def _cards(
    person: Caller, calls: list[ToolCall], awaited: Collection[UUID]
) -> Iterator[cards.Card]:
    plan = next((call.step.plan for call in calls if call.step.plan_id), None)
    if plan:
        yield cards.of_plan(plan)
    # Until it is confirmed, the plan speaks for its writes.
    for call in calls:
        if not (plan and call.step.plan_id and plan.status != PlanStatus.CONFIRMED):
            yield cards.of_step(person, call, awaits_browser=call.step.pk in awaited)


def _may_change(step: Step) -> bool:
    """Return whether the step can still change after its turn has ended."""
    if step.call:
        can_be_retried = step.write is not None and step.call.status == Status.ERROR
        return can_be_retried or step.call.status in UNRESOLVED
    return step.status == StepStatus.HELD
