"""Binding a workflow on a binder's confirmations, and revoking what they granted."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from approvals.errors import ask_a_person, require_decider
from connected_services import audit
from connected_services.callers.caller import Caller
from connected_services.risks import risk_name
from foundation.refusals import Forbidden, Link, Refusal
from workflows import drafts, scopes
from workflows.binding import plans, proofs
from workflows.binding.plans import Plan
from workflows.definitions import store_revision
from workflows.identifiers import new_id
from workflows.language.call_sites import CHILD_SUFFIX
from workflows.models import Binding, BoundCallSite, Role, Workflow
from workflows.models.bindings import is_revision_id, revision_id
from workflows.models.starters import starters_of
from workflows.proto.proofs_pb2 import Grant, Proof

_CONFIRM_AGAIN = "Preview the workflow again, and confirm each item exactly as it is listed."


@dataclass(frozen=True)
class Confirmation:
    call_site_id: str
    digest: str
    risk: str
    workflow_id: str = ""
    revision_id: str = ""
    unattended: bool = False


@dataclass(frozen=True)
class Consent:
    """A plan whose confirmations have been checked."""

    binder: Caller
    plan: Plan
    unattended: frozenset[str]
    alias: str
    # Decided here, since it may take a request to NyxID and binding is a transaction.
    is_by_person: bool


def check(
    binder: Caller,
    plan: Plan,
    confirmations: list[Confirmation],
    *,
    workflow_ids: Collection[str],
    alias: str = "",
) -> Consent:
    """Check confirmations against a plan. Each must name one of `workflow_ids`, which may be ""."""
    plans.refuse(plan.blockers + plan.gaps)
    planned = {site.proof.call_site_id: site.proof for site in plan.sites}
    authored = [site_id for site_id, proof in planned.items() if proof.is_authored]
    code = {site_id for site_id, proof in planned.items() if proof.is_code}
    if (authored or code or confirmations) and not binder.may_decide:
        message = "Only a person confirms a grant, and this credential is not accepted as one."
        page = reverse("admin:workflows_workflow_changelist")
        raise _refused("BINDER_REQUIRED", message, ask_a_person(page), Forbidden)

    content_id = revision_id(plan.definition.content_hash())
    if is_revision_id(alias) and alias != content_id:
        message = f"{alias} is the revision of another text. The workflow has changed since."
        raise _refused("CONFIRMATION_BINDING_MISMATCH", message)
    revision_ids = {content_id, alias or content_id}
    if "" in workflow_ids:
        revision_ids.add("")
    confirmed: set[str] = set()
    for confirmation in confirmations:
        site_id = confirmation.call_site_id
        if site_id not in planned or site_id in confirmed:
            message = f"{site_id} is not a call site of this workflow, or is confirmed twice."
            raise _refused("CONFIRMATION_CALL_SITE_MISMATCH", message)
        _check_terms(confirmation, planned[site_id])
        if (
            confirmation.workflow_id not in workflow_ids
            or confirmation.revision_id not in revision_ids
        ):
            message = f"{site_id} was confirmed for another workflow or revision."
            raise _refused("CONFIRMATION_BINDING_MISMATCH", message)
        confirmed.add(site_id)
    if missing := [site_id for site_id in authored if site_id not in confirmed]:
        raise _refused("GRANT_REQUIRED", f"No confirmation was given for {', '.join(missing)}.")
    # Aevatar's clients expect code to run without a pause. A rule can still ask.
    unattended = frozenset(c.call_site_id for c in confirmations if c.unattended) | code
    return Consent(binder, plan, unattended, alias, binder.may_decide)


def bind(workflow: Workflow, draft_version: int, consent: Consent) -> Binding:
    """Bind the plan, unless the draft has changed since `draft_version`."""
    binder, definition = consent.binder, consent.plan.definition
    scopes.get_scope(binder, workflow.scope_id, Role.BINDER)
    with transaction.atomic():
        workflow = drafts.lock(workflow)
        if workflow.version != draft_version:
            raise drafts.changed_meanwhile(workflow)
        if not consent.is_by_person and (reason := _why_only_a_person_binds(workflow)):
            message = f"{reason}, so only a person binds it again."
            page = workflow.grants_url
            raise _refused("BINDER_REQUIRED", message, ask_a_person(page), Forbidden)
        revision = store_revision(workflow, definition)
        binding = Binding.objects.create(
            revision=revision,
            alias=consent.alias,
            draft_version=draft_version,
            bound_by=binder.subject,
        )
        for site in consent.plan.sites:
            grant = _grant(workflow, site.proof, consent)
            row = proofs.bound_call_site(binding, site.proof, grant)
            row.save()
            _audit_grant(binder, row, site.proof, grant)
        workflow.binding = binding
        workflow.published_service_id = workflow.published_service_id or new_id("service")
        workflow.clear_binding_request()
        workflow.save()
        audit.record_action(binder, "bound", workflow.workflow_id, digest=revision.content_hash)
    return binding


def revoke(binder: Caller, workflow: Workflow, call_site_id: str) -> None:
    """Revoke a call site in every binding, so that runs of earlier revisions stop there too."""
    scopes.get_scope(binder, workflow.scope_id, Role.BINDER)
    require_decider(binder, workflow.grants_url)
    granted = _grants_of_step(workflow, call_site_id)
    if not granted.exists():
        message = "The workflow has no grant for this call site."
        missing = Refusal(
            "GRANT_NOT_FOUND", message, "Take a callSiteId from its binding.", status=404
        )
        grants = Link("See its grants", workflow.grants_url)
        raise missing.on_pages(next_action="Choose one of its current grants.", link=grants)
    with transaction.atomic():
        live = BoundCallSite.objects.filter(revoked_at=None)
        for row in granted.filter(revoked_at=None):
            if live.filter(pk=row.pk).update(revoked_at=timezone.now(), revoked_by=binder.subject):
                target = f"{workflow.workflow_id} {row.call_site_id}"
                audit.record_action(binder, "revoked", target, grant_id=row.grant_id)


def _why_only_a_person_binds(workflow: Workflow) -> str:
    current = BoundCallSite.objects.filter(binding__in=[workflow.binding_id])
    if current.exclude(revoked_at=None).exists():
        return "A grant of this workflow is revoked"
    # A schedule or a trigger would run the agent's revision with its creator's key.
    return next((f"This workflow has a {each.noun}" for each in starters_of(workflow)), "")


def _grants_of_step(workflow: Workflow, call_site_id: str) -> QuerySet[BoundCallSite]:
    """Return a step's grants in all bindings, also under the call site ids it had earlier."""
    rows = BoundCallSite.objects.filter(binding__revision__workflow=workflow)
    steps = {
        (root, site_id): site_id.removeprefix(f"{root}/").removesuffix(CHILD_SUFFIX)
        for root, site_id in rows.values_list("binding__revision__name", "call_site_id")
    }
    meant = {step for (_, site_id), step in steps.items() if site_id == call_site_id}
    return rows.filter(call_site_id__in=[id for (_, id), step in steps.items() if step in meant])


def _check_terms(confirmation: Confirmation, proof: Proof) -> None:
    site_id, risk = proof.call_site_id, risk_name(proof.contract.risk)
    if confirmation.digest != proof.contract.digest:
        raise _refused(
            "CONFIRMATION_DIGEST_MISMATCH", f"{site_id} is not the request that was confirmed."
        )
    if confirmation.risk.lower() != risk:
        raise _refused("CONFIRMATION_RISK_MISMATCH", f"The risk of {site_id} is {risk}.")


def _grant(workflow: Workflow, proof: Proof, consent: Consent) -> Grant:
    return Grant(
        scope_id=workflow.scope_id,
        workflow_id=workflow.workflow_id,
        revision_hash=proof.revision_hash,
        call_site_id=proof.call_site_id,
        contract_digest=proof.contract.digest,
        risk=proof.contract.risk,
        unattended=proof.call_site_id in consent.unattended,
        binder=consent.binder.subject,
    )


def _audit_grant(binder: Caller, row: BoundCallSite, proof: Proof, grant: Grant) -> None:
    audit.record_action(
        binder,
        "granted",
        f"{grant.workflow_id} {proof.call_site_id}",
        grant_id=row.grant_id,
        user_service_id=proof.instance.user_service_id,
        service_slug=proof.instance.service_slug,
        method=proof.contract.method,
        digest=proof.contract.digest,
        outcome="unattended" if grant.unattended else risk_name(grant.risk),
    )


def _refused(
    suffix: str, message: str, next_action: str = _CONFIRM_AGAIN, kind: type[Refusal] = Refusal
) -> Refusal:
    code = f"NYXID_EXPLICIT_REQUEST_{suffix}"
    refusal = kind(code, message, next_action).naming_its_code()
    return refusal.on_pages(next_action="Read this page again, then confirm each call.")
