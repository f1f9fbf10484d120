from typing import Any

from django.conf import settings

from agent_tools.plain_schemas import plain_schema
from agent_tools.registry import Arguments, Context, Reply, Tool, closed_object
from agent_tools.services.argument_schemas import input_schema
from connected_services.proto.contracts_pb2 import Operation
from foundation.refusals import Refusal
from workflows.binding.blockers import Blocked
from workflows.binding.readiness import LiveFacts
from workflows.language.selectors import InvalidSelector, parse_selector
from workflows.tools.capabilities import capability
from workflows.unattended import admission

_STATUS = "EXTERNAL_CAPABILITY_READINESS_STATUS_"
# The kind of step that clears each status, and whether it is taken in NyxID.
_REMEDIES = {
    "SERVICE_REGISTRATION_REQUIRED": ("register_service", True),
    "CREDENTIAL_CONNECTION_REQUIRED": ("connect_credential", True),
    "SERVICE_ACCESS_DENIED": ("request_access", True),
    "NODE_UNAVAILABLE": ("restore_node", True),
    "SOURCE_STALE": ("refresh_source", False),
    "DURABLE_AUTHORIZATION_UNAVAILABLE": ("use_interactive_execution", False),
}


def inspect_readiness(context: Context, arguments: Arguments) -> Reply:
    mode = arguments.get("execution_mode", "interactive")
    document: dict[str, Any] = {
        "execution_mode": mode,
        "status": f"{_STATUS}READY",
        "selected_selector": arguments["selector"],
        "selected_capability": None,
        "blockers": [],
        "remediations": [],
        "sources": [],
    }
    try:
        instance, contract = LiveFacts(context.caller).admit(_selector(arguments["selector"]))
        document["selected_capability"] = capability(instance, contract) | {
            "contract_digest": contract.digest,
            "arguments_schema": plain_schema(input_schema(contract)),
        }
        document["sources"] = [
            "nyxid_keys",
            *(["nyxid_mcp_config"] if contract.operation_id else []),
        ]
        if mode == "durable":
            _require_schedulable(contract)
    except Blocked as blocked:
        document |= _explained(blocked)
    return Reply(document)


def _require_schedulable(contract: Operation) -> None:
    try:
        admission.require_schedulable(contract, "This request")
    except Refusal as refusal:
        status = "DURABLE_AUTHORIZATION_UNAVAILABLE"
        raise Blocked(status, refusal.code, refusal.message, refusal.next_action) from refusal


def _selector(given: dict[str, Any]) -> Any:
    try:
        return parse_selector(given)
    except InvalidSelector as error:
        is_authored = "nyxid_request" in given
        code = (
            "NYXID_REQUEST_CONTRACT_INVALID"
            if is_authored
            else "NYXID_OPERATION_SELECTION_REQUIRED"
        )
        raise Blocked(
            "OPERATION_SELECTION_REQUIRED", code, str(error), "Correct the selector."
        ) from error


def _explained(blocked: Blocked) -> dict[str, Any]:
    blocker = blocked.blocker
    action_kind, is_in_nyxid = _REMEDIES.get(blocker.status, ("select_operation", False))
    status = _STATUS + blocker.status
    remedy = {
        "action_kind": action_kind,
        "label": blocker.next_action,
        "trusted_locator": settings.NYXID_URL if is_in_nyxid else None,
    }
    return {
        "status": status,
        "blockers": [{"status": status, "code": blocker.code, "safe_message": blocker.message}],
        "remediations": [remedy],
    }


TOOL = Tool(
    name="inspect_external_workflow_capability_readiness",
    description=(
        "Check a step's selector against NyxID now: whether it could be bound, the arguments it "
        "takes, or what is in the way and what to do. It grants nothing."
    ),
    input_schema=closed_object(
        {
            "selector": {
                "type": "object",
                "description": "{nyxid_operation: {…}} or {nyxid_request: {…}}.",
            },
            "execution_mode": {"type": "string", "enum": ["interactive", "durable"]},
        },
        "selector",
    ),
    read_only=True,
    run=inspect_readiness,
)
