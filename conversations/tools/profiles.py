"""Chooses a conversation's tools from its profile and its caller's current access."""

from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial
from uuid import UUID

from agent_tools import registry
from agent_tools.registry import Arguments, Context, Reply, Tool, ToolSet
from agent_tools.services import invoke
from agent_tools.services.get_call import parse_call_id
from connected_services.callers.caller import Caller
from connected_services.execution import actions as call_actions
from connected_services.execution import repeats
from connected_services.execution.advice import GET_CALL
from conversations.models import Conversation, Turn
from conversations.models.conversations import Profile
from conversations.tools import documentation, keys, saving
from conversations.tools.toolbox import Toolbox
from foundation.refusals import Refusal

# Raises a Refusal if the tool must not run with these arguments.
Guard = Callable[[Context, Arguments], None]


def toolbox_for(caller: Caller, turn: Turn) -> Toolbox:
    conversation = turn.conversation
    tool_set = registry.get_tool_set(conversation.profile)
    if conversation.profile == Profile.STUDIO:
        save = saving.tool_for(turn)
        tools = (save if tool.name == save.name else tool for tool in tool_set.tools)
        drafting = replace(tool_set, tools=tuple(tools))
        reading = _guarded(documentation.tools_for(caller), {invoke.NAME: documentation.only_read})
        return Toolbox.of(caller, drafting, reading)
    # A bot's senders may share one caller, and a plan says nothing of calls made elsewhere.
    if conversation.is_in_channel or conversation.plan_gate:
        own_only = partial(_run_on_own_calls, conversation)
        tool_set = _wrapped(tool_set, {GET_CALL, invoke.NAME}, own_only)
    return Toolbox.of(caller, tool_set)


def _guarded(tool_set: ToolSet, guards: dict[str, Guard]) -> ToolSet:
    def run(tool: Tool, context: Context, arguments: Arguments) -> Reply:
        guards[tool.name](context, arguments)
        return tool.run(context, arguments)

    return _wrapped(tool_set, guards, run)


def _wrapped(
    tool_set: ToolSet, names: Container[str], run: Callable[[Tool, Context, Arguments], Reply]
) -> ToolSet:
    tools = (replace(t, run=partial(run, t)) if t.name in names else t for t in tool_set.tools)
    return replace(tool_set, tools=tuple(tools))


def _run_on_own_calls(
    conversation: Conversation, tool: Tool, context: Context, arguments: Arguments
) -> Reply:
    calls = call_actions.visible_calls(context.caller)
    own = calls.filter(idempotency_key__startswith=keys.prefix(conversation.pk))
    for name in arguments.keys() & {"call_id", "repeat_of", "from_call"}:
        if not own.filter(pk=parse_call_id(arguments, name)).exists():
            message = "This conversation has made no such call."
            raise Refusal("CALL_NOT_FOUND", message, "Use a call_id from here.", status=404)
    try:
        return tool.run(context, arguments)
    except Refusal as refusal:
        # The refusal of a duplicate names the call that it waits for.
        blocker = refusal.details.get("call_id")
        if blocker and not own.filter(pk=UUID(blocker)).exists():
            raise repeats.duplicate(context.caller, None) from refusal
        raise
