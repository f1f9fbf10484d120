"""Builds the API's JSON for conversations, with the field names that Aevatar's clients expect."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.utils import timezone

from agent_tools.management.browser import directions
from approvals.models import Approval
from connected_services.execution import documents as call_documents
from connected_services.execution import payloads
from connected_services.models.browser_action import BrowserAction, Journey
from conversations import content, evidence, transcript
from conversations.models import Conversation, Plan, Step, Turn
from conversations.models.turns import TurnStatus, Waiting

Document = dict[str, Any]


def state_url(conversation_id: UUID) -> str:
    return f"/api/chat/conversations/{conversation_id}/state"


def summaries(conversations: list[Conversation]) -> list[Document]:
    titles = content.get_all(map(content.title, conversations))
    return [
        {
            "conversationId": str(each.pk),
            "title": titles.get(content.title(each), ""),
            "profile": each.profile,
            "planGate": each.plan_gate,
            "caller": each.caller,
            "channel": each.channel_label or None,
            "stateVersion": each.state_version,
            "createdAt": each.created_at.isoformat(),
            "updatedAt": each.updated_at.isoformat(),
        }
        for each in conversations
    ]


def snapshot(conversation: Conversation) -> Document:
    turns = {each.number: each for each in conversation.turns.filter(ended_at=None)}
    turns |= {each.number: each for each in conversation.turns.reverse()[:1]}
    shown = [turn(turns[number]) for number in sorted(turns)]
    return summaries([conversation])[0] | {
        "actorId": str(conversation.pk),
        "activeTurn": next((each for each in shown if each["status"] == TurnStatus.ACTIVE), None),
        "latestTurn": shown[-1] if shown else None,
        "pendingActions": [action_request(each) for each in pending_actions(conversation)],
    }


def turn(turn: Turn) -> Document:
    steps = transcript.steps_of(turn)
    return {
        "turnId": str(turn.pk),
        "taskId": str(turn.task_id),
        "status": turn.status,
        "waitingFor": turn.waiting_for or None,
        "problem": transcript.problem_of(turn),
        "rounds": turn.rounds,
        "tokens": turn.tokens,
        "progressSequence": turn.sequence,
        "steps": [step(each) for each in steps],
        "pendingApproval": next(filter(None, map(approval, steps)), None),
        "plans": [plan(each) for each in turn.plans.all()],
        "availableActions": _available_actions(turn),
    }


def messages(turn: Turn) -> Iterator[Document]:
    record, where = transcript.read(turn), {"turnId": str(turn.pk)}
    yield where | {"role": "user", "content": record.prompt}
    for text, calls in record.rounds:
        shown = [step(c.step) | {"arguments": c.arguments, "result": c.result} for c in calls]
        yield where | {"role": "assistant", "content": text, "toolCalls": shown}


def step(step: Step) -> Document:
    call = step.call
    source = call and {"userServiceId": call.user_service_id, "serviceSlug": call.service_slug}
    return {
        "stepId": str(step.pk),
        "turnId": str(step.turn_id),
        "taskId": str(step.turn.task_id),
        "toolCallId": step.tool_call_id,
        "toolName": step.tool,
        "status": evidence.status(step),
        "externalEffect": evidence.external_effect(step),
        "operationGeneration": step.generation,
        "availableActions": evidence.available_actions(step),
        "callId": call and str(call.pk),
        "source": source and source | _readiness(step, "userServiceId", source["userServiceId"]),
        "receipt": step.write and call_documents.document(step.write),
    }


def approval(step: Step) -> Document | None:
    asked = step.call and step.call.approval
    if not asked or asked.status != Approval.Status.PENDING:
        return None
    request = payloads.frozen_request(asked.call_id)
    return {
        "requestId": str(asked.pk),
        "stepId": str(step.pk),
        "callId": str(asked.call_id),
        "approvalUrl": asked.url,
        "account": asked.account,
        "action": asked.action,
        "risk": asked.risk,
        "why": asked.why,
        "request": request and asdict(request),
        "expiresAt": asked.expires_at.isoformat(),
    }


def plan(plan: Plan) -> Document:
    steps = list(plan.turn.steps.filter(plan=plan))
    previews = content.get_all(map(content.preview, steps))
    return {
        "planId": str(plan.pk),
        "planRevision": plan.revision,
        "taskId": str(plan.turn.task_id),
        "status": plan.status,
        "expiresAt": plan.expires_at.isoformat(),
        "calls": [_planned(each, previews[content.preview(each)]) for each in steps],
    }


def waiting(turn: Turn) -> Document:
    message = Waiting(turn.waiting_for).label if turn.waiting_for else None
    return {"waitingFor": turn.waiting_for or None, "message": message}


def continuation(turn: Turn) -> Document:
    ids = {"originTurnId": str(turn.steers_id), "continuationTurnId": str(turn.pk)}
    return ids | {"status": turn.status if turn.status == TurnStatus.QUEUED else "accepted"}


def pending_actions(conversation: Conversation) -> list[Step]:
    """Return the latest step that requested each pending browser action."""
    steps = Step.objects.awaiting_browser(conversation).order_by("turn__number")
    steps = steps.filter(browser_action__expires_at__gt=timezone.now())
    steps = steps.select_related("browser_action", "turn__conversation")
    return list({step.browser_action_id: step for step in steps}.values())


def action_request(step: Step) -> Document:
    action = step.browser_action
    assert action is not None
    url, steps_for_person = directions(action)
    return {
        "schemaVersion": 4,
        "actorId": str(step.turn.conversation_id),
        "originTurnId": str(step.turn_id),
        "taskId": str(step.turn.task_id),
        "stepId": str(step.pk),
        "actionRequestId": str(action.pk),
        "action": action.journey,
        "params": _params(action),
        "url": url,
        "stepsForPerson": steps_for_person,
        "expiresAt": action.expires_at.isoformat(),
        **_readiness(step, "catalogServiceSlug", action.wanted.get("service_slug")),
    }


def _available_actions(turn: Turn) -> list[str]:
    if turn.is_open and not turn.is_fenced:
        return ["stop", "steer"]
    return ["retry"] if evidence.can_try_again(turn) else []


def _planned(step: Step, preview: Document) -> Document:
    return {
        "stepId": str(step.pk),
        "service": preview["service"],
        "request": preview["request"],
        "requestDigest": step.request_digest,
        "risk": preview["risk"],
        "decision": preview["decision"],
    }


def _params(action: BrowserAction) -> Document:
    wanted = action.wanted
    if action.journey == Journey.CONNECT_SERVICE:
        service = {"serviceSlug": wanted["service_slug"], "requestedScopes": wanted["scopes"]}
        return {"catalogService": service}
    if action.journey == Journey.CREATE_KEY:
        return {"name": wanted["name"], "allowedServiceIds": wanted["service_ids"]}
    return {"keyId": wanted["key_id"]}


def _readiness(step: Step, field: str, value: str | None) -> Document:
    """Return the capability id that the client gave for this service. It is never derived."""
    for given in step.turn.conversation.readiness_capabilities:
        if value and given.get(field) == value:
            return {"readinessCapabilityId": given["readinessCapabilityId"]}
    return {}
