"""The `services` set: the same few tools whether a caller has 3 operations or 3,000."""

from agent_tools.registry import ToolSet
from agent_tools.services import (
    describe,
    get_call,
    inventory,
    invoke,
    load_skill,
    search,
    use_skill,
)

TOOL_SET = ToolSet(
    "services",
    (
        search.TOOL,
        invoke.TOOL,
        get_call.TOOL,
        describe.TOOL,
        inventory.TOOL,
        load_skill.TOOL,
        use_skill.TOOL,
    ),
)
