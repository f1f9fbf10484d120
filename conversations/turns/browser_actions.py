"""Tracks actions that a person must do on NyxID's pages. They block the turn until verified."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID, uuid4

from agent_tools.management import browser
from connected_services.llm.chunks import ToolCall
from connected_services.models.browser_action import BrowserAction
from conversations import documents, evidence, journal
from conversations.models import Conversation, Step, Turn
from conversations.models.turns import StepStatus
from conversations.turns import endings, results
from conversations.turns.results import Result
from foundation.refusals import Refusal
from foundation.text import compact_json

COMPLETED = "completed"
DISPOSITIONS = (COMPLETED, "declined", "failed", "cancelled", "expired")


def named_by(result: Result) -> BrowserAction | None:
    if result.document.get("kind") != "nyxid_browser_action":
        return None
    return BrowserAction.objects.filter(pk=result.document["action_request_id"]).first()


def record(turn: Turn, step: Step, result: Result, action: BrowserAction) -> None:
    """Record that the step began or verified the action. Call it inside `journal.changing`."""
    step.browser_action = action
    earlier = Step.objects.awaiting_browser(turn.conversation).filter(browser_action=action)
    if action.status != "pending":
        is_done = action.status == COMPLETED
        effect = evidence.CONFIRMED if is_done else ""
        earlier.update(status=StepStatus.DONE, own_effect=effect, has_failed=not is_done)
        results.finish(turn, step, result)
        return
    results.finish(turn, step, result, StepStatus.HELD)
    endings.abandon_steps(turn)
    journal.emit_custom(turn, "nyxid.action.request", documents.action_request(step))
    message = "This can only be done on NyxID's own pages, and it has not been seen to be done."
    next_action = "Open the action's url, then send action.continue."
    endings.block(turn, Refusal("CHAT_BROWSER_ACTION_REQUIRED", message, next_action))


def apply_reports(conversation: Conversation, reports: list[Mapping[str, Any]]) -> list[UUID]:
    """Apply a client's reports, and return the actions to verify: all pending ones by default."""
    waiting = Step.objects.awaiting_browser(conversation)
    if not reports:
        return list(waiting.order_by().values_list("browser_action", flat=True).distinct())
    for report in reports:
        its_steps = waiting.filter(browser_action=report["actionRequestId"])
        if not its_steps.filter(turn=report["originTurnId"]).exists():
            raise Refusal(
                "CHAT_ACTION_NOT_PENDING",
                "That turn of this conversation is not waiting for such an action.",
                "Read the conversation's state for its pendingActions.",
                status=409,
            )
        if report["disposition"] != COMPLETED:
            its_steps.update(status=StepStatus.CANCELLED)
    return [report["actionRequestId"] for report in reports if report["disposition"] == COMPLETED]


def verification(action_id: UUID) -> ToolCall:
    arguments = compact_json({"action": "verify", "action_request_id": str(action_id)})
    return ToolCall(f"call_{uuid4().hex[:24]}", browser.TOOL.name, arguments.decode())
