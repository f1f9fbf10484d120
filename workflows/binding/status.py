"""Reports what a draft needs before it can run, without asking NyxID."""

from typing import Any

from foundation.refusals import Refusal
from workflows.binding import plans
from workflows.definitions import define_in
from workflows.models import Draft, Workflow

BIND_REQUIRED = "WORKFLOW_BIND_REQUIRED"


def is_bound_as_drafted(workflow: Workflow) -> bool:
    if workflow.binding is None:
        return False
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
    if blockers or (
        draft.version == draft.workflow.version and is_bound_as_drafted(draft.workflow)
    ):
        return blockers
    return [_blocker(BIND_REQUIRED, "This draft has not been bound.", "Ask a binder to bind it.")]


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
