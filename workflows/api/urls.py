from django.urls import URLPattern, URLResolver, include, path

from workflows.api import answers, bindings, drafts, pushing, runs, schedules, scopes, triggers

member_routes = [
    path("binding", bindings.BindingView.as_view()),
    path("binding-runs/<uuid:binding_id>", bindings.BindingRunView.as_view()),
    path("grants:revoke", bindings.RevokeView.as_view()),
    path("endpoints/chat/contract", runs.ContractView.as_view()),
    path("invoke/chat", runs.InvokeView.as_view()),
    path("invoke/chat:stream", runs.StreamView.as_view()),
    path("runs", runs.RunsView.as_view()),
    path("runs/<uuid:run_id>:stop", runs.StopView.as_view()),
    path("runs/<uuid:run_id>:retry", runs.RetryView.as_view()),
    path("runs/<uuid:run_id>:resume", answers.ResumeView.as_view()),
    path("runs/<uuid:run_id>:signal", answers.SignalView.as_view()),
    path("rehearse/chat", runs.RehearseView.as_view()),
    path("rehearse/chat:stream", runs.RehearseStreamView.as_view()),
]
schedule_routes = [
    path("preview", schedules.PreviewView.as_view()),
    path("<id:schedule_id>:enable", schedules.EnableView.as_view()),
    path("<id:schedule_id>:disable", schedules.DisableView.as_view()),
    path("<id:schedule_id>:run-now", schedules.RunNowView.as_view()),
    path("<id:schedule_id>:renew-key", schedules.RenewKeyView.as_view()),
    path("<id:schedule_id>", schedules.ScheduleView.as_view()),
]
trigger_routes = [
    path("<uuid:trigger_id>", triggers.TriggerView.as_view()),
    path("<uuid:trigger_id>:enable", triggers.EnableView.as_view()),
    path("<uuid:trigger_id>:disable", triggers.DisableView.as_view()),
    path("<uuid:trigger_id>:renew-key", triggers.RenewKeyView.as_view()),
    path("<uuid:trigger_id>:replace-secret", triggers.ReplaceSecretView.as_view()),
    path("<uuid:trigger_id>:discard-waiting", triggers.DiscardView.as_view()),
    path("<uuid:trigger_id>/deliveries", triggers.DeliveriesView.as_view()),
    path("<uuid:trigger_id>/deliveries/<uuid:delivery_id>", triggers.DeliveryView.as_view()),
    path("<uuid:trigger_id>/deliveries/<uuid:delivery_id>:replay", triggers.ReplayView.as_view()),
]
run_routes = [
    path("<uuid:run_id>", runs.RunView.as_view()),
    path("<uuid:run_id>/files", runs.FilesView.as_view()),
    path("<uuid:run_id>/files/<uuid:file_id>", runs.FileView.as_view(), name="run-file"),
]
scope_routes: list[URLPattern | URLResolver] = [
    path("teams", scopes.TeamsView.as_view()),
    path("teams/<id:team_id>", scopes.TeamView.as_view()),
    path("roles", scopes.RolesView.as_view()),
    path("roles/<str:subject>", scopes.RoleView.as_view()),
    path("workflows:explicit-request-preview", bindings.PreviewView.as_view()),
    path("workflows:save-and-bind", bindings.SaveAndBindView.as_view()),
    path("workflow-names", pushing.NamesView.as_view()),
    path("workflows:compare", pushing.CompareView.as_view()),
    path("workflows:push", pushing.PushView.as_view()),
    path("provision-workflow", bindings.ProvisionView.as_view()),
    path("members/<id:member_id>/", include(member_routes)),
    path("workflows/<id:workflow_id>/schedules", schedules.SchedulesView.as_view()),
    path("workflows/<id:workflow_id>/schedules/", include(schedule_routes)),
    path("workflows/<id:workflow_id>/triggers", triggers.TriggersView.as_view()),
    path("workflows/<id:workflow_id>/triggers/", include(trigger_routes)),
    path("drift", bindings.DriftView.as_view()),
]
draft_routes = [
    path("<id:workflow_id>", drafts.DraftView.as_view()),
    path("<id:workflow_id>:request-binding", drafts.BindingRequestView.as_view()),
    path("<id:workflow_id>:withdraw-binding-request", drafts.WithdrawalView.as_view()),
    path("<id:workflow_id>:decline-binding", drafts.DecliningView.as_view()),
    path("<id:workflow_id>/versions", drafts.VersionsView.as_view()),
    path("<id:workflow_id>/versions/<int:version>", drafts.VersionView.as_view()),
]

urlpatterns = [
    path("scopes", scopes.ScopesView.as_view()),
    path("scopes/<id:scope_id>", scopes.ScopeView.as_view()),
    path("scopes/<id:scope_id>/", include(scope_routes)),
    path("workspace/workflow-drafts", drafts.DraftsView.as_view()),
    path("workspace/workflow-drafts/", include(draft_routes)),
    path("workflow.schema.json", pushing.SchemaView.as_view()),
    path("webhooks/triggers/<uuid:trigger_id>", triggers.WebhookView.as_view(), name="webhook"),
    path("workflow/observatory/runs/", include(run_routes)),
]
