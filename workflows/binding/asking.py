"""An author's request for a binding, which they may withdraw and a binder may decline."""

from django.db import transaction
from django.utils import timezone

from approvals.errors import require_decider
from connected_services import audit
from connected_services.callers.caller import Caller
from foundation.refusals import Link, Refusal
from workflows import drafts, notices, scopes
from workflows.definitions import define
from workflows.models import Role, Workflow


@transaction.atomic
def ask(author: Caller, workflow: Workflow) -> Workflow:
    scopes.get_scope(author, workflow.scope_id, Role.AUTHOR)
    workflow = drafts.lock(workflow)
    draft = workflow.draft
    try:
        define(draft.yaml, draft.inline_yamls)
    except Refusal as invalid:
        invalid.on_pages(
            f"Version {draft.version} does not parse, so no binder was asked. {invalid.message}",
            link=Link("Open it in Studio", workflow.studio_url),
        )
        raise
    if not workflow.binding_requested_at:
        workflow.clear_binding_request()
        workflow.binding_requested_by = author.subject
        workflow.binding_requested_at = timezone.now()
        workflow.save()
        audit.record_action(author, "binding_requested", workflow.workflow_id)
    return workflow


@transaction.atomic
def withdraw(author: Caller, workflow: Workflow) -> Workflow:
    """Withdraw a request that is waiting, or one that was declined."""
    scopes.get_scope(author, workflow.scope_id, Role.AUTHOR)
    workflow = drafts.lock(workflow)
    if not workflow.binding_requested_by:
        raise _not_requested(workflow)
    workflow.clear_binding_request()
    workflow.save()
    audit.record_action(author, "binding_withdrawn", workflow.workflow_id)
    return workflow


def decline(binder: Caller, workflow: Workflow, reason: str, base_version: int | None) -> Workflow:
    """Decline the request. The current binding, if there is one, stays as it is."""
    scopes.get_scope(binder, workflow.scope_id, Role.BINDER)
    require_decider(binder, workflow.grants_url)
    with transaction.atomic():
        workflow = drafts.lock(workflow)
        if not workflow.binding_requested_at:
            raise _not_requested(workflow)
        if base_version not in (None, workflow.version):
            raise drafts.changed_meanwhile(workflow)
        workflow.binding_requested_at, workflow.declined_version = None, workflow.version
        workflow.declined_by, workflow.declined_reason = binder.subject, reason
        workflow.save()
        notices.notify_declined(workflow)
        audit.record_action(binder, "binding_declined", workflow.workflow_id)
    return workflow


def _not_requested(workflow: Workflow) -> Refusal:
    return Refusal(
        "BINDING_NOT_REQUESTED",
        "No request for binding is waiting. It may have been answered or withdrawn.",
        "Nothing was changed. See how the workflow stands now.",
        status=409,
    ).on_pages(link=Link("See its grants", workflow.grants_url))
