"""The endpoints that preview, bind and revoke, and report drift."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services import audit
from connected_services.api.authentication import caller_of
from connected_services.proto.contracts_pb2 import READ_ONLY, Operation
from connected_services.risks import risk_name
from foundation import media_types
from foundation.refusals import Refusal
from workflows import definitions, scopes
from workflows.api import binding_requests as bodies
from workflows.api import durable
from workflows.api.binding_requests import confirmations_of, content_of
from workflows.api.drafts import identity, listed
from workflows.api.fields import validated
from workflows.binding import grants, plans, proofs, publishing
from workflows.binding.code_service import CodeRoute
from workflows.binding.publishing import Target
from workflows.drafts import Content
from workflows.drift.reports import report_on
from workflows.models import Binding, Role, Team, Workflow
from workflows.models.bindings import revision_id
from workflows.proto.proofs_pb2 import Proof
from workflows.runs import actions
from workflows.unattended import admission

_PAUSES = "bind_time_confirmation_and_run_time_tool_approval"


def _body_mode(contract: Operation) -> str:
    """Return the body's kind. For a published operation it may also be `text` or `file`."""
    if not contract.HasField("body"):
        return "none"
    return media_types.kind_of(contract.body.content_type).name.lower()


def _item(proof: Proof, *, is_durable: bool = False) -> dict[str, Any]:
    contract = proof.contract
    writes = contract.risk != READ_ONLY and not proof.is_code
    return {
        "callSiteId": proof.call_site_id,
        "requestContractDigest": contract.digest,
        "userServiceId": proof.instance.user_service_id,
        "serviceLabel": proof.instance.label,
        "method": contract.method.lower(),
        "pathTemplate": contract.path,
        "bodyMode": _body_mode(contract),
        "bodyRequired": contract.body.required,
        "responseMode": "file_artifact" if contract.binary_response else "text",
        "effectiveRisk": risk_name(contract.risk),
        "approvalRequired": writes,
        "approvalEnforcement": _PAUSES if writes else "none",
        "allowedExecutionModes": ["interactive", "durable"] if is_durable else ["interactive"],
    }


def _route_change(route: CodeRoute) -> dict[str, Any]:
    return {
        "userServiceId": route.instance.user_service_id,
        "serviceLabel": route.instance.label,
        "action": "connect" if route.needs_second_connection else "update",
        "changes": route.changes,
    }


def _binding_run(binding: Binding) -> dict[str, Any]:
    """Describe a binding as a finished job. A failed one is refused, and never stored."""
    return {
        "bindingRunId": str(binding.pk),
        "status": "succeeded",
        "result": {"revisionId": binding.public_id},
        "failure": None,
    }


def _bound(workflow: Workflow) -> dict[str, Any]:
    binding = Binding.objects.get(pk=str(workflow.binding_id))
    return {
        **identity(workflow),
        "bindingStatus": "succeeded",
        "bindingRunId": str(binding.pk),
        "revisionId": binding.public_id,
    }


@contextmanager
def _audited(request: Request, route: str) -> Iterator[None]:
    with audit.recording_refusals(caller_of(request), audit.Attempt(route)):
        yield


@extend_schema(tags=["Binding"])
class PreviewView(APIView):
    @extend_schema(
        summary="List what a binder must confirm", request=bodies.Preview, responses=dict
    )
    def post(self, request: Request, scope_id: str) -> Response:
        """It saves and grants nothing. `blockers` lists what binding would still refuse."""
        caller = caller_of(request)
        scope = scopes.get_scope(caller, scope_id, Role.AUTHOR)
        body = validated(bodies.Preview, request)
        content = content_of(body)
        definition = definitions.define_in(scope, content.yaml, content.inline_yamls)
        plan = plans.plan(caller, definition)
        plans.refuse(plan.blockers)
        is_durable = durable.is_durable(body)
        for site in plan.sites if is_durable else ():
            admission.require_schedulable(site.proof.contract, site.call_site.id)
        item, found = partial(_item, is_durable=is_durable), [site.proof for site in plan.sites]
        writes = [site.proof for site in plan.sites if site.writes]
        return Response(
            {
                "workflowId": body.get("workflowId")
                or publishing.default_workflow_id(scope, definition),
                "revisionId": body.get("revisionId") or revision_id(definition.content_hash()),
                "items": [item(proof) for proof in found if proof.is_authored],
                "publishedWrites": [item(proof) for proof in writes if proofs.is_published(proof)],
                "codeSteps": [item(proof) for proof in found if proof.is_code],
                "routeChange": plan.route_change and _route_change(plan.route_change),
                "blockers": [gap.document() for gap in plan.gaps],
                "warnings": definition.warnings(),
            }
        )


@extend_schema(tags=["Binding"])
class SaveAndBindView(APIView):
    @extend_schema(
        summary="Save a workflow and bind it", request=bodies.SaveAndBind, responses={202: dict}
    )
    def post(self, request: Request, scope_id: str) -> Response:
        with _audited(request, "save-and-bind"):
            binder = caller_of(request)
            scope = scopes.get_scope(binder, scope_id, Role.BINDER)
            body = validated(bodies.SaveAndBind, request)
            target = Target(
                scopes.get_team(scope, body.get("teamId") or Team.DEFAULT_ID),
                workflow_id=body.get("workflowId", ""),
                name=body.get("displayName", ""),
                alias=body.get("revisionId", ""),
                base_version=body.get("baseVersion"),
            )
            also_check = admission.of_consent if durable.is_durable(body) else None
            workflow = publishing.save_and_bind(
                binder, target, content_of(body), confirmations_of(body), also_check
            )
        return Response(_bound(workflow), status=202)


@extend_schema(tags=["Binding"])
class ProvisionView(APIView):
    @extend_schema(
        summary="Create, bind and run a workflow", request=bodies.Provision, responses={202: dict}
    )
    def post(self, request: Request, scope_id: str) -> Response:
        with _audited(request, "provision-workflow"):
            binder = caller_of(request)
            scope = scopes.get_scope(binder, scope_id, Role.BINDER)
            body = validated(bodies.Provision, request)
            timed = durable.settings_of(binder, body)
            target = publishing.provisioned(
                scopes.get_team(scope, body["teamId"]), body["displayName"]
            )
            target = replace(target, base_version=body.get("baseVersion"))
            try:
                workflow = publishing.save_and_bind(
                    binder,
                    target,
                    content_of(body),
                    confirmations_of(body),
                    partial(durable.check_provision, timed),
                )
            except Refusal as refusal:
                if refusal.code == definitions.INVALID:
                    refusal.code = "INVALID_PROVISION_WORKFLOW_REQUEST"
                raise
            schedule = timed and durable.schedule_provisioned(binder, workflow, timed)
        run = (
            actions.start(binder, workflow, body.get("prompt", ""))
            if body.get("runImmediately", True)
            else None
        )
        started = {"runId": run and str(run.pk), "scheduleId": schedule and schedule.schedule_id}
        return Response(_bound(workflow) | started, status=202)


@extend_schema(tags=["Binding"])
class BindingView(APIView):
    @extend_schema(summary="Read a member's binding and its grants", responses=dict)
    def get(self, request: Request, scope_id: str, member_id: str) -> Response:
        workflow = scopes.get_member(caller_of(request), scope_id, member_id)
        binding = workflow.binding
        return Response(
            {
                **listed(workflow),
                "lastBinding": binding and _last_binding(binding),
                "currentBindingRun": binding and _binding_run(binding),
            }
        )

    @extend_schema(summary="Bind a member", request=bodies.PutBinding, responses={202: dict})
    def put(self, request: Request, scope_id: str, member_id: str) -> Response:
        with _audited(request, "binding"):
            binder = caller_of(request)
            workflow = scopes.get_member(binder, scope_id, member_id, Role.BINDER)
            body = validated(bodies.PutBinding, request)
            confirmed = confirmations_of(body)
            alias, base = body.get("revisionId", ""), body.get("baseVersion")
            if "workflow" in body:
                target = Target(workflow.team, workflow.workflow_id, alias=alias, base_version=base)
                content = _listed_content(body["workflow"])
                workflow = publishing.save_and_bind(binder, target, content, confirmed)
            else:
                workflow = publishing.bind_newest_draft(binder, workflow, confirmed, alias, base)
        return Response(_bound(workflow), status=202)


def _listed_content(given: dict[str, Any]) -> Content:
    root, *children = given["workflowYamls"]
    return Content(root, {definitions.define(text, {}).root.name: text for text in children})


def _last_binding(binding: Binding) -> dict[str, Any]:
    return {
        "revisionId": binding.public_id,
        "contentRevisionId": str(binding.revision),
        "boundBy": binding.bound_by,
        "boundAtUtc": binding.created_at.isoformat(),
        "grants": [
            _item(site.proof)
            | {"unattended": site.grant.unattended, "revoked": bool(site.row.revoked_at)}
            for site in proofs.verify_all(binding)
        ],
    }


@extend_schema(tags=["Binding"])
class BindingRunView(APIView):
    @extend_schema(summary="Read how a binding went", responses=dict)
    def get(self, request: Request, scope_id: str, member_id: str, binding_id: UUID) -> Response:
        workflow = scopes.get_member(caller_of(request), scope_id, member_id)
        binding = Binding.objects.filter(
            revision__workflow=workflow, pk=binding_id, is_draft=False
        ).first()
        if binding is None:
            message = "The member has no such binding."
            raise Refusal("NOT_FOUND", message, "Use the bindingRunId you were given.", status=404)
        return Response(_binding_run(binding))


@extend_schema(tags=["Binding"])
class RevokeView(APIView):
    @extend_schema(summary="Revoke a call site's grant", request=bodies.Revocation, responses=dict)
    def post(self, request: Request, scope_id: str, member_id: str) -> Response:
        """The next call through it is stopped, also in a run that is under way."""
        binder = caller_of(request)
        workflow = scopes.get_member(binder, scope_id, member_id, Role.BINDER)
        call_site_id = validated(bodies.Revocation, request)["callSiteId"]
        grants.revoke(binder, workflow, call_site_id)
        return Response({"callSiteId": call_site_id, "revoked": True})


@extend_schema(tags=["Binding"])
class DriftView(APIView):
    @extend_schema(summary="Compare a scope's proofs with the live catalog", responses=dict)
    def get(self, request: Request, scope_id: str) -> Response:
        """It reads the catalog once, with the caller's credential. What it finds is remembered."""
        caller = caller_of(request)
        reports = report_on(caller, scopes.get_scope(caller, scope_id).workflows.all())
        return Response({"workflows": [report.document() for report in reports]})
