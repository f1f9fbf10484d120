"""How a workflow stands, and what it needs before it can run. NyxID is not asked."""

from enum import StrEnum
from typing import Any

from foundation.refusals import Link, Refusal
from workflows.binding import plans, proofs
from workflows.definitions import define_in
from workflows.models import Binding, Draft, Workflow

BIND_REQUIRED = "WORKFLOW_BIND_REQUIRED"


class Status(StrEnum):
    DRAFT = "draft"
    WAITING = "waiting_for_binder"
    DECLINED = "declined"
    BOUND = "bound"
    CHANGED = "changed_since_binding"
    # It is bound, and no run starts.
    REVOKED = "grant_revoked"
    DRIFTED = "drifted"
    INVALID = "binding_invalid"

    @property
    def is_stopped(self) -> bool:
        return self in (Status.REVOKED, Status.DRIFTED, Status.INVALID)


def status_of(workflow: Workflow) -> Status:
    """Return the one status that every page and route shows. What stops a run comes first."""
    if binding := workflow.binding:
        try:
            require_granted(binding)
        except Refusal as refusal:
            return Status.REVOKED if refusal.code == proofs.GRANT_REQUIRED else Status.INVALID
        if known_drift(binding):
            return Status.DRIFTED
    if workflow.binding_requested_at:
        return Status.WAITING
    if workflow.is_declined:
        return Status.DECLINED
    if binding is None:
        return Status.DRAFT
    return Status.BOUND if is_bound_as_drafted(workflow) else Status.CHANGED


def require_granted(binding: Binding) -> None:
    """Refuse a binding unless each of its call sites has a sound proof and a live grant."""
    verified = proofs.verify_all(binding)
    proofs.require_bindable(binding)
    if revoked := [each.row.call_site_id for each in verified if each.row.revoked_at]:
        raise proofs.revoked(", ".join(revoked)).on_pages(link=_way_on(binding))


def known_drift(binding: Binding) -> Refusal | None:
    """Return a refusal if the last comparison with the catalog showed drift."""
    if not (drifted := list(binding.call_sites.exclude(drift_code=""))):
        return None
    site_ids, first = [row.call_site_id for row in drifted], drifted[0]
    message = f"The service has changed the operation that {first.call_site_id} calls."
    return Refusal(
        first.drift_code,
        " ".join([message, *(first.drift_changes or [])]),
        "Nothing was sent. Ask a binder to review the change, and bind again.",
        status=409,
        callSiteIds=site_ids,
    ).on_pages(link=_way_on(binding))


def obstacle_to(binding: Binding) -> Refusal | None:
    """Return why a run of the binding would be refused, as far as that is known."""
    try:
        require_granted(binding)
    except Refusal as refusal:
        return refusal
    return known_drift(binding)


def is_bound_as_drafted(workflow: Workflow) -> bool:
    if workflow.binding is None:
        return False
    if workflow.binding.draft_version == workflow.version:
        return True
    bound, newest = workflow.drafts.get(version=workflow.binding.draft_version), workflow.draft
    return (bound.yaml, bound.inline_yamls) == (newest.yaml, newest.inline_yamls)


def draft_blockers(draft: Draft) -> list[dict[str, Any]]:
    """Return the draft's blockers, each as `{code, message, fix, line, column, workflow}`."""
    try:
        definition = define_in(draft.workflow.scope, draft.yaml, draft.inline_yamls)
    except Refusal as refusal:
        problems: list[dict[str, Any]] | None = refusal.details.get("problems")
        return problems or [_blocker(refusal.code, refusal.message, refusal.next_action)]
    errors, gaps = plans.static_blockers(definition)
    blockers = [
        _blocker(b.code, b.message, b.next_action, b.line, b.column, b.workflow)
        for b in gaps + errors
    ]
    if blockers:
        return blockers
    workflow = draft.workflow
    if workflow.binding and draft.version == workflow.version and is_bound_as_drafted(workflow):
        found = obstacle_to(workflow.binding)
        return [_blocker(found.code, found.message, found.next_action)] if found else []
    return [_blocker(BIND_REQUIRED, "This draft has not been bound.", "Ask a binder to bind it.")]


def _way_on(binding: Binding) -> Link:
    return Link("See what stops it", binding.revision.workflow.grants_url)


def _blocker(
    code: str,
    message: str,
    fix: str,
    line: int | None = None,
    column: int | None = None,
    child: str = "",
) -> dict[str, Any]:
    return {
        "code": code,
        "message": message,
        "fix": fix,
        "line": line,
        "column": column,
        "workflow": child or None,
    }
