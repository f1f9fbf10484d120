from django.apps import AppConfig


class HostSignInConfig(AppConfig):
    name = "host_sign_in"

    def ready(self) -> None:
        from connected_services.callers import agent_tokens
        from host_sign_in import grants

        agent_tokens.agent_of_access_token.register(grants.agent_of)
