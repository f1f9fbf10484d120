"""Labels and explanations of states, for people. A receipt's `next_action` is for agents."""

from dataclasses import dataclass

from django.utils import timezone

from approvals.models import Approval, Risk
from connected_services.execution.policy import DENIED_BY_RULE
from connected_services.execution.restored import RESTORED
from connected_services.models import Agent, AuditEvent
from connected_services.models.call import Call, Effect, Status


@dataclass(frozen=True)
class State:
    label: str
    # "good", "wait", "bad" or "plain": the colour it is shown in.
    tone: str
    meaning: str = ""


BLOCKED = State("Blocked", "bad", "A rule denied it, so it was not sent.")
_CALLS: dict[str, State] = {
    Status.PENDING: State("Queued", "wait", "It is about to be sent."),
    Status.APPROVAL_REQUIRED: State(
        "Awaits approval", "wait", "Nothing is sent until it is approved."
    ),
    Status.AUTHORIZATION_REQUIRED: State(
        "Parked",
        "wait",
        "The agent's credential ran out first. Nothing is sent until that agent resumes the call. "
        "An approval already given still stands.",
    ),
    Status.RUNNING: State("Sending", "wait", "It has left, and the service has not answered yet."),
    Status.SUCCESS: State("Done", "good", "The service made the change."),
    Status.ERROR: State("Failed", "bad", "Nothing was changed."),
    Status.DENIED: State("Denied", "plain", "It was refused, and nothing was changed."),
    Status.EXPIRED: State("Expired", "plain", "It waited too long, and nothing was changed."),
    Status.CANCELLED: State("Cancelled", "plain", "Nothing was changed."),
    Status.UNCERTAIN: State(
        "Uncertain",
        "bad",
        "It was sent, but no clear answer came back. It may or may not have happened.",
    ),
    Status.INTERRUPTED: State("Interrupted", "plain", "The read was cut short. It can be redone."),
}
_APPROVALS: dict[str, State] = {
    Approval.Status.PENDING: State("Waiting", "wait"),
    Approval.Status.APPROVED: State("Approved", "good"),
    Approval.Status.DENIED: State("Denied", "plain"),
    Approval.Status.EXPIRED: State("Expired", "plain", "Nobody answered in time."),
    Approval.Status.WITHDRAWN: State("Withdrawn", "plain", "The call was cancelled."),
}
_AGENTS = {
    "active": State("Active", "good"),
    "paused": State("Paused", "wait", "It is refused everything, and nothing of its is sent."),
    "expired": State("Expired", "bad", "Its last day has passed. Give it a later one to renew it."),
}
_MODES = {
    "document": "The agent says that it follows a skill. It was not checked against a schema.",
    "skill": "The gateway read this from Ornn to load a skill.",
}
_RISK_TONES: dict[str, str] = {Risk.READ_ONLY: "plain", Risk.WRITE: "wait", Risk.DESTRUCTIVE: "bad"}


# The columns that decide a call's state.
CALL_STATE_FIELDS = (
    *("status", "is_read", "mode", "effect", "read_back"),
    *("nyxid_approval_id", "service_refused", "error_code"),
)


def call_state(call: Call) -> State:
    if call.status == Status.SUCCESS and call.is_read:
        return State("Done", "good", "The service answered the read.")
    if call.status == Status.SUCCESS and call.changes_nyxid:
        return State("Done", "good", "NyxID made the change.")
    if call.effect == Effect.ACCEPTED:
        return State("Accepted", "good", "The service took it in, and may not have finished yet.")
    if call.is_being_read_back:
        return State(
            "Checking", "wait", "No clear answer came back, so the service is being asked."
        )
    if call.status == Status.APPROVAL_REQUIRED and call.awaits_resume:
        return State("Parked", "wait", "Approve it in NyxID, then have the agent resume the call.")
    if call.error_code == DENIED_BY_RULE:
        return BLOCKED
    if call.service_refused:
        return State("Failed", "bad", "The service refused it.")
    if call.error_code == RESTORED:
        return State("Uncertain", "bad", "It may or may not have happened.")
    return _CALLS[call.status]


def outcome_of_event(event: AuditEvent) -> str:
    """Word an audit event's outcome. A call's reads as it does under Calls."""
    if event.code == DENIED_BY_RULE:
        return BLOCKED.label
    if event.method and event.outcome in _CALLS:
        return _CALLS[event.outcome].label
    return event.outcome.replace("_", " ").capitalize()


def approval_status(approval: Approval) -> str:
    """Return the status, counting an overdue approval as expired before the sweep records it."""
    is_overdue = approval.expires_at <= timezone.now()
    is_unanswered = approval.status == Approval.Status.PENDING
    return Approval.Status.EXPIRED if is_unanswered and is_overdue else approval.status


def approval_state(approval: Approval) -> State:
    return _APPROVALS[approval_status(approval)]


def approval_label(status: str) -> str:
    return _APPROVALS[status].label


def agent_state(agent: Agent) -> State:
    return _AGENTS[agent.status]


def risk_state(risk: str) -> State:
    return State(Risk(risk).label, _RISK_TONES[risk])


def risk_of(record: Approval | Call) -> State:
    return State(record.risk_label, _RISK_TONES[record.risk])


def mode_note(call: Call | None) -> str:
    return _MODES.get(call.mode, "") if call else ""
