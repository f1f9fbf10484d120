from django.apps import AppConfig


class ConnectedServicesConfig(AppConfig):
    name = "connected_services"
    verbose_name = "Connected services"

    def ready(self) -> None:
        from approvals import frozen, names, signals
        from connected_services import audit
        from connected_services.conditions.checking import resolve_rule
        from connected_services.execution import decisions, payloads
        from connected_services.metrics import time_approval

        names.register_resolver(resolve_rule)
        frozen.register_reader(payloads.frozen_request)
        signals.approval_closed.connect(decisions.follow_approval)
        signals.approval_closed.connect(time_approval)
        signals.decision_refused.connect(audit.record_refused_decision)
        signals.policy_changed.connect(audit.record_policy_change)
