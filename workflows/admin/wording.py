"""Display text for the states of workflows, runs and starters, and for requests."""

from dataclasses import replace
from datetime import datetime

from django.utils.timesince import timesince

from connected_services import limits
from console.framework.wording import State
from foundation.text import one_line
from workflows.binding.status import Status
from workflows.models import Delivery, Starter, Trigger, Workflow
from workflows.models.runs import Pause, RunStatus, StepStatus
from workflows.models.triggers import DeliveryStatus
from workflows.proto.proofs_pb2 import Proof
from workflows.runs.documents import status_of
from workflows.triggers import incidents
from workflows.unattended import blockers

_UNBOUND = "It cannot run until a binder binds it."
_STOPPED = "so it cannot run until it is bound again."
_WORKFLOWS = {
    Status.DRAFT: State("Draft", "plain", _UNBOUND),
    Status.WAITING: State("Waiting for a binder", "wait", _UNBOUND),
    Status.DECLINED: State("Declined", "bad", _UNBOUND),
    Status.BOUND: State("Bound", "good", "This version can be run."),
    Status.CHANGED: State("Changed since binding", "wait"),
    Status.REVOKED: State("Grant revoked", "bad", f"A binder has revoked a call, {_STOPPED}"),
    Status.DRIFTED: State("Stopped by drift", "bad", f"A service has changed a call, {_STOPPED}"),
    Status.INVALID: State("Binding invalid", "bad", f"Its binding fails a check, {_STOPPED}"),
}

_VERBS = {
    "GET": "Read",
    "HEAD": "Look for",
    "OPTIONS": "Ask what can be done with",
    "POST": "Send data to",
    "PUT": "Replace",
    "PATCH": "Change",
    "DELETE": "Delete",
}
PAUSES: dict[str, State] = {
    Pause.APPROVAL: State("Awaits approval", "wait", "A write waits for a person's approval."),
    Pause.AUTHORIZATION: State("Parked", "wait", "It waits for its invoker to resume it."),
    Pause.RECONCILIATION: State(
        "Uncertain", "bad", "A write may or may not have happened. A person must say which."
    ),
    Pause.HUMAN_APPROVAL: State("Yes or no?", "wait", "A step waits for its invoker."),
    Pause.HUMAN_INPUT: State("Awaits input", "wait", "A step waits for its invoker."),
    Pause.AGENT: State("Agent paused", "wait", "It goes on when its agent is resumed."),
    Pause.SIGNAL: State("Awaits signal", "wait", "A step waits for a signal."),
}
RUN_STATES: dict[str, State] = PAUSES | {
    RunStatus.RUNNING: State("Running", "busy"),
    RunStatus.COMPLETED: State("Completed", "good"),
    RunStatus.FAILED: State("Failed", "bad"),
    RunStatus.STOPPED: State("Stopped", "plain"),
}
STEP_STATES: dict[str, State] = PAUSES | {
    StepStatus.QUEUED: State("Queued", "plain"),
    StepStatus.READY: State("Starting", "busy"),
    StepStatus.WAITING: State("Running", "busy"),
    StepStatus.SUCCEEDED: State("Done", "good"),
    StepStatus.FAILED: State("Failed", "bad"),
    StepStatus.CANCELLED: State("Cancelled", "plain"),
}
DELIVERY_STATES: dict[str, State] = {
    DeliveryStatus.WAITING: State("Waiting", "wait", "Its run starts as soon as it can."),
    DeliveryStatus.STARTED: State("Started a run", "good"),
    DeliveryStatus.PING: State("Ping", "plain", "The sender tested the webhook."),
    DeliveryStatus.FILTERED: State("Filtered out", "plain", "The filter said no."),
    DeliveryStatus.FILTER_FAILED: State(
        "Filter failed", "bad", "The filter gave an error, so no run was started."
    ),
    DeliveryStatus.EXPIRED: State("Expired", "bad", "It waited too long, and started no run."),
    DeliveryStatus.DISCARDED: State("Discarded", "plain", "A person discarded it as it waited."),
    DeliveryStatus.RESTORED: State(
        "From a backup", "bad", "It was waiting in a restored backup, and may have run since."
    ),
}


def workflow_state(workflow: Workflow, status: Status) -> State:
    state = _WORKFLOWS[status]
    if status.is_stopped and workflow.binding_requested_at:
        return replace(state, meaning=f"{state.meaning} A binder has been asked.")
    if workflow.binding and not (status.is_stopped or status == Status.BOUND):
        return replace(state, meaning=f"Runs use version {workflow.binding.draft_version}.")
    return state


def starter_state(starter: Starter) -> State:
    if blockers.blocker_of(starter):
        return State("Did not run" if starter.is_completed else "Blocked", "bad")
    if starter.is_completed:
        return State("Done", "plain")
    if isinstance(starter, Trigger) and starter.is_restored:
        return State("Disabled by a restore", "wait")
    if not starter.enabled:
        return State("Disabled", "plain")
    if starter.outage:
        return State("Waiting for NyxID", "wait")
    if isinstance(starter, Trigger) and incidents.recent_misses(starter).exists():
        return State("Missed a delivery", "bad")
    return (
        State("Key expires soon", "wait")
        if blockers.expires_soon(starter)
        else State("Active", "good")
    )


def delivery_state(delivery: Delivery) -> State:
    run = delivery.run and delivery.run.latest
    return RUN_STATES[status_of(run)] if run else DELIVERY_STATES[delivery.status]


def request_in_words(proof: Proof) -> str:
    contract = proof.contract
    described = one_line(contract.description or contract.name, limits.SUMMARY_CHARS)
    return described or f"{_VERBS[contract.method]} {contract.path}"


def duration(start: datetime | None, end: datetime | None) -> str:
    if start is None or end is None:
        return ""
    seconds = max((end - start).total_seconds(), 0)
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else timesince(start, end)
