"""Counting admissions, outcomes and approval waits."""

from functools import partial

from django.db import transaction
from prometheus_client import Counter, Histogram

from approvals.models import Approval
from connected_services.models import Call
from foundation import telemetry

# Aevatar's counter and tags, as Prometheus spells them.
_TAGS = (
    *("mode", "managed", "proof_present", "invocation_surface"),
    *("risk", "would_approve", "would_block"),
)
_decisions = Counter(
    "aevatar_nyxid_proxy_admission_decisions",
    "aevatar.nyxid.proxy.admission.decisions: calls let through, put to a person or blocked.",
    [f"aevatar_nyxid_admission_{tag}" for tag in _TAGS],
)
_outcomes = Counter(
    "aevatar_call_outcomes",
    "Outcomes recorded. An uncertain call counts again when it is settled.",
    ["tool_set", "risk", "status"],
)
_refusals = Counter("aevatar_tool_refusals", "Tool calls refused, by code.", ["code"])
_approval_waits = Histogram(
    "aevatar_approval_wait_seconds",
    "From asking a person until the approval closed.",
    ["status"],
    buckets=(5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600),
)


def count_decision(call: Call, *, asks: bool = False, blocks: bool = False) -> None:
    is_proven = bool(call.origin) or call.mode == "typed"
    _count_decision(bool(call.origin), is_proven, call.risk, asks, blocks)


def count_missing_proof() -> None:
    """Count a run or a step that was blocked for lack of a valid proof or grant."""
    _count_decision(is_managed=True, is_proven=False, risk="unspecified", asks=False, blocks=True)


def _count_decision(is_managed: bool, is_proven: bool, risk: str, asks: bool, blocks: bool) -> None:
    surface = "workflow_tool_call" if is_managed else "human_session"
    tags = ("enforce", is_managed, is_proven, surface, risk, asks, blocks)
    _decisions.labels(*(str(tag).lower() for tag in tags)).inc()


def count_outcome(call: Call) -> None:
    transaction.on_commit(_outcomes.labels(call.tool_set, call.risk, call.status).inc)


def note_call(call: Call) -> None:
    telemetry.note(call_id=str(call.pk), call_status=str(call.status))


def count_refusal(code: str) -> None:
    telemetry.note(refusal=code)
    _refusals.labels(code).inc()


def time_approval(approval: Approval) -> None:
    if approval.decided_at:
        waited = (approval.decided_at - approval.created_at).total_seconds()
        transaction.on_commit(partial(_approval_waits.labels(approval.status).observe, waited))
