from django.apps import AppConfig


class ConversationsConfig(AppConfig):
    name = "conversations"

    def ready(self) -> None:
        from connected_services.execution import hooks as executor_hooks
        from conversations.channels import authority
        from conversations.turns import credentials, hooks, repetition

        executor_hooks.may_send.register(hooks.may_send)
        executor_hooks.may_send.register(authority.may_send)
        executor_hooks.accepting_write.register(repetition.refuse_repeated_write)
        executor_hooks.call_changed.register(hooks.wake_turns)
        credentials.channel_credential.register(authority.credential_for)
