from django.apps import AppConfig


class HostSignInConfig(AppConfig):
    name = "host_sign_in"

    def ready(self) -> None:
        from connected_services.callers import agent_tokens
        from console.pages import agents
        from host_sign_in import grants, pages

        agent_tokens.agent_of_access_token.register(grants.agent_of)
        agents.panels.register(pages.hosts_panel)
