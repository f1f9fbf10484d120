"""This app's section of the inbox."""

from typing import Any

from django.utils import timezone

from connected_services.callers.caller import Caller
from console.framework.home import section
from console.pages.inbox import SECTION_ROWS
from conversations import access
from conversations.admin import listing
from conversations.models import Plan, Turn
from conversations.models.turns import PlanStatus


@section("admin/chat/parts/waiting_plans.html", position=8)
def plans(person: Caller) -> dict[str, Any] | None:
    turns = Turn.objects.filter(
        conversation__in=access.visible_conversations(person), ended_at=None
    )
    waiting = Plan.objects.filter(
        turn__in=turns, status=PlanStatus.PENDING, expires_at__gt=timezone.now()
    )
    shown = list(waiting.select_related("turn__conversation").order_by("expires_at")[:SECTION_ROWS])
    if not shown:
        return None
    titles = listing.titles([plan.turn.conversation for plan in shown])
    return {"plans": list(zip(shown, titles, strict=True)), "more": waiting.count() - len(shown)}
