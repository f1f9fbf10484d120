import re
from collections.abc import Iterator
from typing import Any
from uuid import UUID, uuid4

from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, PolymorphicProxySerializer, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from approvals.api.paging import NewestFirst
from connected_services import audit
from connected_services.api.authentication import caller_of
from conversations import access, documents, lifecycle, limits, transcript
from conversations.api import commands, replays
from conversations.models import Conversation
from conversations.turns import stream
from conversations.turns.actions import Outcome
from foundation import streams
from foundation.refusals import invalid_arguments
from foundation.telemetry import facts

_EVENTS: dict[Any, Any] = {(200, "text/event-stream"): str}
_EVENT_ID = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}):([0-9]{1,9})")
_LAST_EVENT_ID = OpenApiParameter(
    "Last-Event-ID", location=OpenApiParameter.HEADER, description="The last `id` that you got."
)


def _conversation(request: Request, conversation_id: UUID) -> Conversation:
    return access.get_conversation(caller_of(request), conversation_id)


def _query(serializer: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    checked = serializer(data=request.query_params)
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)


def _last_seen(request: Request) -> tuple[UUID | None, int | None]:
    if not (header := request.headers.get("Last-Event-ID")):
        return None, None
    if not (match := _EVENT_ID.fullmatch(header)):
        raise invalid_arguments("Last-Event-ID must be the `id` of one of the turn's events.")
    return UUID(match[1]), int(match[2])


@extend_schema(tags=["Chat"])
class ChatView(APIView):
    @extend_schema(
        summary="Say something, or control a turn",
        operation_id="chat",
        parameters=[_LAST_EVENT_ID],
        request=PolymorphicProxySerializer(
            "ChatCommand", dict(commands.COMMANDS), resource_type_field_name="type"
        ),
        responses=_EVENTS | {202: dict},
    )
    def post(self, request: Request) -> HttpResponseBase:
        """`text` and `action.continue` stream. The others do if Accept is text/event-stream."""
        caller, attempt = caller_of(request), audit.Attempt("chat")
        with audit.recording_refusals(caller, attempt):
            command = commands.parse(request.data)
            attempt.target = f"chat {command.type_name}"
            request_id = replays.request_id_of(command, request.headers.get("Idempotency-Key", ""))
            seen_turn, seen = _last_seen(request)

            def start() -> Iterator[bytes]:
                is_back = command.streams and seen is not None
                turn = replays.perform_once(
                    caller, command, request_id, is_reconnection=is_back
                ).turn
                return stream.frames(turn, seen if seen_turn == turn.pk else None)

            if command.streams or "text/event-stream" in request.headers.get("Accept", ""):
                return streams.respond(caller.identity, start, "Nothing was done. Try again.")
            return _accepted(replays.perform_once(caller, command, request_id), request_id)


def _accepted(outcome: Outcome, request_id: str) -> Response:
    turn, command_id = outcome.turn, str(uuid4())
    document = {
        "status": outcome.status,
        "conversationId": str(turn.conversation_id),
        "turnId": str(turn.pk),
        "requestId": request_id or command_id,
        "commandId": command_id,
        "correlationId": facts().get("request_id", command_id),
        "stateUrl": documents.state_url(turn.conversation_id),
        "eventsUrl": f"/api/chat/conversations/{turn.conversation_id}/events?turnId={turn.pk}",
    }
    return Response(document, status=202, headers={"Location": document["stateUrl"]})


class ConversationPages(NewestFirst):
    key, ordering = "conversations", "-updated_at"
    page_size = max_page_size = limits.CONVERSATIONS_PER_PAGE
    page_size_query_param = "pageSize"


@extend_schema(tags=["Chat"])
class ConversationsView(APIView):
    @extend_schema(
        summary="List conversations",
        operation_id="list_conversations",
        parameters=[OpenApiParameter("cursor"), OpenApiParameter("pageSize", int)],
        responses=dict,
    )
    def get(self, request: Request) -> Response:
        pages, visible = ConversationPages(), access.visible_conversations(caller_of(request))
        page = pages.paginate_queryset(visible, request) or []
        response = pages.get_paginated_response(documents.summaries(page))
        response.data["nextCursor"] = response.data.pop("next_cursor")
        return response


class TranscriptQuery(serializers.Serializer):
    cursor = serializers.IntegerField(required=False, min_value=1, max_value=2**31 - 1)


@extend_schema(tags=["Chat"])
class ConversationView(APIView):
    @extend_schema(
        summary="Read a transcript",
        operation_id="read_conversation",
        parameters=[TranscriptQuery],
        responses=dict,
    )
    def get(self, request: Request, conversation_id: UUID) -> Response:
        """The newest turns, in order. `nextCursor` leads to those before them."""
        conversation = _conversation(request, conversation_id)
        turns, cursor = transcript.page(
            conversation, _query(TranscriptQuery, request).get("cursor")
        )
        return Response(
            documents.summaries([conversation])[0]
            | {
                "messages": [message for turn in turns for message in documents.messages(turn)],
                "turns": [documents.turn(turn) for turn in turns],
                "nextCursor": cursor and str(cursor),
            }
        )

    @extend_schema(summary="Delete a conversation", responses={202: dict})
    def delete(self, request: Request, conversation_id: UUID) -> Response:
        conversation = _conversation(request, conversation_id)
        lifecycle.delete(caller_of(request), conversation)
        url = documents.state_url(conversation_id)
        return Response({"status": "accepted", "stateUrl": url}, 202, headers={"Location": url})


class StateQuery(serializers.Serializer):
    afterStateVersion = serializers.IntegerField(required=False)


@extend_schema(tags=["Chat"])
class StateView(APIView):
    @extend_schema(summary="Read a conversation's state", parameters=[StateQuery], responses=dict)
    def get(self, request: Request, conversation_id: UUID) -> Response:
        conversation = _conversation(request, conversation_id)
        version = {"stateVersion": conversation.state_version}
        if _query(StateQuery, request).get("afterStateVersion") == conversation.state_version:
            return Response({"status": "not_modified"} | version)
        snapshot = documents.snapshot(conversation)
        turn_id = snapshot["latestTurn"] and snapshot["latestTurn"]["turnId"]
        return Response({"status": "current", **version, "turnId": turn_id, "snapshot": snapshot})


class EventsQuery(serializers.Serializer):
    turnId = serializers.UUIDField(required=False, help_text="Default: the newest turn.")
    after = serializers.IntegerField(required=False, min_value=0, help_text="A `sequence`.")


@extend_schema(tags=["Chat"])
class EventsView(APIView):
    @extend_schema(
        summary="Follow a turn, or catch up on it",
        parameters=[EventsQuery, _LAST_EVENT_ID],
        responses=_EVENTS | {204: None},
    )
    def get(self, request: Request, conversation_id: UUID) -> HttpResponseBase:
        query, (seen_turn, seen) = _query(EventsQuery, request), _last_seen(request)
        conversation = _conversation(request, conversation_id)
        turn = access.get_turn(conversation, query.get("turnId", seen_turn))
        after = seen if seen_turn == turn.pk else query.get("after")
        if after is not None and after >= turn.sequence and not turn.is_open:
            # Only this status keeps an EventSource from reconnecting.
            return Response(status=204)
        return streams.respond(
            caller_of(request).identity,
            lambda: stream.frames(turn, after),
            "Try again, or read the state.",
        )
