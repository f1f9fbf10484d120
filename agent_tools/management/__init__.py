"""The `assistant` and `management` sets: NyxID's own records, rather than a service's."""

from agent_tools.management import approvals, browser, services
from agent_tools.management.actions import ActionSet
from agent_tools.services import get_call

ASSISTANT = ActionSet.of(
    "assistant", (services.TOOL.reads_only(), approvals.TOOL.reads_only(), browser.TOOL)
)
MANAGEMENT = ActionSet.of(
    "management", (services.TOOL, approvals.TOOL, browser.TOOL), get_call.TOOL, people_only=True
)
