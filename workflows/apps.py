from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        from agent_tools import registry
        from connected_services.conditions.checking import CALLING_SETS
        from connected_services.execution import hooks as executor_hooks
        from workflows import jmespath_evaluator
        from workflows.runs import hooks, service_calls
        from workflows.tools import studio

        jmespath_evaluator.install()
        registry.register(studio.TOOL_SET)
        CALLING_SETS.add(service_calls.TOOL_SET)
        executor_hooks.may_send.register(hooks.may_send)
        executor_hooks.call_changed.register(hooks.wake_step)
