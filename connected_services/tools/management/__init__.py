"""The `assistant` and `management` sets: NyxID's own records, rather than a service's."""

from connected_services.tools import get_call
from connected_services.tools.management import approvals, browser, services
from connected_services.tools.management.actions import ActionSet

ASSISTANT = ActionSet.of(
    "assistant", (services.TOOL.reads_only(), approvals.TOOL.reads_only(), browser.TOOL)
)
MANAGEMENT = ActionSet.of(
    "management", (services.TOOL, approvals.TOOL, browser.TOOL), get_call.TOOL, people_only=True
)
