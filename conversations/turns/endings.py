"""Ends a turn. Call each function but `cancel_unsent` inside `journal.changing`."""

from django.utils import timezone

from connected_services.execution import actions as call_actions
from connected_services.models import Call
from conversations import content, evidence, journal, waking
from conversations.models import Turn
from conversations.models.turns import UNFINISHED, PlanStatus, StepStatus, TurnStatus
from conversations.turns import messages, results
from foundation.refusals import Refusal


def succeed(turn: Turn) -> None:
    _end(turn, TurnStatus.SUCCEEDED)


def block(turn: Turn, reason: Refusal) -> None:
    """End the turn but keep its steps, so that a retry or a skip can continue it."""
    _end(turn, TurnStatus.BLOCKED, reason)


def stop(turn: Turn) -> None:
    abandon_steps(turn)
    _end(turn, TurnStatus.STOPPED)


def fail(turn: Turn, refusal: Refusal) -> None:
    turn.is_fenced = True
    abandon_steps(turn)
    _end(turn, TurnStatus.FAILED, refusal)


def cancel_unsent(turn: Turn, actor: str = "") -> list[Call]:
    """Cancel and return the unfinished steps' calls. One that is in flight cannot be cancelled."""
    return [call_actions.stop_call(call, actor) for call in unfinished_calls(turn)]


def unfinished_calls(turn: Turn) -> list[Call]:
    return list(filter(None, map(evidence.call_of, turn.steps.filter(status=StepStatus.RUNNING))))


def abandon_steps(turn: Turn) -> None:
    turn.plans.filter(status=PlanStatus.PENDING).update(status=PlanStatus.REPLACED)
    for step in turn.steps.filter(status__in=UNFINISHED):
        step.call = evidence.call_of(step)
        if step.write:
            results.finish(turn, step, results.of_call(step.write))
        elif step.own_effect:
            results.finish(turn, step, results.refused(results.INTERRUPTED))
        else:
            results.withdraw(turn, step, StepStatus.CANCELLED)


def _end(turn: Turn, status: TurnStatus, refusal: Refusal | None = None) -> None:
    messages.discard_unfinished(turn)
    turn.status, turn.ended_at = status, timezone.now()
    turn.waiting_for, turn.waiting_since, turn.due_at, turn.leased_until = "", None, None, None
    problem = None
    if refusal:
        problem = {
            "code": refusal.code,
            "message": refusal.message,
            "nextAction": refusal.next_action,
        }
        content.put(content.problem(turn), problem)
    content.credential(turn).drop()
    if status == TurnStatus.FAILED:
        journal.emit(turn, "RUN_ERROR", runError=problem)
    else:
        finished = {
            "threadId": str(turn.conversation_id),
            "runId": str(turn.pk),
            "status": "completed" if status == TurnStatus.SUCCEEDED else "blocked",
            "turnStatus": status,
            "problem": problem,
            "result": {"output": content.get(content.answer(turn, turn.rounds)) or ""},
        }
        journal.emit(turn, "RUN_FINISHED", runFinished=finished)
    journal.wake_open_turns(turn.conversation, but=turn.pk)
    waking.wake_dialogue_of(turn)
