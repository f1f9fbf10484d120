from uuid import UUID

from agent_tools import shapes
from agent_tools.limits import BATCH_CALLS, MCP_WAIT
from agent_tools.registry import Arguments, Context, Reply, Tool, closed_object
from agent_tools.services import batches
from agent_tools.services.inventory import IDENTIFIER
from connected_services import limits
from connected_services.execution import actions, capacity, documents
from connected_services.execution.advice import GET_CALL, START_WITH_SEARCH
from connected_services.models import Call
from foundation.refusals import invalid_arguments
from foundation.shapes import ref


def get_call(context: Context, arguments: Arguments) -> Reply:
    if ("call_id" in arguments) == ("call_ids" in arguments):
        raise invalid_arguments("Give either `call_id` or `call_ids`.", argument="call_id")
    if "call_id" in arguments:
        return _get_one(context, arguments)
    each = [{"call_id": one, "resume": arguments.get("resume")} for one in arguments["call_ids"]]
    wait = arguments.get("wait", 0)
    reply = batches.run(context, each, _get_one, wait=wait, until=has_ended_or_is_parked)
    return Reply(reply.document)


def _get_one(context: Context, arguments: Arguments) -> Reply:
    find = actions.resume if arguments.get("resume") else actions.get_call
    call = find(context.caller, parse_call_id(arguments, "call_id"))
    call = capacity.wait_until(has_ended_or_is_parked, call, arguments.get("wait", 0))
    return Reply(documents.document(call, follow_up=context.follow_up))


def has_ended_or_is_parked(call: Call) -> bool:
    return call.has_ended or call.awaits_resume


def parse_call_id(arguments: Arguments, name: str) -> UUID:
    try:
        return UUID(arguments[name])
    except ValueError as error:
        refusal = invalid_arguments(f"`{name}` must be a call_id.", argument=name)
        refusal.next_action = f"Only an earlier call's result has one. {START_WITH_SEARCH}"
        raise refusal from error


TOOL = Tool(
    name=GET_CALL,
    description=(
        "Check on an earlier call, by the call_id in its result. Use it, and never a second "
        "invoke, for a call that is pending, running or waiting for approval."
    ),
    input_schema=closed_object(
        {
            "call_id": IDENTIFIER,
            "call_ids": {
                "type": "array",
                "minItems": 1,
                "maxItems": BATCH_CALLS,
                "items": IDENTIFIER,
                "description": "Several calls, in place of call_id.",
            },
            "wait": {
                "type": "number",
                "minimum": 0,
                "maximum": limits.MAX_WAIT,
                "description": f"Seconds to wait for its end. Over MCP, use {MCP_WAIT}.",
            },
            "resume": {
                "type": "boolean",
                "description": "Continue a parked call with your current credential.",
            },
        }
    ),
    result_schema={"oneOf": [*shapes.CALL["oneOf"], ref("Batch")]},
    # Resuming lets a call go on that was already made. It starts, retries and cancels nothing.
    read_only=False,
    may_destroy=False,
    run=get_call,
)
