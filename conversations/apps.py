from django.apps import AppConfig


class ConversationsConfig(AppConfig):
    name = "conversations"

    def ready(self) -> None:
        from connected_services.execution import hooks as executor_hooks
        from conversations.channels import hooks as channel_hooks
        from conversations.turns import hooks, repetition

        executor_hooks.register_check(hooks.may_send)
        executor_hooks.accepting_write.connect(repetition.refuse_repeated_write)
        executor_hooks.call_changed.connect(hooks.wake_turns)
        channel_hooks.connect()
