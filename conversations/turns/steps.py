"""Runs the model's tool calls one at a time, in order, and waits for the calls that they make."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from django.utils import timezone

from connected_services.callers.caller import Caller
from connected_services.execution import actions as call_actions
from connected_services.execution import repeats
from connected_services.llm.chunks import ToolCall
from connected_services.models.call import Call, Status
from conversations import content, evidence, journal, limits, transcript
from conversations.models import Step, Turn
from conversations.models.turns import StepStatus, TurnStatus, Waiting
from conversations.tools import keys
from conversations.tools.toolbox import Toolbox
from conversations.turns import browser_actions, credentials, endings, results
from conversations.turns.lease import TurnLease
from conversations.turns.results import Result
from foundation.refusals import Refusal, Unauthorized, unauthorized


@dataclass(frozen=True)
class Wait:
    """The turn has nothing to do until it is woken, or until the given time."""

    reason: str = ""
    until: datetime | None = None
    # The step that a person is asked about.
    step: Step | None = None


def add(turn: Turn, calls: list[ToolCall]) -> None:
    """Create a step for each of the newest round's tool calls, inside `journal.changing`."""
    for position, call in enumerate(calls):
        arguments = transcript.parse_arguments(call.arguments)
        step = Step(
            turn=turn,
            round=turn.rounds,
            position=position,
            tool=call.name,
            tool_call_id=call.id,
            key=keys.new_key(turn.conversation_id),
        )
        content.put(content.arguments(step), call.arguments)
        start = {"toolCallId": call.id, "toolName": call.name, "stepId": str(step.pk)}
        journal.emit(turn, "TOOL_CALL_START", toolCallStart=start | {"arguments": arguments})
        results.announce(turn, step)


def run(lease: TurnLease, caller: Caller, toolbox: Toolbox, step: Step) -> None:
    """Run a step. If it is rerun after a lost worker, its idempotency key finds the same call."""
    if step.own_effect:
        with lease.changing() as turn:
            results.finish(turn, step, results.refused(results.INTERRUPTED))
        return
    _begin(lease, caller, toolbox, step)
    try:
        result, call = lease.wait_for(partial(_perform, caller, toolbox, step))
    except Refusal:
        # The credential was refused, so nothing has changed and the step can run later.
        with lease.changing(bump_version=False):
            step.own_effect = ""
            step.save()
        raise
    with lease.changing() as turn:
        step.call = call
        if step.own_effect:
            step.own_effect = evidence.NOT_APPLIED if result.has_failed else evidence.CONFIRMED
        if call and call.queued_at:
            results.announce(turn, step)
        elif action := browser_actions.named_by(result):
            browser_actions.record(turn, step, result, action)
        else:
            results.finish(turn, step, result)


def follow(lease: TurnLease, step: Step, call: Call) -> Wait | None:
    if step.wants_retry:
        _retry(lease, step, call)
    elif call.has_ended:
        _conclude(lease, step, call)
    elif call.awaits_resume:
        return _resume(lease, step, call)
    else:
        is_asked = call.status == Status.APPROVAL_REQUIRED
        return Wait(Waiting.APPROVAL, step=step) if is_asked else Wait()
    return None


def _begin(lease: TurnLease, caller: Caller, toolbox: Toolbox, step: Step) -> None:
    with lease.changing() as turn:
        if step.started_at and _is_lost_read(repeats.with_key(caller, step.key)):
            step.key = keys.new_key(turn.conversation_id)
        step.status, step.started_at = StepStatus.RUNNING, step.started_at or timezone.now()
        if not toolbox.is_safe_to_repeat(step.tool):
            step.own_effect = evidence.MAY_HAVE_CHANGED
        results.announce(turn, step)


def _is_lost_read(call: Call | None) -> bool:
    """Return whether a read's result was lost with its worker, even before the sweep notices."""
    if call is None or call.queued_at:
        return False
    return call.status == Status.INTERRUPTED or not call.has_ended


def _perform(caller: Caller, toolbox: Toolbox, step: Step) -> tuple[Result, Call | None]:
    try:
        reply = toolbox.run(caller, step.tool, content.get(content.arguments(step)), step.key)
    except Unauthorized:
        raise
    except Refusal as refusal:
        return results.refused(refusal), None
    call = repeats.with_key(caller, step.key)
    if call is None or reply.document.get("call_id") != str(call.pk):
        return results.of_reply(reply), None
    # Nobody may be waiting for it any more, and it must not sit in a person's inbox.
    if not Turn.objects.filter(pk=step.turn_id, is_fenced=False).exists():
        call_actions.stop_call(call, "")
    return results.of_reply(reply), call


def _conclude(lease: TurnLease, step: Step, call: Call) -> None:
    result, reason = results.of_call(call), evidence.reason_to_block(call)
    with lease.changing() as turn:
        if reason:
            # Ended first, so that the step is announced with what it now offers.
            turn.status = TurnStatus.BLOCKED
            results.finish(turn, step, result, StepStatus.HELD)
            endings.block(turn, reason)
            return
        results.finish(turn, step, result)
        # With nobody there, the model could only ask again, and again.
        if call.status == Status.EXPIRED:
            endings.fail(turn, Refusal(call.error_code, call.error_message, call.next_action))


def _retry(lease: TurnLease, step: Step, call: Call) -> None:
    caller = credentials.caller_of(lease.turn)
    # Saved first: if this worker is lost, the person is offered the retry again.
    with lease.changing():
        step.wants_retry = False
        step.save()
    try:
        lease.wait_for(partial(call_actions.retry, caller, call.pk))
    except Refusal as refusal:
        refused = {"stepId": str(step.pk), "outcome": "rejected", **refusal.document()}
        with lease.changing() as turn:
            journal.emit_custom(turn, "nyxid.step.control.changed", refused)


def _resume(lease: TurnLease, step: Step, call: Call) -> Wait | None:
    """Resume a parked call with the turn's credential, which may be newer, a few times at most."""
    if call.status != Status.AUTHORIZATION_REQUIRED:
        return Wait(Waiting.NYXID_APPROVAL, step=step)
    if step.resumes >= limits.CALL_RESUMES:
        raise unauthorized("NyxID does not accept the caller's credential.")
    caller = credentials.caller_of(lease.turn)
    with lease.changing(bump_version=False):
        step.resumes += 1
        step.save()
    call_actions.resume(caller, call.pk)
    return None
