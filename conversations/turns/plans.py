"""The plan gate: a round's writes are shown together, and none is sent until a person confirms.

`hooks.may_send` is what enforces it. This module only proposes and records.
"""

from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Max
from django.utils import timezone

from connected_services import audit
from connected_services.callers.caller import Caller
from conversations import content, documents, journal, limits
from conversations.models import Conversation, Plan, Step, Turn
from conversations.models.turns import PlanStatus, StepStatus, Waiting
from conversations.tools.toolbox import Toolbox
from conversations.turns import endings, results
from conversations.turns.lease import TurnLease
from conversations.turns.steps import Wait
from foundation.refusals import Refusal, Unauthorized

_REJECTED = Refusal(
    "CHAT_PLAN_REJECTED",
    "The person rejected the plan, so this was not sent.",
    "Do not try another way. Ask the person what they want instead.",
)


def propose(lease: TurnLease, caller: Caller, toolbox: Toolbox) -> None:
    """Dry-run each of the round's calls, and make a plan of the writes."""
    unscreened = list(lease.turn.steps.filter(is_screened=False))
    seen = [lease.wait_for(partial(_preview, caller, toolbox, step)) for step in unscreened]
    with lease.changing() as turn:
        plan = None
        for step, preview in zip(unscreened, seen, strict=True):
            step.is_screened = True
            if isinstance(preview, Refusal):
                results.finish(turn, step, results.refused(preview))
                continue
            if preview:
                step.plan = plan = plan or _next_plan(turn)
                step.request_digest = preview["request_digest"]
                content.put(content.preview(step), preview)
            step.save()
        if plan:
            _announce(turn, plan)


def wait_for(lease: TurnLease, plan: Plan) -> Wait | None:
    if plan.expires_at > timezone.now():
        return Wait(Waiting.PLAN, plan.expires_at)
    with lease.changing() as turn:
        if _close(turn, plan, PlanStatus.EXPIRED):
            message = "Nobody confirmed the plan in time, so none of its writes was sent."
            endings.fail(turn, Refusal("CHAT_PLAN_EXPIRED", message, "Ask again."))
    return None


def get_plan(conversation: Conversation, plan_id: UUID) -> Plan:
    if plan := Plan.objects.filter(turn__conversation=conversation, pk=plan_id).first():
        return plan
    message = "The conversation has no such plan."
    raise Refusal("CHAT_PLAN_NOT_FOUND", message, "Take a planId from its state.", status=404)


def resolve(person: Caller, turn: Turn, plan: Plan, *, confirmed: bool) -> None:
    """Confirm or reject a plan. The caller checks the person and holds `journal.changing`."""
    status = PlanStatus.CONFIRMED if confirmed else PlanStatus.REJECTED
    is_overdue = plan.expires_at <= timezone.now()
    if is_overdue or not _close(turn, plan, status, person.subject):
        plan.refresh_from_db()
        if (plan.status, plan.decided_by) == (status, person.subject):
            return
        state = PlanStatus.EXPIRED if plan.status == PlanStatus.PENDING else plan.status
        message = f"This plan is already {state}."
        raise Refusal("CHAT_PLAN_CLOSED", message, "Read the conversation's state.", status=409)
    if not confirmed:
        for step in plan.steps.all():
            results.withdraw(turn, step, StepStatus.SKIPPED, _REJECTED.document())
    audit.record_action(person, "chat_plan", f"plan {plan.pk}", outcome=status)
    journal.wake(turn)


def replace_pending(turn: Turn) -> None:
    """Withdraw the turn's pending plan. Call it inside `journal.changing`."""
    for plan in turn.plans.filter(status=PlanStatus.PENDING):
        _close(turn, plan, PlanStatus.REPLACED)


def _preview(caller: Caller, toolbox: Toolbox, step: Step) -> dict[str, Any] | Refusal | None:
    try:
        return toolbox.preview_write(caller, step.tool, content.get(content.arguments(step)))
    except Unauthorized:
        raise
    except Refusal as refusal:
        return refusal


def _next_plan(turn: Turn) -> Plan:
    of_task = Plan.objects.filter(turn__conversation=turn.conversation, turn__task_id=turn.task_id)
    revision = (of_task.aggregate(last=Max("revision"))["last"] or 0) + 1
    return turn.plans.create(revision=revision, expires_at=timezone.now() + limits.PLAN_LIFETIME)


def _close(turn: Turn, plan: Plan, status: PlanStatus, decided_by: str = "") -> bool:
    pending = Plan.objects.filter(pk=plan.pk, status=PlanStatus.PENDING)
    if not pending.update(status=status, decided_by=decided_by):
        return False
    plan.status, plan.decided_by = status, decided_by
    _announce(turn, plan)
    return True


def _announce(turn: Turn, plan: Plan) -> None:
    journal.emit_custom(turn, "nyxid.plan.changed", documents.plan(plan))
