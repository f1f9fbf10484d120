from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from approvals.api.paging import NewestFirst
from approvals.limits import REASON_CHARS
from connected_services.api.authentication import caller_of
from foundation.refusals import Refusal, invalid_arguments
from workflows import deletion, drafts, scopes
from workflows.api import fields
from workflows.api.fields import OPTIONAL, validated
from workflows.binding import asking
from workflows.binding.status import draft_blockers, status_of
from workflows.drafts import Content
from workflows.models import Draft, Role, Team, Workflow

SCOPE_ID = OpenApiParameter("scopeId", description="Your personal scope, if left out.")
CURSOR = OpenApiParameter("cursor", description="next_cursor from the previous page.")


class DraftContent(serializers.Serializer):
    yaml = fields.text_field(allow_blank=True)
    inlineWorkflowYamls = fields.children_field()
    layout = fields.layout_field()


class NewDraft(DraftContent):
    workflowName = fields.name_field()
    teamId = fields.id_field(**OPTIONAL)


class SavedDraft(DraftContent):
    workflowName = fields.name_field(**OPTIONAL)
    baseVersion = fields.base_version_field()


class RenamedDraft(serializers.Serializer):
    workflowName = fields.name_field()


class Declining(serializers.Serializer):
    reason = serializers.CharField(max_length=REASON_CHARS, help_text="The scope can read it.")
    baseVersion = fields.base_version_field()


class WorkflowPages(NewestFirst):
    key = "workflows"
    ordering = "-id"
    position_field = serializers.IntegerField()


class VersionPages(NewestFirst):
    key = "versions"


def identity(workflow: Workflow) -> dict[str, Any]:
    return {
        "scopeId": workflow.scope_id,
        "teamId": workflow.team.team_id,
        "memberId": workflow.member_id,
        "workflowId": workflow.workflow_id,
        "publishedServiceId": workflow.published_service_id or None,
        "studioUrl": workflow.studio_url,
    }


def listed(workflow: Workflow) -> dict[str, Any]:
    return {
        **identity(workflow),
        "workflowName": workflow.name,
        "version": workflow.version,
        "status": status_of(workflow),
        "bindingStatus": "bound" if workflow.binding_id else "not_bound",
        "bindingRequested": workflow.binding_requested_at is not None,
        "bindingDeclined": _declined(workflow),
    }


def _declined(workflow: Workflow) -> dict[str, Any] | None:
    if workflow.declined_version is None:
        return None
    return {
        "version": workflow.declined_version,
        "declinedBy": workflow.declined_by,
        "reason": workflow.declined_reason,
    }


def _version(draft: Draft) -> dict[str, Any]:
    return {
        "version": draft.version,
        "author": draft.author,
        "savedAtUtc": draft.created_at.isoformat(),
    }


def _document(draft: Draft) -> dict[str, Any]:
    return {
        **listed(draft.workflow),
        **_version(draft),
        "yaml": draft.yaml,
        "inlineWorkflowYamls": draft.inline_yamls,
        "layout": draft.layout,
        "blockers": draft_blockers(draft),
    }


def _scope_id(request: Request) -> str:
    scope_id = request.query_params.get("scopeId", "")
    if not scope_id.isprintable():
        raise invalid_arguments("`scopeId` must be a scope_id from GET /api/me.")
    return scope_id or scopes.personal_scope(caller_of(request).subject).pk


def _workflow(request: Request, workflow_id: str, role: Role = Role.VIEWER) -> Workflow:
    return scopes.get_workflow(caller_of(request), _scope_id(request), workflow_id, role)


@extend_schema(tags=["Drafts"], parameters=[SCOPE_ID], responses=dict)
class DraftsView(APIView):
    @extend_schema(
        summary="List a scope's workflows", operation_id="list_drafts", parameters=[CURSOR]
    )
    def get(self, request: Request) -> Response:
        scope, pages = scopes.get_scope(caller_of(request), _scope_id(request)), WorkflowPages()
        workflows = scope.workflows.select_related("team", "binding__revision__workflow")
        page = pages.paginate_queryset(workflows, request) or []
        return pages.get_paginated_response([listed(workflow) for workflow in page])

    @extend_schema(summary="Save a new draft", request=NewDraft)
    def post(self, request: Request) -> Response:
        """It is saved even if it cannot run, and `blockers` says why not. It grants nothing."""
        caller = caller_of(request)
        scope = scopes.get_scope(caller, _scope_id(request), Role.AUTHOR)
        body = validated(NewDraft, request)
        team = scopes.get_team(scope, body.get("teamId") or Team.DEFAULT_ID)
        content = Content(body["yaml"], body.get("inlineWorkflowYamls", {}), body.get("layout"))
        return Response(_document(drafts.create(caller, team, body["workflowName"], content).draft))


@extend_schema(tags=["Drafts"], parameters=[SCOPE_ID], responses=dict)
class DraftView(APIView):
    @extend_schema(summary="Read the newest draft")
    def get(self, request: Request, workflow_id: str) -> Response:
        return Response(_document(_workflow(request, workflow_id).draft))

    @extend_schema(summary="Save over a draft", request=SavedDraft)
    def put(self, request: Request, workflow_id: str) -> Response:
        """Children and layout that are left out stay as they are."""
        workflow = _workflow(request, workflow_id, Role.AUTHOR)
        body, newest = validated(SavedDraft, request), workflow.draft
        children = body.get("inlineWorkflowYamls", newest.inline_yamls)
        content = Content(body["yaml"], children, body.get("layout", newest.layout))
        workflow = drafts.save(
            caller_of(request),
            workflow,
            content,
            body.get("baseVersion"),
            body.get("workflowName", ""),
        )
        return Response(_document(workflow.draft))

    @extend_schema(summary="Rename a workflow", request=RenamedDraft)
    def patch(self, request: Request, workflow_id: str) -> Response:
        workflow = _workflow(request, workflow_id, Role.AUTHOR)
        name = validated(RenamedDraft, request)["workflowName"]
        return Response(listed(drafts.rename(caller_of(request), workflow, name)))

    @extend_schema(summary="Delete a workflow", responses={204: None})
    def delete(self, request: Request, workflow_id: str) -> Response:
        """Its runs stop and its schedules and triggers go. Its runs and audit stay readable."""
        deletion.delete_workflow(caller_of(request), _workflow(request, workflow_id))
        return Response(status=204)


@extend_schema(tags=["Drafts"], parameters=[SCOPE_ID], responses=dict)
class VersionsView(APIView):
    @extend_schema(
        summary="List a draft's history", operation_id="list_versions", parameters=[CURSOR]
    )
    def get(self, request: Request, workflow_id: str) -> Response:
        history, pages = (
            _workflow(request, workflow_id).drafts.defer("yaml", "inline_yamls"),
            VersionPages(),
        )
        page = pages.paginate_queryset(history, request) or []
        return pages.get_paginated_response([_version(draft) for draft in page])


@extend_schema(tags=["Drafts"], parameters=[SCOPE_ID], responses=dict)
class VersionView(APIView):
    @extend_schema(summary="Read an earlier draft")
    def get(self, request: Request, workflow_id: str, version: int) -> Response:
        draft = _workflow(request, workflow_id).drafts.filter(version=version).first()
        if draft is None:
            message = "The draft has no such version."
            raise Refusal("NOT_FOUND", message, "List its versions.", status=404)
        return Response(_document(draft))


@extend_schema(tags=["Drafts"], parameters=[SCOPE_ID], responses=dict)
class BindingRequestView(APIView):
    @extend_schema(summary="Ask the scope's binders to bind a draft", request=None)
    def post(self, request: Request, workflow_id: str) -> Response:
        """A draft whose YAML does not parse is refused."""
        return Response(listed(asking.ask(caller_of(request), _workflow(request, workflow_id))))


@extend_schema(tags=["Drafts"], parameters=[SCOPE_ID], responses=dict)
class WithdrawalView(APIView):
    @extend_schema(summary="Withdraw a request for binding", request=None)
    def post(self, request: Request, workflow_id: str) -> Response:
        workflow = _workflow(request, workflow_id)
        return Response(listed(asking.withdraw(caller_of(request), workflow)))


@extend_schema(tags=["Drafts"], parameters=[SCOPE_ID], responses=dict)
class DecliningView(APIView):
    @extend_schema(summary="Decline a request for binding", request=Declining)
    def post(self, request: Request, workflow_id: str) -> Response:
        """Only a binder does, as a person."""
        workflow, body = _workflow(request, workflow_id, Role.BINDER), validated(Declining, request)
        reason, base_version = body["reason"], body.get("baseVersion")
        return Response(listed(asking.decline(caller_of(request), workflow, reason, base_version)))
