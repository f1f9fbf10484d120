from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from approvals import limits as approval_limits
from connected_services.api.authentication import caller_of
from foundation.fields import StrictBooleanField
from workflows.api.fields import OPTIONAL, name_field, text_field, validated
from workflows.api.runs import run_of
from workflows.runs import actions
from workflows.runs.waits import answering

_ANSWERS = {"approved", "userInput"}


class ToolApproval(serializers.Serializer):
    executionId = serializers.CharField()
    toolCallId = serializers.CharField()
    approvalRequestId = serializers.CharField()


class Resumption(serializers.Serializer):
    stepId = serializers.CharField(**OPTIONAL)
    questionId = serializers.UUIDField(required=False, allow_null=True)
    approved = StrictBooleanField(required=False, allow_null=True)
    userInput = text_field(**OPTIONAL, help_text="The answer, or the reason for a decision.")
    toolApproval = ToolApproval(required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        given = {name for name, value in attrs.items() if value is not None}
        if "toolApproval" not in given:
            if given & _ANSWERS and not (attrs.get("stepId") or attrs.get("questionId")):
                raise serializers.ValidationError("Say what you answer: stepId or questionId.")
        elif "approved" not in given:
            raise serializers.ValidationError("Give `approved` with `toolApproval`.")
        elif len(attrs.get("userInput") or "") > approval_limits.REASON_CHARS:
            problem = f"A reason has at most {approval_limits.REASON_CHARS} characters."
            raise serializers.ValidationError({"userInput": problem})
        return attrs


class Signal(serializers.Serializer):
    signalName = name_field()
    stepId = serializers.CharField(**OPTIONAL, max_length=512)
    payload = text_field(**OPTIONAL)


@extend_schema(tags=["Runs"])
class ResumeView(APIView):
    @extend_schema(
        summary="Decide a paused write, answer a question, or resume a parked run",
        operation_id="resume_run",
        request=Resumption,
        responses=dict,
    )
    def post(self, request: Request, scope_id: str, member_id: str, run_id: UUID) -> Response:
        """With an empty body, it gives the run this request's credential."""
        caller, run = caller_of(request), run_of(request, scope_id, member_id, run_id)
        body = validated(Resumption, request)
        step_id, text = body.get("stepId", ""), body.get("userInput", "")
        if ids := body.get("toolApproval"):
            named = (ids["executionId"], ids["toolCallId"], ids["approvalRequestId"])
            actions.answer(caller, run, actions.Answer(step_id, *named, body["approved"], text))
        elif body.keys() & _ANSWERS:
            reply = answering.Reply(step_id, body.get("questionId"), body.get("approved"), text)
            answering.answer(caller, run, reply)
        else:
            actions.resume(caller, run)
        return Response({"accepted": True, "runId": str(run.pk)})


@extend_schema(tags=["Runs"])
class SignalView(APIView):
    @extend_schema(
        summary="Send a run a signal", operation_id="signal_run", request=Signal, responses=dict
    )
    def post(self, request: Request, scope_id: str, member_id: str, run_id: UUID) -> Response:
        """If no step waits for it yet, it is `buffered` for the first that will."""
        caller, run = caller_of(request), run_of(request, scope_id, member_id, run_id)
        body = validated(Signal, request)
        was_awaited = answering.signal(
            caller, run, body["signalName"], body.get("payload", ""), body.get("stepId", "")
        )
        return Response({"accepted": True, "runId": str(run.pk), "buffered": not was_awaited})
