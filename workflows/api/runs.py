from typing import Any
from uuid import UUID

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from approvals import limits as approval_limits
from approvals.api.approvals import StrictBooleanField
from approvals.api.paging import NewestFirst
from connected_services import audit
from connected_services.api.authentication import caller_of
from connected_services.refusals import Refusal
from workflows import scopes
from workflows.api import fields
from workflows.api.drafts import CURSOR
from workflows.api.fields import OPTIONAL, validated
from workflows.models import Role, Run
from workflows.runs import actions, documents
from workflows.runs.stream import Stream


class Invocation(serializers.Serializer):
    prompt = fields.text_field(**OPTIONAL)
    revisionId = fields.id_field(**OPTIONAL)
    inputParts = serializers.ListField(required=False, allow_null=True, help_text="Must be empty.")

    def validate_inputParts(self, parts: list[Any] | None) -> None:
        if parts:
            raise serializers.ValidationError("A run takes a prompt, and no files.")


class ToolApproval(serializers.Serializer):
    executionId = serializers.CharField()
    toolCallId = serializers.CharField()
    approvalRequestId = serializers.CharField()


class Resumption(serializers.Serializer):
    stepId = serializers.CharField(**OPTIONAL)
    approved = StrictBooleanField(required=False, allow_null=True)
    userInput = serializers.CharField(
        **OPTIONAL, max_length=approval_limits.REASON_CHARS, help_text="The reason for a decision."
    )
    toolApproval = ToolApproval(required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if (attrs.get("toolApproval") is None) != (attrs.get("approved") is None):
            raise serializers.ValidationError(
                "Give `approved` and `toolApproval` together, or neither."
            )
        return attrs


class Stopping(serializers.Serializer):
    reason = serializers.CharField(**OPTIONAL, max_length=approval_limits.REASON_CHARS)


class RunPages(NewestFirst):
    key = "runs"


def _start(request: Request, scope_id: str, member_id: str) -> Run:
    caller = caller_of(request)
    with audit.recording_refusals(caller, audit.Attempt("invoke")):
        workflow = scopes.get_member(caller, scope_id, member_id, Role.RUNNER)
        body = validated(Invocation, request)
        return actions.start(caller, workflow, body.get("prompt", ""), body.get("revisionId", ""))


def _run(request: Request, scope_id: str, member_id: str, run_id: UUID) -> Run:
    caller = caller_of(request)
    return actions.get_run(caller, run_id, scopes.get_member(caller, scope_id, member_id))


@extend_schema(tags=["Runs"])
class ContractView(APIView):
    @extend_schema(summary="Ask whether a member can be invoked", responses=dict)
    def get(self, request: Request, scope_id: str, member_id: str) -> Response:
        workflow = scopes.get_member(caller_of(request), scope_id, member_id)
        try:
            actions.runnable_binding(workflow)
            readiness = {"canInvoke": True, "status": "ready", "message": None}
        except Refusal as refusal:
            readiness = {"canInvoke": False, "status": refusal.code, "message": refusal.message}
        revision_id = workflow.binding and workflow.binding.public_id
        return Response({"revisionId": revision_id, "invocationReadiness": readiness})


@extend_schema(tags=["Runs"])
class InvokeView(APIView):
    @extend_schema(summary="Start a run", request=Invocation, responses={202: dict})
    def post(self, request: Request, scope_id: str, member_id: str) -> Response:
        run = _start(request, scope_id, member_id)
        location = f"/api/workflow/observatory/runs/{run.pk}"
        return Response({"runId": str(run.pk)}, status=202, headers={"Location": location})


@extend_schema(tags=["Runs"])
class StreamView(APIView):
    @extend_schema(
        summary="Start a run and follow it",
        operation_id="invoke_and_stream",
        request=Invocation,
        responses={(200, "text/event-stream"): str},
    )
    def post(self, request: Request, scope_id: str, member_id: str) -> StreamingHttpResponse:
        stream = Stream()
        try:
            stream.run = _start(request, scope_id, member_id)
        except BaseException:
            stream.close()
            raise
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)


@extend_schema(tags=["Runs"])
class RunsView(APIView):
    @extend_schema(summary="List a member's runs", parameters=[CURSOR], responses=dict)
    def get(self, request: Request, scope_id: str, member_id: str) -> Response:
        workflow, pages = scopes.get_member(caller_of(request), scope_id, member_id), RunPages()
        page = (
            pages.paginate_queryset(workflow.runs.select_related("binding__revision"), request)
            or []
        )
        return pages.get_paginated_response([documents.summary(run) for run in page])


@extend_schema(tags=["Runs"])
class RunView(APIView):
    @extend_schema(summary="Read a run", responses=dict)
    def get(self, request: Request, run_id: UUID) -> Response:
        """Its scope sees its state. Only its invoker sees inputs, outputs and errors."""
        caller = caller_of(request)
        run = actions.get_run(caller, run_id)
        return Response(documents.detail(run, with_data=actions.is_invoker(caller, run)))


@extend_schema(tags=["Runs"])
class ResumeView(APIView):
    @extend_schema(
        summary="Decide a paused write, or resume a parked run",
        operation_id="resume_run",
        request=Resumption,
        responses=dict,
    )
    def post(self, request: Request, scope_id: str, member_id: str, run_id: UUID) -> Response:
        """With an empty body, it gives the run this request's credential."""
        caller, run = caller_of(request), _run(request, scope_id, member_id, run_id)
        body = validated(Resumption, request)
        if ids := body.get("toolApproval"):
            answer = actions.Answer(
                body.get("stepId", ""),
                ids["executionId"],
                ids["toolCallId"],
                ids["approvalRequestId"],
                body["approved"],
                body.get("userInput", ""),
            )
            actions.answer(caller, run, answer)
        else:
            actions.resume(caller, run)
        return Response({"accepted": True, "runId": str(run.pk)})


@extend_schema(tags=["Runs"])
class StopView(APIView):
    @extend_schema(summary="Stop a run", operation_id="stop_run", request=Stopping, responses=dict)
    def post(self, request: Request, scope_id: str, member_id: str, run_id: UUID) -> Response:
        run = _run(request, scope_id, member_id, run_id)
        actions.stop(caller_of(request), run, validated(Stopping, request).get("reason", ""))
        return Response({"accepted": True, "runId": str(run.pk)})
