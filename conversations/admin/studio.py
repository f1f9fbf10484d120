"""The chat beside Studio's editor."""

from typing import Any

from connected_services.callers.caller import Caller
from conversations.admin import thread
from conversations.models import Conversation
from workflows.admin.panels import panel
from workflows.models import Workflow


@panel("admin/chat/panel.html")
def agent(person: Caller, workflow: Workflow) -> dict[str, Any]:
    own = Conversation.objects.filter(owner=person.subject, caller=person.agent, workflow=workflow)
    return thread.newest(person, own.first()) | {"workflow": workflow}
