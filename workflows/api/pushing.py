"""The endpoints behind `aevatar workflows`, and the language's JSON Schema."""

from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api.authentication import caller_of
from foundation.refusals import Refusal
from workflows import pushing, scopes
from workflows.api import fields
from workflows.api.drafts import identity, listed
from workflows.api.fields import OPTIONAL, validated
from workflows.binding.names import Directory
from workflows.binding.status import draft_blockers, is_bound_as_drafted
from workflows.definitions import refuse_too_many_children
from workflows.drafts import Content
from workflows.language import labels
from workflows.language.schema import json_schema
from workflows.models import Role, Team, Workflow


class Comparison(serializers.Serializer):
    name = fields.name_field(help_text="The `name` in the workflow's YAML.")
    yaml = fields.text_field(**OPTIONAL, help_text="The file, if you have one.")
    inlineWorkflowYamls = fields.children_field()


class Push(serializers.Serializer):
    yaml = fields.text_field(help_text="It may name services by slug, and operations by name.")
    inlineWorkflowYamls = fields.children_field()
    teamId = fields.id_field(**OPTIONAL, help_text="For a new workflow.")
    baseVersion = serializers.IntegerField(
        required=False,
        allow_null=True,
        help_text="Overrule the edits up to this version, though the file has not seen them.",
    )


def _content(body: dict[str, Any]) -> Content:
    refuse_too_many_children(children := body.get("inlineWorkflowYamls", {}))
    return Content(body["yaml"], children)


def _texts(content: Content) -> dict[str, Any]:
    return {"yaml": content.yaml, "inlineWorkflowYamls": content.inline_yamls}


def _versions(workflow: Workflow) -> dict[str, Any]:
    return {
        "version": workflow.version,
        "boundVersion": workflow.binding and workflow.binding.draft_version,
        "isBoundAsDrafted": is_bound_as_drafted(workflow),
    }


@extend_schema(tags=["Drafts"], responses=dict)
class NamesView(APIView):
    @extend_schema(summary="List a scope's workflows by the name in their YAML")
    def get(self, request: Request, scope_id: str) -> Response:
        named = pushing.by_name(scopes.get_scope(caller_of(request), scope_id))
        found = [(name, workflow) for name in sorted(named) for workflow in named[name]]
        return Response({"workflows": [{"name": n} | identity(w) | _versions(w) for n, w in found]})


@extend_schema(tags=["Drafts"], responses=dict)
class CompareView(APIView):
    @extend_schema(summary="Compare a file with the workflow of its name", request=Comparison)
    def post(self, request: Request, scope_id: str) -> Response:
        """It changes nothing. Both texts come back with names in place of the ids that have one."""
        caller = caller_of(request)
        scope, body = scopes.get_scope(caller, scope_id), validated(Comparison, request)
        workflow, directory = pushing.find(scope, body["name"]), Directory(caller)
        answer: dict[str, Any] = {"workflow": None, "file": None, "problems": []}
        if workflow:
            draft = workflow.draft
            named = pushing.converted(Content.of(draft), directory.with_names)
            named = Content(labels.without_mark(named.yaml)[0], named.inline_yamls)
            answer["workflow"] = identity(workflow) | _versions(workflow) | _texts(named)
            answer["workflow"]["mark"] = pushing.mark_of(draft)
        if "yaml" not in body:
            return Response(answer)
        try:
            file = pushing.File.resolved(directory, _content(body))
        except Refusal as refusal:
            if "problems" not in refusal.details:
                raise
            return Response(answer | {"problems": refusal.details["problems"]})
        answer["file"] = _texts(pushing.converted(file.content, directory.with_names)) | {
            "isSame": bool(workflow and file.is_like(draft)),
            "hasOwnEdits": not workflow or file.has_own_edits(workflow),
            "hasSeenEdits": not workflow or file.has_seen_edits_of(workflow, caller),
        }
        return Response(answer)


@extend_schema(tags=["Drafts"], responses=dict)
class PushView(APIView):
    @extend_schema(summary="Save a file over the workflow of its name", request=Push)
    def post(self, request: Request, scope_id: str) -> Response:
        """A change asks for binding, and grants nothing. The bound revision runs meanwhile."""
        author = caller_of(request)
        scope, body = scopes.get_scope(author, scope_id, Role.AUTHOR), validated(Push, request)
        team = scopes.get_team(scope, body.get("teamId") or Team.DEFAULT_ID)
        workflow, result = pushing.push(author, team, _content(body), body.get("baseVersion"))
        told = {
            "result": result,
            "blockers": draft_blockers(workflow.draft),
            "bindUrl": settings.PUBLIC_URL + workflow.grants_url,
        }
        return Response(listed(workflow) | _versions(workflow) | told)


@extend_schema(tags=["Drafts"], responses=dict)
class SchemaView(APIView):
    # An editor fetches it with no credential.
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(summary="Read the JSON Schema of the workflow language")
    def get(self, request: Request) -> Response:
        return Response(json_schema())
