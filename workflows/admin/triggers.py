"""The trigger pages. A scope's members see what became of deliveries, and the creator all."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from connected_services.callers.caller import Caller
from console.framework import readable, refusals
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows import limits
from workflows.admin import trigger_form, wording
from workflows.admin.starters import Route, StarterAdmin
from workflows.models import Delivery, Trigger
from workflows.models.triggers import DeliveryStatus
from workflows.triggers import actions, bodies, dispatch, documents
from workflows.unattended.actions import is_creator


@admin.register(Trigger)
class TriggerAdmin(StarterAdmin):
    menu_position = 45
    introduction = "A trigger runs a bound workflow as its creator, for each signed webhook."
    list_display = ["trigger", "state", "runs", "signature", "made_by"]
    search_fields = ["display_name", "workflow__name"]
    commands = {"enable": actions.enable, "disable": actions.disable, "renew": actions.renew_key}

    def rows_for(self, person: Caller) -> QuerySet[Trigger]:
        return actions.visible_triggers(person)

    def routes(self) -> list[Route]:
        delivery_view = require_http_methods(["GET", "HEAD", "POST"])(self.delivery_view)
        return [
            *super().routes(),
            ("secret", require_POST(self.secret_view), "secret"),
            ("discard", require_POST(self.discard_view), "discard"),
            ("deliveries/<uuid:delivery_id>", delivery_view, "delivery"),
        ]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        trigger, now = self.get_object(request, object_id), timezone.now()
        context = self.shared_context(person_of(request), trigger)
        shows_secret = context["is_creator"] and request.method == "GET"
        context |= _listing(trigger, request) | {
            "trigger": trigger,
            "webhook_url": documents.webhook_url(trigger),
            "secret": trigger_form.collect_secret(trigger) if shows_secret else "",
            "waiting": trigger.waiting().filter(created_at__lte=now).count(),
            "shown_at": now.isoformat(),
            "wait_days": limits.DELIVERY_WAIT.days,
            "is_full": not dispatch.places_left(trigger),
            "most_at_once": dispatch.most_at_once(trigger),
            "incidents": trigger.incidents.all(),
        }
        return self.page(request, "admin/workflows/trigger.html", context)

    def edit(self, request: HttpRequest, starter: Trigger) -> HttpResponse:
        return trigger_form.change(request, starter)

    def secret_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        trigger, given = self.get_object(request, str(pk)), request.POST.get("secret", "").strip()
        try:
            secret = actions.replace_secret(person_of(request), trigger, given)
        except Refusal as refusal:
            refusals.warn(request, refusal)
        else:
            trigger_form.hand_over(trigger, "" if given else secret)
            messages.success(request, "The secret is replaced. The old one no longer works.")
        return redirect(trigger)

    def discard_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        trigger, until = self.get_object(request, str(pk)), _time(request.POST.get("until", ""))
        count = actions.discard_waiting(person_of(request), trigger, until)
        noun = "delivery was" if count == 1 else "deliveries were"
        messages.success(request, f"{count:,} waiting {noun} discarded.")
        return redirect(trigger)

    def delivery_view(self, request: HttpRequest, pk: UUID, delivery_id: UUID) -> HttpResponse:
        trigger, person = self.get_object(request, str(pk)), person_of(request)
        delivery = get_object_or_404(trigger.deliveries, pk=delivery_id)
        if request.method == "POST":
            return _replay(request, delivery)
        sees_data = is_creator(person, trigger)
        body = bodies.body_of(delivery) if sees_data else None
        context = {
            "title": f"Delivery to {trigger}",
            "trigger": trigger,
            "delivery": delivery,
            "state": wording.delivery_state(delivery),
            "is_creator": sees_data,
            "body": body and body[: limits.SHOWN_VALUE_CHARS],
            "is_kept": body is not None,
            "is_cut": len(body or "") > limits.SHOWN_VALUE_CHARS,
            "replay": actions.replay_of(delivery),
            "obstacle": actions.replay_obstacle(delivery),
        }
        return self.page(request, "admin/workflows/delivery.html", context)

    @admin.display(ordering="display_name")
    def trigger(self, trigger: Trigger) -> str:
        return readable.visible(trigger.display_name)


def _listing(trigger: Trigger, request: HttpRequest) -> dict[str, Any]:
    """Return one page of deliveries. The query may give a `status`, and a time as `before`."""
    deliveries = trigger.deliveries.prefetch_related("run__sequels")
    status = request.GET.get("status", "")
    if status in DeliveryStatus.values:
        deliveries = deliveries.filter(status=status)
    if before := request.GET.get("before"):
        deliveries = deliveries.filter(created_at__lt=_time(before))
    found = list(deliveries[: limits.SHOWN_DELIVERIES + 1])
    shown = found[: limits.SHOWN_DELIVERIES]
    return {
        "deliveries": [(each, wording.delivery_state(each)) for each in shown],
        "statuses": wording.DELIVERY_STATES,
        "status": status if status in DeliveryStatus.values else "",
        "older": shown[-1].created_at.isoformat() if len(found) > len(shown) else "",
    }


def _replay(request: HttpRequest, delivery: Delivery) -> HttpResponse:
    if not request.POST.get("may_repeat_writes"):
        messages.warning(request, "Nothing was replayed. Tick the box first.")
        return redirect(delivery)
    try:
        return redirect(actions.replay(person_of(request), delivery))
    except Refusal as refusal:
        refusals.warn(request, refusal)
        return redirect(delivery)


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (OverflowError, ValueError) as error:
        raise BadRequest("A time is not in the form that the page gave.") from error
