"""The read-only HTML fragments that the chat's script fetches. Its commands go to the API."""

from typing import Any
from uuid import UUID

from django.contrib import admin
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe
from rest_framework import serializers

from connected_services.execution import payloads
from console.framework.call_details import request_context
from console.sign_in.person import person_of
from conversations import access, limits, transcript
from conversations.admin import thread
from conversations.models import Step
from foundation.refusals import invalid_arguments
from workflows.admin.base import for_scripts


class _TurnNumber(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=2**31 - 1, **options)


class _Query(serializers.Serializer):
    since = serializers.CharField(default="", allow_blank=True)
    before = _TurnNumber(default=None)
    after = _TurnNumber(default=0)
    watch = serializers.ListField(child=_TurnNumber(), default=list)


@require_safe
@for_scripts
def news(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Return the turns that the page watches, and those after the last that it has.

    The menu's counts come too, because a decision here changes them.
    """
    person, query = person_of(request), _query(request)
    conversation = access.get_conversation(person, pk)
    status = thread.status(conversation)
    if query["since"] == status["version"]:
        return HttpResponse(status=204)
    watched = conversation.turns.filter(number__in=query["watch"][-limits.TURNS_PER_PAGE :])
    later = list(conversation.turns.filter(number__gt=query["after"])[: limits.TURNS_PER_PAGE])
    if later and later[-1].number < conversation.last_turn:
        # With no version, the page asks again for the rest.
        status["version"] = ""
    context = thread.showing(person, conversation, [*watched, *later])
    context["status"] = status
    parts = {name: _part(request, name, context) for name in ("turns", "status")}
    counts = {item.url: item.count for item, _ in admin.site.each_context(request)["menu"]}
    return JsonResponse(parts | {"counts": counts})


@require_safe
@for_scripts
def earlier(request: HttpRequest, pk: UUID) -> JsonResponse:
    person = person_of(request)
    context = thread.before(person, access.get_conversation(person, pk), _query(request)["before"])
    return JsonResponse({"html": _part(request, "turns", context)})


@require_safe
@for_scripts
def step_details(request: HttpRequest, pk: UUID, step_id: UUID) -> JsonResponse:
    conversation = access.get_conversation(person_of(request), pk)
    step = get_object_or_404(Step, turn__conversation=conversation, pk=step_id)
    tool_call = next(each for each in transcript.read(step.turn).calls if each.step == step)
    context = {"tool_call": tool_call, "call": step.call}
    if write := step.write:
        context |= request_context(lambda: payloads.frozen_request(write.pk))
    return JsonResponse({"html": _part(request, "step_details", context)})


def _query(request: HttpRequest) -> dict[str, Any]:
    query = _Query(data=request.GET)
    if not query.is_valid():
        raise invalid_arguments(f"Not usable: {', '.join(query.errors)}.")
    return dict(query.validated_data)


def _part(request: HttpRequest, name: str, context: dict[str, Any]) -> str:
    return render_to_string(f"admin/chat/parts/{name}.html", context, request)
