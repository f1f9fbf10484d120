"""The labels that the pages show for tools, steps, plans and waits."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from agent_tools.services import invoke
from connected_services.callers.names import name_of
from console.framework.wording import State
from conversations import evidence
from conversations.models import Conversation, Plan, Turn
from conversations.models.conversations import Profile
from conversations.models.turns import PlanStatus, TurnStatus, Waiting
from conversations.transcript import ToolCall


@dataclass(frozen=True)
class Activity:
    title: str
    # What the model asked about, in its own words.
    topic: str = ""


VERIFYING = Activity("Ask NyxID whether it was done")
PROFILES = {
    Profile.SERVICES: "Reads and changes things in your connected services.",
    Profile.ASSISTANT: "Helps you connect services and make keys in NyxID.",
    Profile.STUDIO: "Drafts workflows. It cannot bind or run one.",
}
# Each with the argument that says what it was about.
_TOOLS = {
    "nyxid_service_inventory": ("List your services", "query"),
    "nyxid_search_operations": ("Search for operations", "query"),
    "nyxid_describe_operation": ("Read how an operation works", ""),
    "nyxid_load_recommended_skill": ("Read a service's guide", ""),
    "use_skill": ("Read the guide", "skill"),
    invoke.NAME: ("Call a service", "relative_path"),
    "nyxid_get_call": ("Check on a call", ""),
    "nyxid_services": ("Look at your connections", ""),
    "nyxid_approvals": ("Look at NyxID's approvals", ""),
    "nyxid_browser_action": ("Ask you to do something in NyxID", ""),
    "list_external_workflow_capabilities": ("List what a workflow can call", "query"),
    "inspect_external_workflow_capability_readiness": ("Check that a call is ready", ""),
    "aevatar_create_member_workflow_draft": ("Save the draft", "display_name"),
}
_STEPS = {
    "planned": State("Not started", "plain"),
    "running": State("Running", "wait"),
    "waiting": State("Waiting", "wait"),
    "failed": State("Failed", "bad"),
    "uncertain": State("Uncertain", "bad"),
    "skipped": State("Skipped", "plain"),
    "cancelled": State("Cancelled", "plain"),
}
_PLANS: dict[str, State] = {
    PlanStatus.PENDING: State("Waiting", "wait", "Confirming allows exactly what is shown."),
    PlanStatus.CONFIRMED: State("Confirmed", "plain", "Each write gets its own receipt."),
    PlanStatus.REJECTED: State("Rejected", "plain", "None of it was sent."),
    PlanStatus.EXPIRED: State("Expired", "plain", "Nobody answered in time. None of it was sent."),
    PlanStatus.REPLACED: State("Withdrawn", "plain", "The turn ended first. None of it was sent."),
}
_WAITS: dict[str, State] = {
    Waiting.APPROVAL: State("Needs approval", "wait", "Waiting for the call to be approved."),
    Waiting.PLAN: State("Has a plan", "wait", "Waiting for you to confirm the plan."),
    Waiting.AUTHORIZATION: State("Parked", "wait", "Waiting for a fresh credential."),
    Waiting.NYXID_APPROVAL: State("Parked", "wait", "Approve the call in NyxID, then resume."),
    Waiting.AGENT: State("Agent paused", "wait", "It goes on when its agent is resumed."),
    Waiting.EARLIER_WRITE: State(
        "Waiting", "wait", "Waiting to learn what became of the earlier write."
    ),
}


def activity(tool_call: ToolCall) -> Activity:
    tool = tool_call.step.tool
    given: dict[str, Any] = tool_call.arguments if isinstance(tool_call.arguments, dict) else {}
    if tool not in _TOOLS:
        return Activity("Use an unknown tool", tool)
    if tool == invoke.NAME and given.get("dry_run") is True:
        return Activity("Preview a call without sending it")
    if tool == invoke.NAME and given.get("from_call"):
        return Activity("Look again at an earlier answer")
    if given.get("action") == "verify" and tool_call.step.browser_action:
        return VERIFYING
    title, argument = _TOOLS[tool]
    topic = given.get(argument) if argument else ""
    return Activity(title, topic if isinstance(topic, str) else "")


def step_state(tool_call: ToolCall) -> State | None:
    """Return the step's badge, or None for a step that succeeded."""
    return _STEPS.get(evidence.status(tool_call.step))


def plan_status(plan: Plan) -> str:
    """Return the plan's status. An overdue plan is expired even before a worker records that."""
    is_overdue = plan.status == PlanStatus.PENDING and plan.expires_at <= timezone.now()
    return PlanStatus.EXPIRED if is_overdue else plan.status


def plan_state(plan: Plan) -> State:
    return _PLANS[plan_status(plan)]


def progress(turn: Turn) -> State:
    """Return the badge of an open turn."""
    if turn.is_fenced:
        return State("Stopping", "plain", "Stopping…")
    if turn.waiting_for:
        return _WAITS[turn.waiting_for]
    is_queued = turn.status == TurnStatus.QUEUED
    return State("Working", "plain", "Changing course…" if is_queued else "Working…")


def speaker(conversation: Conversation) -> str:
    return conversation.channel_label or name_of(conversation.owner, conversation.caller)
