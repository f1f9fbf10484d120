from django.apps import AppConfig


class ConnectedServicesConfig(AppConfig):
    name = "connected_services"
    verbose_name = "Connected services"

    def ready(self) -> None:
        from approvals import hooks
        from connected_services import audit
        from connected_services.conditions.checking import resolve_rule
        from connected_services.execution import decisions, payloads
        from connected_services.metrics import time_approval

        hooks.resolve_names.register(resolve_rule)
        hooks.frozen_request.register(payloads.frozen_request)
        hooks.approval_closed.register(decisions.follow_approval)
        hooks.approval_closed.register(time_approval)
        hooks.decision_refused.register(audit.record_refused_decision)
        hooks.rule_changed.register(audit.record_policy_change)
        hooks.approval_advanced.register(audit.record_partial_approval)
        hooks.standing_changed.register(audit.record_standing_change)
        hooks.standing_used.register(audit.record_standing_use)
