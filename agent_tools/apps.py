from django.apps import AppConfig


class AgentToolsConfig(AppConfig):
    name = "agent_tools"

    def ready(self) -> None:
        from agent_tools import management, operations, registry
        from agent_tools.services import tool_set as services
        from connected_services.conditions.checking import CALLING_SETS

        calling = (services.TOOL_SET, operations.TOOL_SET, management.MANAGEMENT)
        for tool_set in (
            services.TOOL_SET,
            operations.TOOL_SET,
            management.ASSISTANT,
            management.MANAGEMENT,
        ):
            registry.register(tool_set)
        CALLING_SETS.update(each.name for each in calling)
