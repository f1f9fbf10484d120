"""How the Studio agent saves a draft: never over a version or a name that it has not seen.

The gateway supplies the base version. A model that is told of a conflict sends the same YAML again
with the newer number.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from agent_tools.registry import Arguments, Context, Reply, Tool
from connected_services.callers.caller import Caller
from conversations import content, evidence, transcript
from conversations.models import Step, Turn
from conversations.tools import selectors
from foundation.refusals import Refusal
from workflows import scopes
from workflows.models import Workflow
from workflows.tools.create_draft import TOOL, check_text

_IDS = ("scope_id", "member_id", "workflow_id")
# Versions start at 1, so every existing draft conflicts with it.
_NO_VERSION = 0


def tool_for(turn: Turn) -> Tool:
    if turn.conversation.workflow is None:
        properties = dict(TOOL.input_schema["properties"])
        del properties["base_version"]
        schema = TOOL.input_schema | {"properties": properties}
        return replace(TOOL, input_schema=schema, run=partial(_save_own, turn))
    # Not closed, because a model copies the arguments of earlier calls.
    schema = {
        "type": "object",
        "properties": {"workflow_yaml": {"type": "string"}},
        "required": ["workflow_yaml"],
    }
    description = (
        "Save the whole YAML as the open draft, even if it cannot run yet. It binds, runs, grants "
        "and renames nothing: say what `blockers` lists."
    )
    return replace(
        TOOL, description=description, input_schema=schema, run=partial(_save_open, turn)
    )


def seen_version(turn: Turn) -> int:
    """Return the open draft's version that the turn last saved, or else that it began with."""
    if step := turn.steps.filter(tool=TOOL.name, own_effect=evidence.CONFIRMED).last():
        return int(content.get(content.result(step))["version"])
    return turn.draft_version or _NO_VERSION


def _save_open(turn: Turn, context: Context, arguments: Arguments) -> Reply:
    workflow = turn.conversation.workflow
    if workflow is None or workflow.deleted_at:
        # Its ids may now be another workflow's.
        raise scopes.no_such_workflow()
    place = {name: getattr(workflow, name) for name in _IDS}
    if any(arguments.get(name) not in (None, "", place[name]) for name in _IDS):
        raise Refusal(
            "STUDIO_SAVES_OPEN_DRAFT_ONLY",
            "Nothing was saved: this conversation can change only the draft that is open.",
            "To change that one, give workflow_yaml alone.",
        )
    saved = place | {"team_id": workflow.team.team_id, "workflow_yaml": arguments["workflow_yaml"]}
    return _save(context, workflow, saved, seen_version(turn))


def _save_own(turn: Turn, context: Context, arguments: Arguments) -> Reply:
    """With no draft open, make a workflow, or save over what this conversation last saved."""
    workflow = _named(context.caller, arguments)
    last = _last_save(turn, workflow) if workflow else None
    if workflow and not (last and last["display_name"] == workflow.name):
        # A person has named it since.
        arguments = {name: value for name, value in arguments.items() if name != "display_name"}
    return _save(context, workflow, arguments, last["version"] if last else _NO_VERSION)


def _save(context: Context, workflow: Workflow | None, arguments: Arguments, over: int) -> Reply:
    selectors.refuse_invented(context.caller, arguments["workflow_yaml"], workflow)
    try:
        return TOOL.run(context, arguments | {"base_version": over})
    except Refusal as refusal:
        if refusal.code != "WORKFLOW_DRAFT_CONFLICT":
            raise
        raise Refusal(
            refusal.code,
            "Nothing was saved: the draft has an edit that the agent has not seen.",
            "Do not save again now. Tell the person to ask again beside that draft in Studio, "
            "where you will be shown it.",
            status=409,
        ) from refusal


def _named(caller: Caller, arguments: Arguments) -> Workflow | None:
    check_text(arguments)
    scope_id = arguments.get("scope_id") or scopes.personal_scope(caller.subject).pk
    try:
        if "member_id" in arguments:
            return scopes.get_member(caller, scope_id, arguments["member_id"])
        return scopes.get_workflow(caller, scope_id, arguments.get("workflow_id", ""))
    except Refusal:
        return None


def _last_save(turn: Turn, workflow: Workflow) -> dict[str, Any] | None:
    """Return the version and the name of the conversation's last save of this workflow."""
    saves = Step.objects.filter(
        turn__conversation=turn.conversation, tool=TOOL.name, own_effect=evidence.CONFIRMED
    )
    for step in saves.select_related("turn").order_by("-turn__number", "-round", "-position"):
        receipt = content.get(content.result(step))
        if all(receipt[name] == getattr(workflow, name) for name in _IDS):
            given = transcript.parse_arguments(content.get(content.arguments(step)))
            return {"version": receipt["version"], "display_name": given["display_name"]}
    return None
