"""Derives a step's status, external effect and available actions from its call."""

from connected_services.execution.restored import RESTORED
from connected_services.limits import MESSAGE_CHARS
from connected_services.models.call import Call, Effect, Status
from conversations import content
from conversations.models import Step, Turn
from conversations.models.turns import PlanStatus, StepStatus, TurnStatus
from foundation.refusals import Refusal
from foundation.text import one_line

NOT_STARTED = "not_started"
NOT_APPLIED = "not_applied"
CONFIRMED = "confirmed"
MAY_HAVE_CHANGED = "may_have_changed"

_UNSETTLED = (Status.RUNNING, Status.UNCERTAIN)
_OF_EFFECT: dict[str, str] = {
    Effect.NOT_STARTED: NOT_STARTED,
    Effect.NOT_APPLIED: NOT_APPLIED,
    Effect.APPLIED: CONFIRMED,
    Effect.MAY_HAVE_CHANGED: MAY_HAVE_CHANGED,
    # The provider has accepted it, and may not have applied it yet.
    Effect.ACCEPTED: MAY_HAVE_CHANGED,
}
_OF_STATUS: dict[str, str] = {
    Status.PENDING: "running",
    Status.RUNNING: "running",
    Status.APPROVAL_REQUIRED: "waiting",
    Status.AUTHORIZATION_REQUIRED: "waiting",
    Status.SUCCESS: "done",
    Status.UNCERTAIN: "uncertain",
    Status.CANCELLED: "cancelled",
}


def call_of(step: Step) -> Call | None:
    """Return the step's call, even one that a worker has not yet recorded on the step."""
    if step.call or step.started_at is None:
        return step.call
    conversation = step.turn.conversation
    keyed = Call.objects.exclude(idempotency_key="").filter(idempotency_key=step.key)
    mine = keyed.filter(owner=conversation.owner, caller=conversation.caller)
    return next(iter(mine.order_by()), None)


def external_effect(step: Step) -> str:
    is_running = step.status == StepStatus.RUNNING
    call = call_of(step) if is_running else step.call
    if call and not call.is_read:
        return _OF_EFFECT[call.effect]
    return step.own_effect or (NOT_APPLIED if step.started_at and not is_running else NOT_STARTED)


def has_unsettled_write(turn: Turn) -> bool:
    """Return whether the turn has sent a write whose outcome is not yet known."""
    calls = filter(None, map(call_of, turn.steps.select_related("call")))
    return any(not c.is_read and c.status in _UNSETTLED for c in calls)


def status(step: Step) -> str:
    """Return the step's status. A write's follows its call, even after the turn has ended."""
    if step.status in (StepStatus.PLANNED, StepStatus.SKIPPED, StepStatus.CANCELLED):
        return step.status
    if step.call and (step.write or step.status == StepStatus.RUNNING):
        return _OF_STATUS.get(step.call.status, "failed")
    if step.status == StepStatus.RUNNING:
        return "running"
    if step.status == StepStatus.HELD:
        action = step.browser_action
        return "waiting" if action and action.status != "expired" else "failed"
    if step.own_effect == MAY_HAVE_CHANGED:
        return "uncertain"
    return "failed" if step.has_failed else "done"


def available_actions(step: Step) -> list[str]:
    """Return the ways on from a write that blocked its turn: none while its outcome is unknown."""
    turn, call = step.turn, step.write
    is_blocker = step.status == StepStatus.HELD and turn.status == TurnStatus.BLOCKED
    may_go_on = is_blocker and turn.is_latest and not turn.is_fenced
    if may_go_on and call and call.has_written:
        return ["continue"]
    if not (may_go_on and call and call.effect == Effect.NOT_APPLIED):
        return []
    return ["retry", "skip"] if call.status == Status.ERROR else ["skip"]


def writes_of_task(turn: Turn, up_to: int) -> list[Call]:
    """Return the writes of the turns, up to that number, that share this one's task."""
    turns = turn.conversation.turns.filter(task_id=turn.task_id, number__lte=up_to)
    steps = Step.objects.filter(turn__in=turns).select_related("call")
    return [step.write for step in steps if step.write]


def must_settle_before_trying_again(turn: Turn) -> bool:
    """The ledger stops only an identical write, and the model may word its next one otherwise."""
    if turn.status != TurnStatus.FAILED or not turn.is_latest:
        return False
    return any(call.status in _UNSETTLED for call in writes_of_task(turn, up_to=turn.number))


def can_try_again(turn: Turn) -> bool:
    if turn.status != TurnStatus.FAILED or not turn.is_latest:
        return False
    if must_settle_before_trying_again(turn):
        return False
    # After a restore, the ledger may lack writes that the turn went on to make.
    problem = content.get_all([content.problem(turn)], skip_locked=True).get(content.problem(turn))
    return problem is not None and problem["code"] != RESTORED


def pending_decision(turn: Turn) -> str:
    """Return the id of the plan or the approval that a person has yet to decide, or ""."""
    if not turn.is_open or turn.is_fenced:
        return ""
    if plan := turn.plans.filter(status=PlanStatus.PENDING).first():
        return str(plan.pk)
    for call in map(call_of, turn.steps.filter(status=StepStatus.RUNNING)):
        if call and call.status == Status.APPROVAL_REQUIRED:
            return call.nyxid_approval_id or str(call.approval_id)
    return ""


def reason_to_block(call: Call) -> Refusal | None:
    """Return why a person must decide, or None if the model can handle the call's result."""
    if call.is_read:
        return None
    what = one_line(str(call), MESSAGE_CHARS)
    if call.status == Status.UNCERTAIN:
        return Refusal(
            "NYXID_CHAT_OPERATION_OUTCOME_UNCERTAIN",
            f"It is not known whether {what} happened. It was not sent again.",
            "Check the service, then resolve the call.",
        )
    is_transient = (
        call.unclear_at or call.http_status == 429 or call.error_code == "NYXID_UNAVAILABLE"
    )
    if call.status == Status.ERROR and is_transient:
        return Refusal("CHAT_WRITE_NOT_APPLIED", f"{what} did not happen.", "Retry it, or skip it.")
    return None
