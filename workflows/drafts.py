"""Saves drafts. Saving calls no service and grants nothing, so a draft need not be runnable."""

from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError, transaction

from connected_services.callers.caller import Caller
from foundation.refusals import Link, Refusal
from workflows import scopes
from workflows.definitions import define, refuse_foreign_text
from workflows.identifiers import new_id
from workflows.models import Draft, Role, Team, Workflow


@dataclass(frozen=True)
class Content:
    yaml: str
    inline_yamls: dict[str, str] = field(default_factory=dict)
    layout: Any = None

    @classmethod
    def of(cls, draft: Draft) -> "Content":
        return cls(draft.yaml, draft.inline_yamls, draft.layout)


def create(
    caller: Caller,
    team: Team,
    name: str,
    content: Content,
    member_id: str = "",
    workflow_id: str = "",
) -> Workflow:
    scopes.get_scope(caller, team.scope_id, Role.AUTHOR)
    refuse_foreign_text(content.yaml, content.inline_yamls)
    try:
        with transaction.atomic():
            # Or the team or its scope could be deleted as empty meanwhile.
            scopes.lock_team(caller, team, Role.AUTHOR)
            workflow = Workflow.objects.create(
                scope_id=team.scope_id,
                team=team,
                member_id=member_id or new_id("wf"),
                workflow_id=workflow_id or new_id("workflow"),
                name=name,
            )
            _add_version(caller, workflow, content)
    except IntegrityError as error:
        message = "The scope already has a workflow with this id."
        next_action = "Save over that one, or leave the id out."
        raise Refusal("WORKFLOW_EXISTS", message, next_action, status=409) from error
    return workflow


def save(
    caller: Caller, workflow: Workflow, content: Content, base_version: int | None, name: str = ""
) -> Workflow:
    """Save over `base_version`. Without one, save only over the caller's own or a bound draft."""
    scopes.get_scope(caller, workflow.scope_id, Role.AUTHOR)
    refuse_foreign_text(content.yaml, content.inline_yamls)
    with transaction.atomic():
        workflow = lock(workflow)
        newest = workflow.draft
        workflow.name = name or workflow.name
        if Content.of(newest) == content:
            workflow.save()
        elif base_version == newest.version or (
            base_version is None and _may_overwrite(caller, newest)
        ):
            _add_version(caller, workflow, content)
        else:
            raise changed_meanwhile(workflow)
    return workflow


@transaction.atomic
def rename(caller: Caller, workflow: Workflow, name: str) -> Workflow:
    scopes.get_scope(caller, workflow.scope_id, Role.AUTHOR)
    workflow = lock(workflow)
    workflow.name = name
    workflow.save()
    return workflow


def lock(workflow: Workflow) -> Workflow:
    """Lock and reload the workflow, or refuse if it is deleted. Lock its starters and runs after.

    `no_key` lets other transactions still write rows that refer to it.
    """
    if fresh := Workflow.objects.select_for_update(no_key=True).filter(pk=workflow.pk).first():
        return fresh
    raise scopes.no_such_workflow()


def changed_meanwhile(workflow: Workflow) -> Refusal:
    return Refusal(
        "WORKFLOW_DRAFT_CONFLICT",
        f"The draft is now at version {workflow.version}, which this request has not seen.",
        "Read the newest draft, carry your changes over, and save with its version as the base.",
        status=409,
        version=workflow.version,
    ).on_pages(
        f"Version {workflow.version} was saved while this page was open.",
        "Nothing was changed. Read that version, then try again.",
        Link("Open it in Studio", workflow.studio_url),
    )


def _may_overwrite(caller: Caller, newest: Draft) -> bool:
    binding = newest.workflow.binding
    is_bound = binding is not None and binding.draft_version == newest.version
    return is_bound or (newest.author, newest.author_agent) == (caller.subject, caller.agent)


def _parses(content: Content) -> bool:
    try:
        define(content.yaml, content.inline_yamls)
    except Refusal:
        return False
    return True


def _add_version(caller: Caller, workflow: Workflow, content: Content) -> None:
    # A binder is shown the newest version, and could do nothing with this one.
    if workflow.binding_requested_at and not _parses(content):
        workflow.clear_binding_request()
    workflow.version += 1
    workflow.save()
    workflow.drafts.create(
        version=workflow.version,
        yaml=content.yaml,
        inline_yamls=content.inline_yamls,
        layout=content.layout,
        author=caller.subject,
        author_agent=caller.agent,
        # Of all that acts for a caller, only a chat saves drafts.
        is_by_studio_agent=bool(caller.through),
    )
