"""The binder's pages: confirming or declining a draft, revoking grants, and reviewing drift."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Max
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.limits import REASON_CHARS
from connected_services import audit
from connected_services.callers.caller import Caller
from console.framework import refusals
from console.sign_in.person import person_of
from foundation.refusals import Refusal, invalid_arguments
from workflows import scopes
from workflows.admin import changes, differences, rebinding
from workflows.admin.base import get_workflow, workflow_page
from workflows.admin.terms import Terms, terms_of
from workflows.binding import asking, grants, plans, proofs, route_repair, status
from workflows.binding.blockers import SOURCE_UNAVAILABLE
from workflows.binding.grants import Confirmation
from workflows.binding.plans import Plan
from workflows.binding.proofs import Verified
from workflows.binding.readiness import LiveFacts
from workflows.definitions import define_in, definition_of
from workflows.drift import findings
from workflows.drift.reports import report_on
from workflows.models import Draft, Role, Workflow
from workflows.models.bindings import revision_id
from workflows.unattended.blockers import Proposal

_READ_AGAIN = "This page now shows it as it is. Read it again, then confirm."


class RevocationForm(forms.Form):
    call_site = forms.CharField(strip=False)


class ReasonField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # The page counts a line break as one character, and the browser sends two.
        return " ".join(str(super().to_python(value)).split())


class DecliningForm(forms.Form):
    version = forms.IntegerField()
    reason = ReasonField(label="Your reason", max_length=REASON_CHARS)


@dataclass(frozen=True)
class Card:
    terms: Terms
    change: changes.Change | None
    granted: Verified | None
    # The binder's choice on a form that was refused.
    posted_mode: str | None

    @property
    def earlier(self) -> rebinding.EarlierChoice | None:
        return rebinding.earlier_choice(self.terms, self.granted)

    @property
    def starts_unattended(self) -> bool:
        return bool(self.earlier and not self.earlier.lapsed_because and self.posted_mode != "ask")


@require_http_methods(["GET", "HEAD", "POST"])
def bind(request: HttpRequest, pk: int) -> HttpResponse:
    person, refusal = person_of(request), None
    if request.method == "POST":
        workflow = get_workflow(request, pk, Role.BINDER)
        try:
            with audit.recording_refusals(person, audit.Attempt("binding")):
                _confirm(person, workflow, request.POST)
        except Refusal as refused:
            refusal = refused
        else:
            messages.success(request, f"Version {workflow.version} is bound, and can be run.")
            rebinding.warn_of_blocked_starters(request, get_workflow(request, pk))
            return redirect(workflow.studio_url)

    workflow, facts = get_workflow(request, pk), LiveFacts(person)
    context: dict[str, Any] = {}
    if workflow.binding:
        findings.refresh(workflow.binding, facts)
        context["obstacle"] = status.obstacle_to(workflow.binding)
    try:
        granted = _granted(workflow)
    except Refusal:
        # The obstacle says why.
        granted = []
    if scopes.has_role(person.subject, workflow.scope_id, Role.BINDER):
        context |= _review(person, facts, workflow, granted, request.POST)
    shown = context | {"granted": granted, "refusal": refusal, "reason_chars": REASON_CHARS}
    return workflow_page(request, workflow, "bind", shown, refusal.status_code if refusal else 200)


@require_POST
def decline(request: HttpRequest, pk: int) -> HttpResponse:
    workflow, form = get_workflow(request, pk, Role.BINDER), DecliningForm(request.POST)
    refusals.require_valid(form)
    given = form.cleaned_data
    asking.decline(person_of(request), workflow, given["reason"], given["version"])
    messages.success(request, "Declined. Your reason is shown to its authors.")
    return redirect(workflow.grants_url)


@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    workflow, form = get_workflow(request, pk), RevocationForm(request.POST)
    refusals.require_valid(form)
    grants.revoke(person_of(request), workflow, form.cleaned_data["call_site"])
    messages.success(request, "Revoked. Its next call is stopped, also in a run under way.")
    return redirect("admin:workflows_workflow_bind", pk)


def _confirm(binder: Caller, workflow: Workflow, posted: QueryDict) -> None:
    if posted.get("version") != str(workflow.version):
        raise _stale("The draft changed while this page was open.")
    # The page may have ticked a write as unattended because it was, until then.
    if (revoked := _last_revoked(workflow)) and posted.get("last_revoked", revoked) != revoked:
        raise _stale("A grant was revoked while this page was open.")
    plan = _plan(binder, workflow.draft)
    plans.refuse(plan.blockers + plan.gaps)
    revision = revision_id(plan.definition.content_hash())
    if posted.get("revision") != revision:
        raise _stale("A workflow that this one calls was bound again while this page was open.")

    confirmations = [
        Confirmation(
            site_id,
            digest,
            risk,
            workflow.workflow_id,
            revision,
            unattended=posted.get(f"mode:{site_id}") == "unattended",
        )
        for site_id, digest, risk in map(_read_confirmation, posted.getlist("confirm"))
    ]
    # The API lets a published operation go unconfirmed. This page does not.
    if missing := plan.definition.call_sites.keys() - {c.call_site_id for c in confirmations}:
        message = f"You have not confirmed {', '.join(sorted(missing))}."
        raise Refusal("NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED", message, "Confirm each call.")
    try:
        consent = grants.check(binder, plan, confirmations, workflow_ids=[workflow.workflow_id])
    except Refusal as refusal:
        if refusal.code.endswith(("DIGEST_MISMATCH", "RISK_MISMATCH")):
            raise _stale("A service's contract changed while this page was open.") from refusal
        raise
    if plan.route_change and posted.get("route_change") != plan.route_change.change_digest:
        raise _stale("The change to the code service's route is not the one that you confirmed.")
    route_repair.repair_then_bind(consent, partial(grants.bind, workflow, workflow.version))


def _last_revoked(workflow: Workflow) -> str:
    if workflow.binding is None:
        return ""
    return str(workflow.binding.call_sites.aggregate(last=Max("revoked_at"))["last"] or "")


def _read_confirmation(value: str) -> tuple[str, str, str]:
    try:
        site_id, digest, risk = map(str, json.loads(value))
    except (ValueError, TypeError, RecursionError) as error:
        raise invalid_arguments("A confirmation is not one that this page offered.") from error
    return site_id, digest, risk


def _stale(message: str) -> Refusal:
    return Refusal("WORKFLOW_DRAFT_CONFLICT", message, _READ_AGAIN, status=409)


def _plan(binder: Caller, draft: Draft, facts: LiveFacts | None = None) -> Plan:
    definition = define_in(draft.workflow.scope, draft.yaml, draft.inline_yamls)
    return plans.plan(binder, definition, facts)


def _granted(workflow: Workflow) -> list[tuple[Terms, Verified]]:
    if workflow.binding is None:
        return []
    verified = proofs.verify_all(workflow.binding)
    terms = terms_of(definition_of(workflow.binding.revision), (each.proof for each in verified))
    return list(zip(terms, verified, strict=True))


def _review(
    binder: Caller,
    facts: LiveFacts,
    workflow: Workflow,
    granted: list[tuple[Terms, Verified]],
    posted: QueryDict,
) -> dict[str, Any]:
    draft = workflow.draft
    try:
        plan = _plan(binder, draft, facts)
    except Refusal as invalid:
        return {"draft": draft, "blockers": [invalid]}
    definition, blockers = plan.definition, plan.blockers + plan.gaps
    drafted = terms_of(definition, (site.proof for site in plan.sites))
    unchecked = definition.call_sites.keys() - {terms.site.id for terms in drafted}
    changed = changes.between([terms for terms, _ in granted], drafted, unchecked)
    change_of = {change.terms.key: change for change in changed}
    grant_of = {terms.key: verified for terms, verified in granted}
    bound = workflow.binding.revision if workflow.binding else None
    is_intact = len(granted) == len(drafted) and not any(
        each.row.revoked_at or each.row.drift_code for _, each in granted
    )
    differing = differences.between(bound, definition)
    return {
        "draft": draft,
        "description": definition.root.description,
        "revision": revision_id(definition.content_hash()),
        "last_revoked": _last_revoked(workflow),
        "outage": next((each for each in blockers if each.code == SOURCE_UNAVAILABLE), None),
        "blockers": [each for each in blockers if each.code != SOURCE_UNAVAILABLE],
        "changes": changed,
        "route_change": plan.route_change,
        "differences": differing,
        "cards": [
            Card(
                each,
                change_of.get(each.key),
                grant_of.get(each.key),
                posted.get(f"mode:{each.site.id}"),
            )
            for each in drafted
        ],
        "starters": rebinding.forecast(workflow, Proposal(binder.subject, plan)),
        "is_up_to_date": bound
        and is_intact
        and not (changed or differing or plan.route_change or workflow.binding_requested_at),
    }


@require_safe
def drift(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_workflow(request, pk)
    try:
        reports = report_on(person_of(request), workflow.scope.workflows.all())
    except Refusal as refusal:
        return workflow_page(request, workflow, "drift", {"outage": refusal})
    context = {
        "report": next((each for each in reports if each.workflow == workflow), None),
        "others": [r for r in reports if r.workflow != workflow and r.status == "drifted"],
    }
    return workflow_page(request, workflow, "drift", context)
