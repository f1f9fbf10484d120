from django.core.exceptions import ValidationError

from agent_tools.registry import Arguments, Context, Reply, Tool, closed_object
from connected_services.callers.caller import Caller
from foundation.refusals import Refusal, invalid_arguments
from foundation.text import is_identifier
from workflows import drafts, limits, scopes
from workflows.binding.status import draft_blockers
from workflows.drafts import Content
from workflows.identifiers import validate_identifier
from workflows.models import Role, Team, Workflow

_IDS = ("scope_id", "team_id", "member_id", "workflow_id")
_LIST_THEM = "Leave the ids out to create a new member, or use those of an earlier receipt."
# The usual advice names routes of the API, which a model that has only tools cannot reach.
_NEXT_ACTIONS = {
    "SCOPE_NOT_FOUND": "Leave scope_id out to use your personal scope, or ask the person for it.",
    "TEAM_NOT_FOUND": "Use the team `default`, or ask the person for the team_id.",
    "WORKFLOW_DRAFT_CONFLICT": (
        "Ask the person for the newest draft and its version, which is then your base_version. "
        "Or leave the ids out to save a new member."
    ),
}


def create_draft(context: Context, arguments: Arguments) -> Reply:
    check_text(arguments)
    caller = context.caller
    scope_id = arguments.get("scope_id") or scopes.personal_scope(caller.subject).pk
    try:
        scope = scopes.get_scope(caller, scope_id, Role.AUTHOR)
        team = scopes.get_team(scope, arguments["team_id"])
        workflow = _save(caller, team, arguments)
    except Refusal as refusal:
        refusal.next_action = _NEXT_ACTIONS.get(refusal.code, refusal.next_action)
        raise
    draft = workflow.draft
    blockers = draft_blockers(draft)
    return Reply(
        {
            "status": "draft_save_accepted",
            # Saving never binds. These describe this draft, not an earlier bound revision.
            "runnable": not blockers,
            "binding_status": "not_bound" if blockers else "bound",
            "scope_id": scope_id,
            "team_id": team.team_id,
            "member_id": workflow.member_id,
            "workflow_id": workflow.workflow_id,
            "version": draft.version,
            "studio_url": workflow.studio_url,
            "command_id": f"draft-{draft.pk}",
            "ack_stage": "accepted",
            "actor_id": f"workspace:{scope_id}",
            "workspace_id": scope_id,
            "readiness": {
                "readable": True,
                "stage": "projection_pending",
                "message": "The draft is saved, and can be read at once at studio_url.",
            },
            "blockers": blockers,
        }
    )


def _save(caller: Caller, team: Team, arguments: Arguments) -> Workflow:
    # The Studio agent leaves the name out to keep it.
    name, text = arguments.get("display_name", ""), arguments["workflow_yaml"]
    workflow = _existing(team, arguments.get("member_id"), arguments.get("workflow_id"))
    if workflow is None:
        return drafts.create(
            caller, team, name, Content(text), workflow_id=arguments.get("workflow_id", "")
        )
    content = Content(text, workflow.draft.inline_yamls, workflow.draft.layout)
    return drafts.save(caller, workflow, content, arguments.get("base_version"), name)


def _existing(team: Team, member_id: str | None, workflow_id: str | None) -> Workflow | None:
    in_scope = team.scope.workflows
    workflow = in_scope.filter(
        **{"member_id": member_id} if member_id else {"workflow_id": workflow_id}
    ).first()
    if workflow is None and member_id:
        raise Refusal("member_not_found", "The scope has no such member.", _LIST_THEM, status=404)
    if workflow and workflow.team_id != team.pk:
        raise Refusal(
            "member_team_mismatch", "The member is in another team.", _LIST_THEM, status=409
        )
    if workflow and workflow_id not in (None, workflow.workflow_id):
        message = "The member has another workflow."
        raise Refusal("member_kind_mismatch", message, _LIST_THEM, status=409)
    return workflow


def check_text(arguments: Arguments) -> None:
    for name in arguments.keys() & _IDS:
        try:
            validate_identifier(arguments[name])
        except ValidationError as error:
            raise invalid_arguments(f"`{name}`: {error.message}", argument=name) from error
    if "display_name" in arguments and not is_identifier(arguments["display_name"]):
        raise invalid_arguments("`display_name` must be one line of text.", argument="display_name")
    if "\0" in arguments["workflow_yaml"]:
        raise invalid_arguments("`workflow_yaml` must not contain NUL.", argument="workflow_yaml")


_TEXT = {"type": "string"}

TOOL = Tool(
    name="aevatar_create_member_workflow_draft",
    description=(
        "Save workflow YAML as a team member's draft, even if it cannot run yet. It binds, runs "
        "and grants nothing: show the person studio_url, and say what `blockers` lists."
    ),
    input_schema=closed_object(
        {
            "team_id": _TEXT | {"description": "Every scope has the team `default`."},
            "display_name": {"type": "string", "maxLength": limits.NAME_CHARS},
            "workflow_yaml": _TEXT,
            "member_id": _TEXT | {"description": "Save over this member's draft."},
            "workflow_id": _TEXT,
            "scope_id": _TEXT | {"description": "Default: your personal scope."},
            "base_version": {
                "type": "integer",
                "description": "The version you edited. Needed to save over someone else's.",
            },
        },
        "team_id",
        "display_name",
        "workflow_yaml",
    ),
    read_only=False,
    run=create_draft,
)
