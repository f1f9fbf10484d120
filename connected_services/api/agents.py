from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from approvals.api.base import IsPerson
from connected_services import limits
from connected_services.agents import access, actions, pausing
from connected_services.api.authentication import caller_of
from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.models import Agent
from foundation.fields import BoundedList, RefusesUnknownFields
from foundation.limits import IDENTIFIER_CHARS
from foundation.shapes import FLAG, object_of

_TAGS = ["Agents"]
# A response that holds a token must not be kept by a cache.
_SECRET = {"Cache-Control": "no-store"}


class AgentSettings(RefusesUnknownFields):
    name = serializers.CharField(max_length=limits.AGENT_NAME_CHARS)
    user_service_ids = BoundedList(
        child=serializers.CharField(max_length=IDENTIFIER_CHARS), max_length=limits.AGENT_SERVICES
    )
    expires_at = serializers.DateTimeField(required=False, allow_null=True)


class AgentSerializer(serializers.Serializer):
    agent_id = serializers.UUIDField(source="pk")
    name = serializers.CharField(source="__str__")
    caller = serializers.CharField(help_text="Its id in calls, rules and the audit trail.")
    owner = serializers.CharField()
    status = serializers.ChoiceField(["active", "paused", "expired"])
    reaches_nyxid = serializers.BooleanField(help_text="It holds a NyxID credential of its own.")
    user_service_ids = serializers.ListField(source="key.service_ids", allow_null=True)
    expires_at = serializers.DateTimeField(source="key.expires_at", allow_null=True)
    created_at = serializers.DateTimeField()


class AgentWithToken(AgentSerializer):
    token = serializers.CharField(read_only=True, help_text="It is shown only here.")


class Agents(serializers.Serializer):
    agents = AgentSerializer(many=True)
    all_paused = serializers.BooleanField()


class _AgentsView(APIView):
    permission_classes = [IsPerson]

    def page(self) -> str:
        return access.page()


class AgentsView(_AgentsView):
    @extend_schema(
        tags=_TAGS, operation_id="agents_list", summary="List your agents", responses={200: Agents}
    )
    def get(self, request: Request) -> Response:
        return _listing(caller_of(request))

    @extend_schema(
        tags=_TAGS, summary="Make an agent", request=AgentSettings, responses={201: AgentWithToken}
    )
    def post(self, request: Request) -> Response:
        person = caller_of(request)
        return _with_new_token(person, actions.create(person, **_settings(request)), status=201)


class AgentView(_AgentsView):
    @extend_schema(tags=_TAGS, summary="Read an agent", responses={200: AgentSerializer})
    def get(self, request: Request, agent_id: UUID) -> Response:
        return Response(AgentSerializer(access.get_agent(caller_of(request), agent_id)).data)

    @extend_schema(
        tags=_TAGS,
        summary="Rename an agent, or replace its key",
        request=AgentSettings,
        responses={200: AgentSerializer},
    )
    def patch(self, request: Request, agent_id: UUID) -> Response:
        """Giving `user_service_ids` or `expires_at` replaces its key. Its token stays."""
        person, given = caller_of(request), _settings(request, partial=True)
        agent = actions.change(person, access.get_agent(person, agent_id), **given)
        return Response(AgentSerializer(agent).data)

    @extend_schema(
        tags=_TAGS,
        summary="Delete an agent, and revoke its key",
        responses={204: None, 202: object_of(revocation_pending=FLAG)},
    )
    def delete(self, request: Request, agent_id: UUID) -> Response:
        person = caller_of(request)
        if actions.delete(person, access.get_agent(person, agent_id)):
            return Response(status=204)
        return Response({"revocation_pending": True}, status=202)


class TokenView(_AgentsView):
    @extend_schema(
        tags=_TAGS,
        summary="Replace an agent's token",
        request=None,
        responses={200: AgentWithToken},
    )
    def post(self, request: Request, agent_id: UUID) -> Response:
        person = caller_of(request)
        return _with_new_token(person, access.get_agent(person, agent_id))


class PauseView(_AgentsView):
    paused = True

    @extend_schema(
        tags=_TAGS, summary="Pause or resume an agent", request=None, responses=AgentSerializer
    )
    def post(self, request: Request, agent_id: UUID) -> Response:
        person = caller_of(request)
        agent = pausing.set_paused(person, access.get_agent(person, agent_id), paused=self.paused)
        return Response(AgentSerializer(agent).data)


class PauseAllView(_AgentsView):
    paused = True

    @extend_schema(
        tags=_TAGS, summary="Pause or resume all of your agents", request=None, responses=Agents
    )
    def post(self, request: Request) -> Response:
        pausing.set_all_paused(caller_of(request), paused=self.paused)
        return _listing(caller_of(request))


def _settings(request: Request, *, partial: bool = False) -> dict[str, Any]:
    serializer = AgentSettings(data=request.data, partial=partial)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def _listing(person: Caller) -> Response:
    agents, all_paused = access.visible_agents(person), standing.has_paused_all(person.subject)
    return Response(Agents({"agents": agents, "all_paused": all_paused}).data)


def _with_new_token(person: Caller, agent: Agent, status: int = 200) -> Response:
    document = {**AgentSerializer(agent).data, "token": actions.issue_token(person, agent)}
    return Response(document, status=status, headers=_SECRET)
