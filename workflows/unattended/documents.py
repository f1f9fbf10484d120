"""The JSON that schedules and triggers have in common."""

from datetime import datetime
from typing import Any

from django.db.models import Q

from workflows.models import Starter, StarterKey, Workflow
from workflows.unattended import blockers, keys


def summary(starter: Starter) -> dict[str, Any]:
    blocker, key = blockers.blocker_of(starter), starter.key
    return {
        "displayName": starter.display_name,
        "workflowId": starter.workflow.workflow_id,
        "creator": starter.creator,
        "enabled": starter.enabled,
        "confirmedCallSiteIds": list(starter.confirmed_writes),
        "blocker": blocker and blocker.document(),
        "outage": starter.outage or None,
        "key": key and _key(key) | {"expiresSoon": blockers.expires_soon(starter)},
        "createdAt": time(starter.created_at),
        "updatedAt": time(starter.updated_at),
    }


def pending_revocations(workflow: Workflow, noun: str) -> list[dict[str, Any]]:
    return [
        _key(key) | {"owner": key.owner, "displayName": key.starter_name}
        for key in keys.pending(Q(workflow=workflow), noun)
    ]


def time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def _key(key: StarterKey) -> dict[str, Any]:
    return {"name": key.name, "serviceIds": key.service_ids, "expiresAt": time(key.expires_at)}
