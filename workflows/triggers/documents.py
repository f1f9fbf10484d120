"""Builds the JSON of triggers and deliveries. Only a trigger's creator sees what was sent."""

from typing import Any

from django.conf import settings
from django.urls import reverse

from connected_services.callers.caller import Caller
from workflows.models import Delivery, Trigger
from workflows.runs.documents import status_of
from workflows.triggers import actions, bodies
from workflows.unattended import documents as shared
from workflows.unattended.actions import is_creator
from workflows.unattended.documents import time


def webhook_url(trigger: Trigger) -> str:
    return str(settings.PUBLIC_URL + reverse("webhook", args=[trigger.pk]))


def summary(trigger: Trigger) -> dict[str, Any]:
    return {
        "triggerId": trigger.public_id,
        "url": webhook_url(trigger),
        **shared.summary(trigger),
        "signature": trigger.signature,
        "when": trigger.when or None,
        "waitingDeliveries": trigger.waiting().count(),
        "runsUnderWay": trigger.open_runs().count(),
        "incidents": [
            {"code": each.code, "message": each.message, "lastAt": time(each.last_at)}
            for each in trigger.incidents.all()
        ],
        "pageUrl": settings.PUBLIC_URL + trigger.get_absolute_url(),
    }


def delivery_summary(caller: Caller, delivery: Delivery) -> dict[str, Any]:
    run, sees_data = delivery.run and delivery.run.latest, is_creator(caller, delivery.trigger)
    return {
        "id": str(delivery.pk),
        "deliveryId": delivery.external_id,
        "event": delivery.event or None,
        "receivedAt": time(delivery.created_at),
        "status": delivery.status,
        "filterError": (sees_data and delivery.filter_error) or None,
        "runId": run and str(run.pk),
        "runStatus": run and status_of(run),
        "errorCode": (run and run.error_code) or None,
        "replayOf": delivery.replay_of_id and str(delivery.replay_of_id),
    }


def delivery_detail(caller: Caller, delivery: Delivery) -> dict[str, Any]:
    replay = actions.replay_of(delivery)
    return delivery_summary(caller, delivery) | {
        "replayedAs": replay and str(replay.pk),
        "body": bodies.body_of(delivery) if is_creator(caller, delivery.trigger) else None,
    }
