from django.urls import URLPattern, URLResolver, include, path, register_converter
from django.urls.converters import StringConverter

from workflows.api import bindings, drafts, runs, scopes


class IdConverter(StringConverter):
    regex = r"[A-Za-z0-9_.@|-]+"


register_converter(IdConverter, "id")

member_routes = [
    path("binding", bindings.BindingView.as_view()),
    path("binding-runs/<uuid:binding_id>", bindings.BindingRunView.as_view()),
    path("grants:revoke", bindings.RevokeView.as_view()),
    path("endpoints/chat/contract", runs.ContractView.as_view()),
    path("invoke/chat", runs.InvokeView.as_view()),
    path("invoke/chat:stream", runs.StreamView.as_view()),
    path("runs", runs.RunsView.as_view()),
    path("runs/<uuid:run_id>:resume", runs.ResumeView.as_view()),
    path("runs/<uuid:run_id>:stop", runs.StopView.as_view()),
]
scope_routes: list[URLPattern | URLResolver] = [
    path("teams", scopes.TeamsView.as_view()),
    path("roles", scopes.RolesView.as_view()),
    path("roles/<id:subject>", scopes.RoleView.as_view()),
    path("workflows:explicit-request-preview", bindings.PreviewView.as_view()),
    path("workflows:save-and-bind", bindings.SaveAndBindView.as_view()),
    path("provision-workflow", bindings.ProvisionView.as_view()),
    path("members/<id:member_id>/", include(member_routes)),
]
draft_routes = [
    path("<id:workflow_id>", drafts.DraftView.as_view()),
    path("<id:workflow_id>:request-binding", drafts.BindingRequestView.as_view()),
    path("<id:workflow_id>/versions", drafts.VersionsView.as_view()),
    path("<id:workflow_id>/versions/<int:version>", drafts.VersionView.as_view()),
]

urlpatterns = [
    path("scopes", scopes.ScopesView.as_view()),
    path("scopes/<id:scope_id>/", include(scope_routes)),
    path("workspace/workflow-drafts", drafts.DraftsView.as_view()),
    path("workspace/workflow-drafts/", include(draft_routes)),
    path("workflow/observatory/runs/<uuid:run_id>", runs.RunView.as_view()),
]
