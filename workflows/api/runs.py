"""The endpoints that start, rehearse, read, stop and retry runs, and download their files."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from agent_tools.services.invoke import checked_key
from approvals import limits as approval_limits
from approvals.api.paging import NewestFirst
from connected_services import audit
from connected_services.api.authentication import caller_of
from connected_services.api.file_transfer import attachment, form_files
from connected_services.limits import ARGUMENT_BYTES
from foundation import media_types, streams
from foundation.refusals import Refusal
from workflows import scopes
from workflows.api import fields, uploading
from workflows.api.drafts import CURSOR
from workflows.api.fields import OPTIONAL, validated
from workflows.binding import status
from workflows.models import Role, Run
from workflows.models.runs import RunMode
from workflows.retries import actions as retries
from workflows.runs import actions, documents, stream
from workflows.runs.files import access


class Invocation(serializers.Serializer):
    prompt = fields.text_field(**OPTIONAL)
    revisionId = fields.id_field(**OPTIONAL)
    inputParts = uploading.InputParts(required=False, allow_null=True)
    standIns = serializers.DictField(
        required=False,
        allow_null=True,
        help_text="In a rehearsal: what each withheld call answers, by call site.",
    )
    draft = serializers.BooleanField(
        required=False,
        allow_null=True,
        help_text="Rehearse the newest draft, on stand-ins alone, in place of the bound version.",
    )

    def to_internal_value(self, data: Any) -> Any:
        # Only files may take up the room that this route's body has beyond any other's.
        texts = data.values() if isinstance(data, dict) else ()
        if sum(len(text) for text in texts if isinstance(text, str)) > ARGUMENT_BYTES:
            raise uploading.text_too_large()
        return super().to_internal_value(data)


class FormInvocation(serializers.Serializer):
    """Describes the form for the reference. `Invocation` reads it."""

    prompt = fields.text_field(**OPTIONAL)
    revisionId = fields.id_field(**OPTIONAL)
    file = serializers.ListField(child=serializers.FileField(), required=False)


INVOCATION = {"application/json": Invocation, "multipart/form-data": FormInvocation}
INVOCATION_PARSERS = [uploading.JSONWithFiles, uploading.FormWithFiles]
IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="The same invocation under the same key gives the first run, and starts none.",
)


class Stopping(serializers.Serializer):
    reason = serializers.CharField(**OPTIONAL, max_length=approval_limits.REASON_CHARS)


class RunPages(NewestFirst):
    key = "runs"


def _start(request: Request, scope_id: str, member_id: str, mode: RunMode) -> Run:
    caller = caller_of(request)
    with audit.recording_refusals(caller, audit.Attempt("invoke")):
        workflow = scopes.get_member(caller, scope_id, member_id, Role.RUNNER)
        with uploading.limiting_large_requests(request):
            body = validated(Invocation, request)
            return actions.start(
                caller,
                workflow,
                body.get("prompt", ""),
                body.get("revisionId", ""),
                mode=mode,
                uploads=body.get("inputParts") or form_files(request),
                stand_ins=body.get("standIns"),
                of_draft=bool(body.get("draft")),
                idempotency_key=checked_key(request.headers.get(IDEMPOTENCY_KEY.name, "")),
            )


def _started(run: Run) -> Response:
    location = f"/api/workflow/observatory/runs/{run.pk}"
    started = {"runId": str(run.pk), "replayed": run.is_replay}
    return Response(started, status=202, headers={"Location": location})


def run_of(request: Request, scope_id: str, member_id: str, run_id: UUID) -> Run:
    caller = caller_of(request)
    return actions.get_run(caller, run_id, scopes.get_member(caller, scope_id, member_id))


@extend_schema(tags=["Runs"])
class ContractView(APIView):
    @extend_schema(summary="Ask whether a member can be invoked", responses=dict)
    def get(self, request: Request, scope_id: str, member_id: str) -> Response:
        workflow = scopes.get_member(caller_of(request), scope_id, member_id)
        try:
            if drift := status.known_drift(actions.runnable_binding(workflow)):
                raise drift
            readiness = {"canInvoke": True, "status": "ready", "message": None}
        except Refusal as refusal:
            readiness = {"canInvoke": False, "status": refusal.code, "message": refusal.message}
        revision_id = workflow.binding and workflow.binding.public_id
        return Response({"revisionId": revision_id, "invocationReadiness": readiness})


@extend_schema(tags=["Runs"], parameters=[IDEMPOTENCY_KEY])
class InvokeView(APIView):
    mode = RunMode.INTERACTIVE
    parser_classes = INVOCATION_PARSERS

    @extend_schema(summary="Start a run", request=INVOCATION, responses={202: dict})
    def post(self, request: Request, scope_id: str, member_id: str) -> Response:
        return _started(_start(request, scope_id, member_id, self.mode))


@extend_schema(tags=["Runs"], parameters=[IDEMPOTENCY_KEY])
class StreamView(APIView):
    mode = RunMode.INTERACTIVE
    parser_classes = INVOCATION_PARSERS

    @extend_schema(
        summary="Start a run and follow it",
        operation_id="invoke_and_stream",
        request=INVOCATION,
        responses={(200, "text/event-stream"): str},
    )
    def post(self, request: Request, scope_id: str, member_id: str) -> StreamingHttpResponse:
        return streams.respond(
            caller_of(request).identity,
            lambda: stream.frames(_start(request, scope_id, member_id, self.mode)),
            "No run was started. Try again, or use invoke/chat and read the run.",
        )


@extend_schema(tags=["Runs"])
class RunsView(APIView):
    @extend_schema(summary="List a member's runs", parameters=[CURSOR], responses=dict)
    def get(self, request: Request, scope_id: str, member_id: str) -> Response:
        workflow = scopes.get_member_or_deleted(caller_of(request), scope_id, member_id)
        pages = RunPages()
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
class StopView(APIView):
    @extend_schema(summary="Stop a run", operation_id="stop_run", request=Stopping, responses=dict)
    def post(self, request: Request, scope_id: str, member_id: str, run_id: UUID) -> Response:
        run = run_of(request, scope_id, member_id, run_id)
        actions.stop(caller_of(request), run, validated(Stopping, request).get("reason", ""))
        return Response({"accepted": True, "runId": str(run.pk)})


@extend_schema(tags=["Runs"])
class RetryView(APIView):
    @extend_schema(
        summary="Go on from a failed run",
        operation_id="retry_run",
        request=None,
        responses={202: dict},
    )
    def post(self, request: Request, scope_id: str, member_id: str, run_id: UUID) -> Response:
        """The new run keeps the finished steps, and repeats no write that may have happened."""
        caller = caller_of(request)
        with audit.recording_refusals(caller, audit.Attempt("retry_run")):
            return _started(retries.retry(caller, run_of(request, scope_id, member_id, run_id)))


# Rehearsing has its own routes, so that no misspelt field can turn it into a real run.
@extend_schema_view(post=extend_schema(summary="Rehearse: make the reads, and show the writes"))
class RehearseView(InvokeView):
    mode = RunMode.REHEARSAL


@extend_schema_view(
    post=extend_schema(summary="Rehearse and follow it", operation_id="rehearse_and_stream")
)
class RehearseStreamView(StreamView):
    mode = RunMode.REHEARSAL


@extend_schema(tags=["Runs"])
class FilesView(APIView):
    @extend_schema(summary="List a run's files", operation_id="list_run_files", responses=dict)
    def get(self, request: Request, run_id: UUID) -> Response:
        files = access.list_files(caller_of(request), run_id)
        return Response({"files": [f.ref() | {"url": settings.PUBLIC_URL + f.url} for f in files]})


@extend_schema(tags=["Runs"])
class FileView(APIView):
    @extend_schema(
        summary="Download a run's file",
        operation_id="download_run_file",
        responses={(200, media_types.UNKNOWN): bytes},
    )
    def get(self, request: Request, run_id: UUID, file_id: UUID) -> StreamingHttpResponse:
        file = access.get_file(caller_of(request), run_id, file_id)
        return attachment(file.name, file.content)
