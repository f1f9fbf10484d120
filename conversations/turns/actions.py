"""The commands that act on a conversation: say, stop, steer, retry, skip, resume and decide.

Only the caller that began a conversation can continue it, since a turn uses its credential. A
person who approves for that caller can stop it, and decide for it.
"""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.urls import reverse

from approvals import lifecycle as approvals
from approvals.errors import AlreadyClosed, require_decider
from connected_services import audit
from connected_services.callers.caller import Caller
from connected_services.execution import actions as call_actions
from conversations import access, content, documents, evidence, journal, limits
from conversations.models import Conversation, Step, Turn
from conversations.models.turns import StepStatus, TurnStatus
from conversations.turns import (
    browser_actions,
    credentials,
    endings,
    messages,
    opening,
    plans,
    results,
    steps,
)
from foundation.refusals import Refusal, invalid_arguments

ACCEPTED = "accepted"
_READ_STATE = "Read the conversation's state, then decide again."
_SKIPPED = Refusal(
    "CHAT_STEP_SKIPPED",
    "This write did not happen, and the person chose to go on without it.",
    "Do not send it again.",
)


@dataclass
class Outcome:
    """A command's result. A stop's or a steer's status is final only after the commit."""

    # The turn to follow from here.
    turn: Turn
    status: str = ACCEPTED


def say(
    caller: Caller,
    conversation: Conversation,
    prompt: str,
    readiness_capabilities: list[dict[str, str]] | None = None,
) -> Outcome:
    with _locked_for_own_caller(caller, conversation) as locked:
        opening.require_idle(locked)
        if readiness_capabilities is not None:
            locked.readiness_capabilities = readiness_capabilities
        return Outcome(opening.add_turn(caller, locked, prompt))


def stop(caller: Caller, turn: Turn, expected_version: int | None = None) -> Outcome:
    """Stop the turn, and any steered turn that is queued behind it."""
    outcome = Outcome(turn, "already_terminal")
    with journal.locked(turn.conversation_id, bump_version=False) as conversation:
        _require_version(conversation, expected_version)
        meant = opening.open_turns(conversation).filter(
            Q(pk=turn.pk) | Q(steers=turn, status=TurnStatus.QUEUED)
        )
        for turn_id in meant.values_list("pk", flat=True):
            outcome.status = ACCEPTED
            with journal.changing(conversation, turn_id) as stopped:
                audit.record_action(caller, "chat_stopped", f"turn {turn_id}")
                _fence(stopped, "stop")
                if stopped.status == TurnStatus.QUEUED:
                    endings.stop(stopped)
        if outcome.status == ACCEPTED:
            journal.bump_state_version(conversation)
            _cancel_unsent_on_commit(caller, turn, outcome, "uncancellable")
    return outcome


def steer(
    caller: Caller,
    turn: Turn,
    instruction: str,
    expected_version: int | None = None,
    may_withdraw: Container[str] | None = None,
) -> Outcome:
    """End the turn, and follow it with another once each of its writes has a known outcome.

    That withdraws a waiting approval or plan. If `may_withdraw` is given, it must have its id.
    """
    with _locked_for_own_caller(caller, turn.conversation, expected_version) as conversation:
        if may_withdraw is not None:
            _require_may_withdraw(access.get_turn(conversation, turn.pk), may_withdraw)
        successor = opening.open_turns(conversation).filter(status=TurnStatus.QUEUED).first()
        if successor is None:
            successor = _add_successor(caller, conversation, turn.pk, instruction)
        elif turn.pk in (successor.pk, successor.steers_id) and not successor.is_fenced:
            _add_instruction(successor, instruction)
        else:
            raise _superseded()
        outcome = Outcome(successor)
        if successor.steers:
            _cancel_unsent_on_commit(caller, successor.steers, outcome, TurnStatus.QUEUED)
    return outcome


def try_again(caller: Caller, turn: Turn, expected_version: int | None = None) -> Outcome:
    """Follow a failed turn with one that has the same prompt, and repeats none of its writes."""
    with _locked_for_own_caller(caller, turn.conversation, expected_version) as conversation:
        failed = access.get_turn(conversation, turn.pk)
        if not evidence.can_try_again(failed):
            raise _stale(
                "Only the newest turn can be tried again, if it failed and the outcome of each "
                "write is known."
            )
        prompt = content.get(content.prompt(failed))
        return Outcome(
            opening.add_turn(caller, conversation, prompt, retries=failed, task_id=failed.task_id)
        )


def control_step(
    caller: Caller,
    turn: Turn,
    step_id: UUID,
    action: str,
    expected_generation: int | None = None,
    expected_version: int | None = None,
) -> Outcome:
    """Retry, skip or continue past the step that blocked the turn. `action` says which."""
    with (
        _locked_for_own_caller(caller, turn.conversation, expected_version) as conversation,
        journal.changing(conversation, turn.pk) as turn,
    ):
        step = _get_step_for(action, turn, step_id, expected_generation)
        opening.reopen(caller, turn)
        payload = {"stepId": str(step.pk), "action": action, "outcome": ACCEPTED}
        journal.emit_custom(turn, "nyxid.step.control.changed", payload)
        step.generation += 1
        if action == "skip":
            results.withdraw(turn, step, StepStatus.SKIPPED, _SKIPPED.document())
        else:
            step.status, step.wants_retry = StepStatus.RUNNING, action == "retry"
            step.save()
        return Outcome(turn)


def resume(caller: Caller, conversation: Conversation) -> Outcome:
    """Give the open turn, and the call that it is waiting on, the caller's fresh credential."""
    with _locked_for_own_caller(caller, conversation) as locked:
        for found in opening.open_turns(locked):
            with journal.changing(locked, found.pk) as turn:
                credentials.keep(turn, caller.credential)
                turn.steps.filter(status=StepStatus.RUNNING).update(resumes=0)
                journal.wake(turn)
            for call in endings.unfinished_calls(turn):
                transaction.on_commit(partial(call_actions.resume, caller, call.pk))
        return Outcome(access.get_turn(locked))


def resolve_approval(
    person: Caller, conversation: Conversation, approval_id: UUID, *, approved: bool, reason: str
) -> Outcome:
    asking = Step.objects.filter(turn__conversation=conversation, call__approval=approval_id)
    if (step := asking.select_related("turn").last()) is None:
        message = "No call of this conversation asks for such an approval."
        raise Refusal("NOT_FOUND", message, _READ_STATE, status=404)
    try:
        approvals.decide(person, approval_id, approved=approved, reason=reason)
    except AlreadyClosed:
        if not approvals.is_repeat(person, approval_id, approved=approved, reason=reason):
            raise
    transaction.on_commit(partial(_resume_if_own, person, conversation))
    return Outcome(step.turn)


def resolve_plan(
    person: Caller,
    conversation: Conversation,
    plan_id: UUID,
    *,
    confirmed: bool,
    revision: int | None = None,
    expected_version: int | None = None,
) -> Outcome:
    plan = plans.get_plan(conversation, plan_id)
    page = reverse("admin:conversations_conversation_change", args=[conversation.pk])
    require_decider(person, page)
    if revision not in (None, plan.revision):
        raise _stale(f"That plan is revision {plan.revision}.")
    with journal.locked(conversation.pk) as locked, journal.changing(locked, plan.turn_id) as turn:
        _require_version(locked, expected_version)
        plans.resolve(person, turn, plan, confirmed=confirmed)
    transaction.on_commit(partial(_resume_if_own, person, conversation))
    return Outcome(turn)


def continue_after_actions(
    caller: Caller, conversation: Conversation, reports: list[Mapping[str, Any]]
) -> Outcome:
    """Start a turn that verifies the reported browser actions with NyxID."""
    with _locked_for_own_caller(caller, conversation) as locked:
        opening.require_idle(locked)
        to_verify = browser_actions.apply_reports(locked, reports)
        said = ", ".join(report["disposition"] for report in reports)
        prompt = f"Browser action: {said}." if said else "Look again at the browser actions."
        turn = opening.add_turn(caller, locked, prompt, task_id=access.get_turn(locked).task_id)
        if to_verify:
            messages.end_round(turn, "")
            steps.add(turn, list(map(browser_actions.verification, to_verify)))
            turn.save()
        return Outcome(turn)


def _resume_if_own(caller: Caller, conversation: Conversation) -> None:
    """Resume the caller's own turn after a decision, since its token may have expired meanwhile."""
    if access.is_own(caller, conversation):
        with suppress(Refusal):
            resume(caller, conversation)


@contextmanager
def _locked_for_own_caller(
    caller: Caller, conversation: Conversation, expected_version: int | None = None
) -> Iterator[Conversation]:
    access.require_own(caller, conversation)
    # Getting it may ask NyxID, which must not happen under the lock.
    _ = caller.credential
    with journal.locked(conversation.pk) as locked:
        _require_version(locked, expected_version)
        yield locked


def _fence(turn: Turn, control: str) -> None:
    turn.is_fenced = True
    plans.replace_pending(turn)
    journal.emit_custom(turn, "nyxid.control.changed", {"control": control, "outcome": ACCEPTED})
    journal.wake(turn)


def _cancel_unsent_on_commit(
    caller: Caller, turn: Turn, outcome: Outcome, if_too_late: str
) -> None:
    """Cancel the turn's unsent calls after the commit."""
    # The fence stops every call except one that a worker has checked and is about to claim.

    def cancel() -> None:
        endings.cancel_unsent(turn, caller.subject if caller.is_person else "")
        if evidence.has_unsettled_write(turn):
            outcome.status = if_too_late

    transaction.on_commit(cancel)


def _add_successor(
    caller: Caller, conversation: Conversation, turn_id: UUID, instruction: str
) -> Turn:
    with journal.changing(conversation, turn_id) as turn:
        if not turn.is_latest:
            raise _superseded()
        successor = opening.add_turn(
            caller, conversation, instruction, steers=turn, task_id=turn.task_id
        )
        if turn.is_open:
            _fence(turn, "steer")
            journal.emit_custom(
                turn, "nyxid.continuation.changed", documents.continuation(successor)
            )
    return successor


def _add_instruction(queued: Turn, instruction: str) -> None:
    prompt = f"{content.get(content.prompt(queued))}\n\n{instruction}"
    if len(prompt) > limits.PROMPT_CHARS:
        message = f"The waiting instructions exceed {limits.PROMPT_CHARS} characters."
        raise invalid_arguments(message)
    content.put(content.prompt(queued), prompt)


def _get_step_for(action: str, turn: Turn, step_id: UUID, generation: int | None) -> Step:
    if (step := turn.steps.filter(pk=step_id).first()) is None:
        raise Refusal("STEP_NOT_FOUND", "The turn has no such step.", _READ_STATE, status=404)
    if generation not in (None, step.generation):
        raise _stale(f"The step is at generation {step.generation}.")
    if action not in evidence.available_actions(step):
        raise Refusal(
            "CHAT_STEP_ACTION_UNAVAILABLE",
            f"The step does not offer {action}. A write that blocks the newest turn offers retry "
            "and skip if it provably did not happen, and continue if it did.",
            _READ_STATE,
            status=409,
            externalEffect=evidence.external_effect(step),
        )
    return step


def _require_may_withdraw(turn: Turn, may_withdraw: Container[str]) -> None:
    if (pending := evidence.pending_decision(turn)) and pending not in may_withdraw:
        raise Refusal(
            "CHAT_DECISION_PENDING",
            "The turn is waiting for a decision, which this message would withdraw.",
            "Decide it, or steer again with details.pendingId in `mayWithdraw`.",
            status=409,
            pendingId=pending,
        )


def _require_version(conversation: Conversation, expected: int | None) -> None:
    if expected not in (None, conversation.state_version):
        raise _stale(f"The conversation is at state version {conversation.state_version}.")


def _superseded() -> Refusal:
    return _stale("A later turn has taken this one's place.")


def _stale(message: str) -> Refusal:
    return Refusal("CHAT_STATE_CONFLICT", message, _READ_STATE, status=409)
