"""Keeps a workflow in step with a file: finds it by name, compares the two, and saves the file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from django.db import transaction
from django.db.models import OuterRef, Subquery

from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows import drafts, scopes
from workflows.binding import asking
from workflows.binding.names import Directory
from workflows.binding.status import is_bound_as_drafted
from workflows.definitions import define, problem_document
from workflows.drafts import Content
from workflows.language import labels
from workflows.language.problems import InvalidWorkflow, quoted
from workflows.language.references import is_same
from workflows.models import Draft, Role, Scope, Team, Workflow

Result = Literal["created", "updated", "unchanged"]


@dataclass(frozen=True)
class File:
    """A file and its children, with exact ids."""

    content: Content
    # Of the version that it was pulled from, or "".
    mark: str

    @classmethod
    def resolved(cls, directory: Directory, given: Content) -> "File":
        text, mark = labels.without_mark(given.yaml)
        texts, problems = {}, []
        for child, each in [("", text), *given.inline_yamls.items()]:
            try:
                texts[child] = directory.with_ids(each)
            except InvalidWorkflow as error:
                problems += [problem_document(problem, child) for problem in error.problems]
        if problems:
            message = " ".join(str(problem["message"]) for problem in problems)
            raise Refusal(
                "WORKFLOW_NAME_UNRESOLVED", message, "Correct the file.", problems=problems
            )
        return cls(Content(texts.pop(""), texts), mark)

    def has_seen_edits_of(self, workflow: Workflow, pusher: Caller) -> bool:
        """Whether it would overwrite only the pusher's own pushes, or what it was pulled from."""
        if not (edited := _last_edit(workflow, pusher)):
            return True
        pulled = self._pulled_from(workflow)
        return pulled is not None and (
            pulled.version >= edited or _is_like(pulled, workflow.drafts.get(version=edited))
        )

    def has_own_edits(self, workflow: Workflow) -> bool:
        """Whether it differs from the newest version, the last push and what it was pulled from."""
        known = (workflow.draft, _last_push(workflow), self._pulled_from(workflow))
        return not any(self.is_like(draft) for draft in known if draft)

    def is_like(self, draft: Draft) -> bool:
        return _is_like(self.content, draft)

    def _pulled_from(self, workflow: Workflow) -> Draft | None:
        draft = workflow.drafts.filter(version=labels.version_in(self.mark)).first()
        return draft if draft and mark_of(draft) == self.mark else None


def mark_of(draft: Draft) -> str:
    return labels.mark_of(draft.version, draft.yaml, draft.inline_yamls)


def converted(content: Content, convert: Callable[[str], str]) -> Content:
    children = {name: convert(text) for name, text in content.inline_yamls.items()}
    return Content(convert(content.yaml), children)


def by_name(scope: Scope) -> dict[str, list[Workflow]]:
    """Group the scope's workflows by the `name` in their YAML."""
    newest = Draft.objects.filter(workflow=OuterRef("pk"), version=OuterRef("version"))
    workflows = scope.workflows.annotate(text=Subquery(newest.values("yaml"))).order_by("pk")
    found: dict[str, list[Workflow]] = {}
    for workflow in workflows.select_related("team", "binding__revision").iterator(chunk_size=20):
        name = labels.name_of(vars(workflow).pop("text")) or _earlier_name(workflow)
        found.setdefault(name, []).append(workflow)
    return found


def find(scope: Scope, name: str) -> Workflow | None:
    # A draft that gives another name is not what runs, so the bound name still finds it.
    found = by_name(scope).get(name) or list(scope.workflows.filter(binding__revision__name=name))
    if len(found) > 1:
        listed = ", ".join(f"{each.workflow_id} ({quoted(each.name)})" for each in found)
        raise Refusal(
            "WORKFLOW_NAME_AMBIGUOUS",
            f"{len(found)} workflows of the scope have the name {quoted(name)}: {listed}.",
            "In Studio, delete all but one, or change the name in their YAML.",
            status=409,
            candidates=[{"workflowId": w.workflow_id, "studioUrl": w.studio_url} for w in found],
        )
    return found[0] if found else None


def push(
    author: Caller, team: Team, given: Content, base_version: int | None
) -> tuple[Workflow, Result]:
    """Save the file over the workflow of its name, or as a new one, and ask for its binding.

    `base_version` overrules the edits up to that version, though the file has not seen them.
    """
    scopes.get_scope(author, team.scope_id, Role.AUTHOR)
    file = File.resolved(Directory(author), given)
    name = define(file.content.yaml, file.content.inline_yamls).root.name
    with transaction.atomic():
        # Or two pushes of a new name would make two workflows.
        scope = scopes.lock_scope(author, team.scope_id, Role.AUTHOR)
        if (workflow := find(scope, name)) is None:
            return _pushed(author, drafts.create(author, team, name, file.content), 0), "created"
        workflow = drafts.lock(workflow)
        if file.is_like(newest := workflow.draft):
            return workflow, "unchanged"
        if file.has_seen_edits_of(workflow, author):
            edited = _last_edit(workflow, author)
        elif base_version == workflow.version:
            edited = 0
        else:
            raise _unseen_edits(workflow, author)
        content = Content(file.content.yaml, file.content.inline_yamls, newest.layout)
        workflow = drafts.save(author, workflow, content, workflow.version)
        return _pushed(author, workflow, edited), "updated"


def _pushed(author: Caller, workflow: Workflow, edited: int) -> Workflow:
    workflow.drafts.filter(version=workflow.version).update(pushed_after=edited)
    if not is_bound_as_drafted(workflow):
        return asking.ask(author, workflow)
    return asking.withdraw(author, workflow) if workflow.binding_requested_by else workflow


def _last_push(workflow: Workflow) -> Draft | None:
    return workflow.drafts.exclude(pushed_after=None).first()


def _last_edit(workflow: Workflow, pusher: Caller) -> int:
    """Return the newest version that the pusher did not push, and that still counts, or 0."""
    pushed = _last_push(workflow)
    if not (pushed and _is_like(pushed, workflow.draft)):
        return workflow.version
    is_own = (pushed.author, pushed.author_agent) == (pusher.subject, pusher.agent)
    return (pushed.pushed_after or 0) if is_own else pushed.version


def _is_like(one: Content | Draft, other: Draft) -> bool:
    # A pulled file may have been pasted into Studio with its mark.
    texts = [labels.without_mark(each.yaml)[0] for each in (one, other)]
    return (
        is_same(*texts)
        and one.inline_yamls.keys() == other.inline_yamls.keys()
        and all(is_same(text, other.inline_yamls[name]) for name, text in one.inline_yamls.items())
    )


def _earlier_name(workflow: Workflow) -> str:
    """Return the name of a workflow whose newest draft is too broken to give one."""
    known = [workflow.binding and workflow.binding.revision, _last_push(workflow)]
    return next((labels.name_of(each.yaml) for each in known if each), workflow.name)


def _unseen_edits(workflow: Workflow, pusher: Caller) -> Refusal:
    edited = _last_edit(workflow, pusher) or workflow.version
    return Refusal(
        "WORKFLOW_DRAFT_CONFLICT",
        f"Version {edited} is an edit or another's push that this file has not seen.",
        "Pull it and carry your changes over, or overrule it with baseVersion.",
        status=409,
        version=workflow.version,
    )
