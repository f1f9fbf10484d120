"""Saving and binding in one step, for clients that send the YAML with their confirmations."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from django.db import transaction

from connected_services.callers.caller import Caller
from foundation.digests import digest
from workflows import drafts
from workflows.binding import grants, plans, route_repair
from workflows.binding.grants import Confirmation, Consent
from workflows.definitions import Definition, define_in
from workflows.drafts import Content
from workflows.models import Scope, Team, Workflow
from workflows.models.bindings import is_revision_id


@dataclass(frozen=True)
class Target:
    """The workflow to save into. It is created if the scope lacks it."""

    team: Team
    workflow_id: str = ""
    member_id: str = ""
    name: str = ""
    alias: str = ""
    base_version: int | None = None
    # Provisioning derives its ids, so its confirmations may leave theirs empty.
    ids_are_derived: bool = False


def provisioned(team: Team, display_name: str) -> Target:
    """Derive a target's ids from its team and name, in the same way as clients do."""
    key = hashlib.sha256(f"{team.scope_id}\n{team.team_id}\n{display_name}".encode()).hexdigest()[
        :32
    ]
    return Target(
        team, f"workflow-{key}", f"wf-{key}", display_name, f"revision-{key}", ids_are_derived=True
    )


def default_workflow_id(scope: Scope, definition: Definition) -> str:
    """Derive an id from the content, so that a preview and a bind that give none agree."""
    return (
        f"workflow-{digest('aevatar.workflow-id.v1', [scope.pk, definition.content_hash()])[-32:]}"
    )


def save_and_bind(
    binder: Caller,
    target: Target,
    content: Content,
    confirmations: list[Confirmation],
    also_check: Callable[[Consent], object] | None = None,
) -> Workflow:
    """Save and bind atomically. `also_check` may refuse before anything has changed."""
    scope = target.team.scope
    definition = define_in(scope, content.yaml, content.inline_yamls)
    previewed_as = default_workflow_id(scope, definition)
    workflow_id = target.workflow_id or previewed_as
    accepted_ids = {workflow_id, "", previewed_as} if target.ids_are_derived else {workflow_id}
    consent = grants.check(
        binder,
        plans.plan(binder, definition),
        confirmations,
        workflow_ids=accepted_ids,
        alias=target.alias,
    )
    if also_check:
        also_check(consent)
    target = replace(target, workflow_id=workflow_id)
    return route_repair.repair_then_bind(consent, partial(_save_and_bind, target, content))


@transaction.atomic
def _save_and_bind(target: Target, content: Content, consent: Consent) -> Workflow:
    binder = consent.binder
    if workflow := target.team.scope.workflows.filter(workflow_id=target.workflow_id).first():
        newest = workflow.draft
        # A binder may bind over what their own agent drafted.
        own_version = newest.version if newest.author == binder.subject else None
        content = Content(content.yaml, content.inline_yamls, newest.layout)
        base_version = own_version if target.base_version is None else target.base_version
        workflow = drafts.save(binder, workflow, content, base_version, target.name)
    else:
        name = target.name or consent.plan.definition.root.name
        workflow = drafts.create(
            binder, target.team, name, content, target.member_id, target.workflow_id
        )
    grants.bind(workflow, workflow.version, consent)
    workflow.refresh_from_db()
    return workflow


def bind_newest_draft(
    binder: Caller,
    workflow: Workflow,
    confirmations: list[Confirmation],
    alias: str = "",
    base_version: int | None = None,
) -> Workflow:
    """Bind the stored draft. The request must show that its binder has seen that version."""
    if base_version not in (None, workflow.version):
        raise drafts.changed_meanwhile(workflow)
    draft = workflow.draft
    plan = plans.plan(binder, define_in(workflow.scope, draft.yaml, draft.inline_yamls))
    # A client's own name for a revision does not show which text its binder has read.
    shows_text = base_version is not None or is_revision_id(alias)
    consent = grants.check(
        binder,
        plan,
        confirmations,
        workflow_ids={workflow.workflow_id},
        alias=alias if shows_text else "",
    )
    route_repair.repair_then_bind(
        replace(consent, alias=alias), partial(grants.bind, workflow, draft.version)
    )
    workflow.refresh_from_db()
    return workflow
