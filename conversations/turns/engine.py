"""A worker's loop: do the turn's next piece of work and commit it, until the turn ends or waits.

Everything that it needs is in the database, so after a kill another worker carries on.
"""

from contextlib import suppress
from uuid import UUID

from django.utils import timezone

from connected_services.callers.standing import AgentPaused
from connected_services.execution import capacity
from connected_services.limits import PAUSE_POLL
from conversations import content, documents, evidence, journal, limits, waking
from conversations.access import ConversationNotFound
from conversations.models import Turn
from conversations.models.turns import UNFINISHED, PlanStatus, TurnStatus, Waiting
from conversations.tools import profiles
from conversations.turns import credentials, endings, messages, plans, results, rounds, steps
from conversations.turns.lease import Fenced, Lost, TurnLease
from conversations.turns.steps import Wait
from foundation import queue
from foundation.refusals import Refusal

# The other waits end with their approval, plan or call.
_UNBOUNDED = (Waiting.AUTHORIZATION, Waiting.EARLIER_WRITE, Waiting.AGENT)


def advance(turn_id: UUID) -> None:
    turn = Turn.objects.select_related("conversation").filter(pk=turn_id, ended_at=None).first()
    if turn is None:
        return
    # If its caller already has its share of this worker, the sweep enqueues the turn again.
    with capacity.worker_threads.one_for(turn.conversation.identity) as has_slot:
        if has_slot and (lease := TurnLease.acquire(turn)):
            with suppress(Lost, ConversationNotFound):
                while not _advance_once(lease):
                    pass


def sweep_turns() -> None:
    queue.sweep(Turn.objects.all(), lambda turn: journal.enqueue(turn.pk))


def _advance_once(lease: TurnLease) -> bool:
    """Do one piece of work. Return True if the turn has ended or is waiting."""
    wakes = lease.refresh().wakes
    try:
        try:
            wait = _do_next(lease)
        except credentials.Expired:
            wait = Wait(Waiting.AUTHORIZATION)
        except AgentPaused:
            wait = Wait(Waiting.AGENT, timezone.now() + PAUSE_POLL)
        except Refusal as refusal:
            if not credentials.should_park(lease.turn, refusal):
                raise
            wait = Wait(Waiting.AUTHORIZATION)
        return wait is not None and _suspend(lease, wait, wakes)
    except Fenced:
        _end(lease)
    except Refusal as refusal:
        _end(lease, refusal)
    return True


def _do_next(lease: TurnLease) -> Wait | None:
    turn = lease.turn
    if turn.is_fenced:
        raise Fenced
    if turn.lost_workers >= limits.LOST_WORKERS:
        message = f"{limits.LOST_WORKERS} workers took this turn, and each was lost."
        raise Refusal("CHAT_TURN_LOST", message, "Send another message to go on.")
    if turn.status == TurnStatus.QUEUED:
        return _leave_queue(lease)
    # Before the steps are read, because rejecting it changes them.
    if plan := turn.plans.filter(status=PlanStatus.PENDING).first():
        return plans.wait_for(lease, plan)
    step = turn.steps.filter(status__in=UNFINISHED).select_related("call__approval").first()
    if step and step.call:
        return steps.follow(lease, step, step.call)

    caller = credentials.caller_of(turn)
    toolbox = lease.wait_for(lambda: profiles.toolbox_for(caller, turn))
    if turn.waiting_for or turn.open_message:
        with lease.changing() as locked:
            _record_wait(locked, Wait())
            messages.discard_unfinished(locked)
    if step is None:
        rounds.ask_model(lease, caller, toolbox)
    elif turn.conversation.plan_gate and not step.is_screened:
        plans.propose(lease, caller, toolbox)
    else:
        steps.run(lease, caller, toolbox, step)
    return None


def _leave_queue(lease: TurnLease) -> Wait | None:
    with lease.changing() as turn:
        if turn.conversation.turns.filter(status=TurnStatus.ACTIVE, ended_at=None).exists():
            return Wait()
        if turn.steers and evidence.has_unsettled_write(turn.steers):
            return Wait(Waiting.EARLIER_WRITE)
        turn.status = TurnStatus.ACTIVE
        if turn.steers:
            journal.emit_custom(turn, "nyxid.continuation.changed", documents.continuation(turn))
    return None


def _suspend(lease: TurnLease, wait: Wait, wakes: int) -> bool:
    """Record the wait and release the lease. Return False if the turn was woken meanwhile."""
    with lease.changing(bump_version=wait.reason != lease.turn.waiting_for) as turn:
        if turn.wakes != wakes:
            return False
        _record_wait(turn, wait)
        if wait.reason == Waiting.AUTHORIZATION:
            content.credential(turn).drop()
        else:
            credentials.extend_key(turn)
        turn.leased_until, turn.due_at = None, wait.until
        if wait.reason in _UNBOUNDED and turn.waiting_since:
            give_up_at = turn.waiting_since + limits.TURN_PATIENCE
            turn.due_at = wait.until or give_up_at
            if give_up_at <= timezone.now():
                message = f"The turn waited too long. {Waiting(wait.reason).label}"
                raise Refusal("CHAT_WAIT_EXPIRED", message, "Ask again.")
    return True


def _record_wait(turn: Turn, wait: Wait) -> None:
    if wait.reason == turn.waiting_for:
        return
    turn.waiting_for, turn.waiting_since = wait.reason, timezone.now() if wait.reason else None
    journal.emit_custom(turn, "nyxid.task.waiting", documents.waiting(turn))
    if wait.step:
        results.announce(turn, wait.step)
        if approval := documents.approval(wait.step):
            journal.emit_custom(turn, "nyxid.approval.request", approval)
    if wait.reason:
        waking.wake_dialogue_of(turn)


def _end(lease: TurnLease, refusal: Refusal | None = None) -> None:
    """Fence the turn so that no further call is sent, cancel its unsent calls, then end it."""
    was_stopped = lease.refresh().is_fenced
    with lease.changing(bump_version=False, even_if_fenced=True) as turn:
        turn.is_fenced = True
    endings.cancel_unsent(turn)
    with lease.changing(even_if_fenced=True) as turn:
        if refusal and not was_stopped:
            endings.fail(turn, refusal)
        else:
            endings.stop(turn)
