from collections.abc import Callable
from functools import partial
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agent_tools import shapes
from agent_tools.api.waiting import PREFER, preferred_wait, respond
from agent_tools.registry import TOOL_SETS
from agent_tools.services.get_call import has_ended_or_is_parked
from agent_tools.services.invoke import reply_with
from connected_services import audit, limits
from connected_services.api.authentication import caller_of
from connected_services.callers.caller import Caller
from connected_services.execution import actions, capacity, documents
from connected_services.execution.advice import OVER_REST, FollowUp
from connected_services.execution.executor import Accepted
from connected_services.models.call import Call, Effect
from foundation.fields import RefusesUnknownFields
from foundation.limits import IDENTIFIER_CHARS

_ENDED_OR_NOT = {200: shapes.CALL, 202: shapes.CALL}


class ResolutionSerializer(RefusesUnknownFields):
    effect = serializers.ChoiceField([Effect.APPLIED.value, Effect.NOT_APPLIED.value])
    resource_id = serializers.CharField(max_length=IDENTIFIER_CHARS, allow_blank=True, default="")


@extend_schema(tags=["Calls"], parameters=[PREFER])
class CallViewSet(viewsets.ViewSet):
    lookup_value_converter = "uuid"
    queryset = Call.objects.none()

    @extend_schema(summary="Read a call as it stands now", responses={200: shapes.CALL})
    def retrieve(self, request: Request, pk: UUID) -> Response:
        call = actions.get_call(caller_of(request), pk)
        call = capacity.wait_until(has_ended_or_is_parked, call, preferred_wait(request, default=0))
        return Response(documents.document(call, follow_up=_follow_up_of(call)))

    @extend_schema(summary="Cancel a call", request=None, responses=_ENDED_OR_NOT)
    @action(methods=["post"], detail=True)
    def cancel(self, request: Request, pk: UUID) -> Response:
        """A call in flight cannot be recalled: it is never sent again, and its result counts."""
        return self._act(actions.cancel, pk, default_wait=0)

    @extend_schema(summary="Resume a parked call", request=None, responses=_ENDED_OR_NOT)
    @action(methods=["post"], detail=True)
    def resume(self, request: Request, pk: UUID) -> Response:
        """Resume a parked call with a fresh credential. Only the caller that made it can."""
        return self._act(actions.resume, pk)

    @extend_schema(summary="Retry a write", request=None, responses=_ENDED_OR_NOT)
    @action(methods=["post"], detail=True)
    def retry(self, request: Request, pk: UUID) -> Response:
        """Read back first, and send the write again only if it did not happen."""
        return self._act(actions.retry, pk)

    @extend_schema(
        summary="Resolve an uncertain write",
        request=ResolutionSerializer,
        responses={200: shapes.CALL},
    )
    @action(methods=["post"], detail=True)
    def resolve(self, request: Request, pk: UUID) -> Response:
        """Record whether an uncertain write happened. For a person who has checked the service."""
        finding = ResolutionSerializer(data=request.data)
        finding.is_valid(raise_exception=True)
        applied = finding.validated_data["effect"] == Effect.APPLIED
        resource_id = finding.validated_data["resource_id"]
        return self._act(partial(actions.resolve, applied=applied, resource_id=resource_id), pk)

    def _act(
        self,
        act: Callable[[Caller, UUID], Call],
        call_id: UUID,
        default_wait: int = limits.DEFAULT_WAIT,
    ) -> Response:
        caller = caller_of(self.request)
        with audit.recording_refusals(caller, audit.Attempt(f"{self.action} {call_id}")):
            call = act(caller, call_id)
        wait = preferred_wait(self.request, default_wait)
        return respond(reply_with(Accepted(call), wait, _follow_up_of(call)))


def _follow_up_of(call: Call) -> FollowUp:
    tool_set = TOOL_SETS.get(call.tool_set)
    return tool_set.follow_up() if tool_set else OVER_REST
