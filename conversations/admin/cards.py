"""Builds the cards shown inside a turn: steps, receipts, approvals, plans and browser actions."""

from functools import partial
from typing import Any

from approvals.frozen import FrozenRequest
from approvals.limits import REASON_CHARS
from approvals.models import Risk
from connected_services.callers.caller import Caller
from connected_services.execution import payloads
from connected_services.models.call import Call, Status
from console.framework import waiting
from console.framework.call_details import request_context
from conversations import documents, evidence, records
from conversations.admin import wording
from conversations.models import Plan
from conversations.models.turns import PlanStatus
from conversations.transcript import ToolCall
from workflows.tools import create_draft

Card = dict[str, Any]


def of_step(person: Caller, tool_call: ToolCall, *, awaits_browser: bool) -> Card:
    step, result = tool_call.step, tool_call.result or {}
    card: Card = {
        "step": step,
        "call": step.call,
        "activity": wording.activity(tool_call),
        "state": wording.step_state(tool_call),
        "offers": evidence.available_actions(step),
    }
    if write := step.write:
        card |= {"name": records.name_of(write), "identifiers": records.identifiers_of(write)}
    if step.call:
        return card | _asking(person, step.call)
    if awaits_browser:
        return card | {
            "action": documents.action_request(step),
            "is_recheck": card["activity"] == wording.VERIFYING,
            "findings": result.get("findings"),
        }
    if step.has_failed:
        return card | {"refusal": result.get("message")}
    if step.tool == create_draft.TOOL.name and "studio_url" in result:
        return card | {"draft": result}
    return card


def of_plan(plan: Plan) -> Card:
    calls = [
        each | request_context(partial(FrozenRequest, **each["request"]))
        for each in documents.plan(plan)["calls"]
    ]
    return {
        "plan": plan,
        "calls": calls,
        "state": wording.plan_state(plan),
        "is_open": wording.plan_status(plan) == PlanStatus.PENDING,
        "any_destructive": any(each["risk"] == Risk.DESTRUCTIVE for each in calls),
    }


def _asking(person: Caller, call: Call) -> Card:
    """Return the call's open approval, if this person may see it."""
    if call.status != Status.APPROVAL_REQUIRED:
        return {}
    theirs = waiting.open_approvals(person).filter(call_id=call.pk).first()
    if approval := theirs or waiting.left_to_others(person).filter(call_id=call.pk).first():
        card = {"approval": approval, "awaits_them": bool(theirs), "reason_limit": REASON_CHARS}
        return card | request_context(partial(payloads.frozen_request, approval.call_id))
    return {}
