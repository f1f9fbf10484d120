"""For each operation of the API, requests that succeed. The hostile ones are made from these."""

from uuid import uuid4

from tests.hostile.scene import INPUT_PARTS, LEAP_DAY
from tests.support.files import MULTIPART, inline
from tests.support.skills import reference
from tests.support.studio import assign, call, operation, request, workflow

RULE = {"decision": "ask", "methods": ["PUT"], "path_pattern": "/never/*", "position": 1}
RULE |= {
    "when": "body.n > `1`",
    "over": {"sum": "body.n", "max": 5, "seconds": 60},
    "approvers": [],
}
PROFILE = {"name": "Never", "path": "/never", "identifiers": ["key"], "read_back_query": {"n": 1}}
TRIGGER = {"when": "body.n > `1`", "displayName": "Issues", "confirmedCallSiteIds": []}
CHILDREN = {"child": workflow(assign("keep", "1"), name="child")}


_SPARES = {
    "/api/scopes/{scope_id}": "spare_scope_id",
    "/api/scopes/{scope_id}/teams/{team_id}": "spare_team_id",
    "/api/workspace/workflow-drafts/{workflow_id}": "spare_workflow_id",
}
_ENDS_A_REQUEST = (":decline-binding", ":withdraw-binding-request")


def real_id(scene, path, name):
    """A value that exists, for a parameter of this path."""
    about_a_run = "{run_id}" in path
    if path in _SPARES and path.endswith(f"{{{name}}}"):
        return getattr(scene, _SPARES[path])
    if name == "workflow_id" and path.endswith(_ENDS_A_REQUEST):
        return scene.requested_workflow_id
    if path.endswith(":retry") and name in ("member_id", "run_id"):
        return (
            scene.failed_run.id if name == "run_id" else scene.failed_run.member_url.split("/")[-1]
        )
    return {
        "id": lambda: _record_id(scene, path),
        "agent_id": lambda: scene.named_agent_id,
        "scope_id": lambda: scene.studio.scope_id,
        "scopeId": lambda: scene.studio.scope_id,
        "member_id": lambda: (scene.patient_member if about_a_run else scene.member).bound[
            "memberId"
        ],
        "workflow_id": lambda: scene.member.bound["workflowId"],
        "binding_id": lambda: scene.member.bound["bindingRunId"],
        "run_id": lambda: scene.run.id,
        "file_id": lambda: scene.file_id if about_a_run else scene.uploaded_id,
        "schedule_id": lambda: scene.schedule_id,
        "trigger_id": lambda: scene.hook.id,
        "delivery_id": lambda: scene.delivery_id,
        "conversation_id": lambda: scene.chat.id,
        "subject": lambda: scene.colleague.id,
        "version": lambda: 1,
        "set_name": lambda: "operations",
        "name": lambda: scene.operation_tool,
    }[name]()


def _record_id(scene, path):
    if path.startswith("/api/policy-rules"):
        return scene.rule_id
    if path.startswith("/api/profiles"):
        return scene.profile_id
    if path.startswith("/api/standing-approvals"):
        return scene.standing_id
    if path.startswith("/api/approvals"):
        return scene.held_call["approval_request_id"]
    if path.endswith("/retry"):
        return scene.failed_call["call_id"]
    return (scene.uncertain_call if path.endswith("/resolve") else scene.held_call)["call_id"]


def used_up_by(method, path):
    """The records of the scene that cannot be used again once this has succeeded."""
    if path.startswith("/api/agents"):
        return ["named_agent_id"]
    if path.endswith(("/decide", "/cancel")):
        return ["held_call"]
    if path.endswith("/retry"):
        return ["failed_call"]
    if path.endswith("/resolve"):
        return ["uncertain_call"]
    if path.endswith((":resume", ":stop")):
        return ["run", "file_id"]
    if method == "DELETE" and path.startswith("/api/files"):
        return ["uploaded_id"]
    if method == "DELETE" and path in _SPARES:
        return [_SPARES[path]]
    if path.endswith(_ENDS_A_REQUEST):
        return ["requested_workflow_id"]
    if path.endswith(":revoke"):
        return ["member", "reconfirmed", "schedule_id", "hook", "delivery_id"]
    removable = ["rule_id", "profile_id", "schedule_id", "chat", "hook", "delivery_id"]
    return removable if method == "DELETE" or path.endswith(":replace-secret") else []


def bodies(scene, path):
    """A new operation that takes a body needs an entry here."""
    for ending, make in _BODIES.items():
        if path.endswith(ending):
            return make(scene)
    raise LookupError(f"There is no example of a body for {path}")


def _agents(scene):
    ends = "2100-01-01T00:00:00Z"
    return [
        {"name": f"Agent {uuid4()}", "user_service_ids": [scene.tracker.id], "expires_at": ends}
    ]


def _invocations(scene):
    return [{"prompt": "Hello", "inputParts": INPUT_PARTS}]


def _rehearsals(scene):
    return [{"prompt": "Hello", "standIns": {}}, {"prompt": "Hello", "draft": True}]


def _source(scene):
    return {"workflowYaml": scene.yaml, "inlineWorkflowYamls": {}}


def _confirmed(scene):
    loose = [each | {"workflowId": None, "revisionId": None} for each in scene.confirmed]
    return {"explicitRequestConfirmations": loose}


def _reconfirmed(scene):
    return {"explicitRequestConfirmations": scene.reconfirmed}


def _schedules(scene):
    more = {"prompt": "Hello", "headers": {"a": "b"}, "confirmedCallSiteIds": []}
    return [{"cronExpression": LEAP_DAY, "timezone": "Pacific/Kiritimati", **more}]


def _drafts(scene):
    content = {"yaml": scene.yaml, "inlineWorkflowYamls": CHILDREN, "layout": {"x": [1]}}
    return [{"workflowName": "Triage", **content}]


def _file(scene):
    named = {"nyxid_operation": {"user_service_id": scene.tracker.id, "operation": "list_issues"}}
    return {"yaml": workflow(call("look", named), name="pushed"), "inlineWorkflowYamls": CHILDREN}


def _calls(scene):
    tracker = scene.tracker
    account = {"user_service_id": tracker.id}
    read = {"method": "GET", "relative_path": "/issues"}
    form = {"method": "POST", "headers": {"Content-Type": MULTIPART}}
    details = {"query": {"q": ["a"]}, "headers": {"Accept": "application/json"}}
    return [
        account | read | details | {"select": "@"},
        account
        | {
            "calls": [read, read | {"method": "POST", "body": {"title": "Hi"}}],
            "idempotency_key": "k",
        },
        account | read | {"select": "find_text(from_base64('YQ=='), 'a')"},
        account | read | {"method": "POST", "body": {"title": "Hello"}},
        account | read | form | {"body": {"a": {"b": [1]}, "doc": inline()}},
        account | {"method": "DELETE", "relative_path": "/issues/1", "query": {"q": "a"}},
        account | {"document_request": read | details | {"skill_ref": reference(scene.skill)}},
        account
        | {
            "operation_id": tracker.operation_id("create_issue"),
            "operation_arguments": {"body": {"title": "Hello"}},
        },
        account
        | {
            "operation_id": tracker.operation_id("get_issue"),
            "operation_arguments": {"path_params": {"number": 1}},
        },
    ]


def _connections(scene):
    account = {"id": scene.tracker.id}
    return [
        {"action": "show", **account},
        {"action": "create", "service_slug": "tracker", "credential": "k" * 20, "label": "New"},
        {"action": "update", **account, "label": "Other", "endpoint_url": scene.sandbox.url},
        {"action": "route", **account, "node_id": "node"},
        {"action": "rotate_credential", **account, "credential": "k" * 20},
    ]


def _browser_actions(scene):
    return [
        {"action": "service.connect", "service_slug": "tracker", "scopes": ["read"]},
        {"action": "key.create", "name": "Agent", "service_ids": [scene.tracker.id]},
        {"action": "verify", "action_request_id": "none"},
    ]


def _commands(scene):
    turn = {"conversationId": scene.chat.id, "turnId": scene.chat.turn_id}
    capability = {"userServiceId": scene.tracker.id, "readinessCapabilityId": "a"}
    return [
        {"type": "text", "prompt": "Hi", "planGate": True, "readinessCapabilities": [capability]},
        {"type": "task.stop", **turn, "stopRequestId": "a"},
        {"type": "task.steer", **turn, "instruction": "Hi", "mayWithdraw": ["a"]},
        {"type": "task.retry", **turn},
        {"type": "task.resume", "conversationId": scene.chat.id},
    ]


_BODIES = {
    "/api/approvals/decide": lambda scene: [
        {"approved": False, "ids": [scene.held_call["approval_request_id"]]}
    ],
    "/decide": lambda scene: [{"approved": False}],
    "/api/agents": _agents,
    "/api/agents/{agent_id}": _agents,
    "/resolve": lambda scene: [{"effect": "applied"}],
    "/policy-rules": lambda scene: [RULE],
    "/policy-rules/{id}": lambda scene: [RULE],
    "/api/profiles": lambda scene: [PROFILE],
    "/api/profiles/{id}": lambda scene: [PROFILE],
    "/api/files": lambda scene: [{"name": "a.txt", "type": "text/plain", "file": "Hello"}],
    "/api/scopes": lambda scene: [{"name": "Platform"}],
    "/teams": lambda scene: [{"name": "Platform"}],
    "/api/scopes/{scope_id}": lambda scene: [{"name": "Platform"}],
    "/teams/{team_id}": lambda scene: [{"name": "Platform"}],
    "/roles": lambda scene: [{"person": scene.colleague.id, "role": "viewer"}],
    "/roles/{subject}": lambda scene: [{"role": "viewer"}],
    "/binding": lambda scene: [{"workflow": {"workflowYamls": [scene.yaml]}} | _reconfirmed(scene)],
    "/api/chat": _commands,
    ":revoke": lambda scene: [{"callSiteId": scene.confirmed[0]["callSiteId"]}],
    ":decline-binding": lambda scene: [{"reason": "Not this account"}],
    "/invoke/chat": _invocations,
    "/invoke/chat:stream": _invocations,
    "/rehearse/chat": _rehearsals,
    "/rehearse/chat:stream": _rehearsals,
    ":resume": lambda scene: [{"stepId": "ask", "userInput": "Because"}],
    ":signal": lambda scene: [{"signalName": "default", "payload": "Now"}],
    ":stop": lambda scene: [{"reason": "Enough"}],
    "/workflows:compare": lambda scene: [{"name": "pushed", **_file(scene)}],
    "/workflows:push": lambda scene: [_file(scene)],
    ":explicit-request-preview": lambda scene: [_source(scene)],
    ":save-and-bind": lambda scene: [
        _source(scene) | _reconfirmed(scene) | {"workflowId": scene.member.bound["workflowId"]}
    ],
    "/provision-workflow": lambda scene: [
        _source(scene)
        | _confirmed(scene)
        | {"displayName": "Triage", "teamId": "default", "cron": LEAP_DAY}
    ],
    "/schedules": _schedules,
    "/schedules/{schedule_id}": _schedules,
    "/schedules/preview": lambda scene: [{"cronExpression": "* * * * *", "timezone": "Asia/Tokyo"}],
    "/triggers": lambda scene: [TRIGGER | {"signature": "github", "secret": "s" * 20}],
    "/triggers/{trigger_id}": lambda scene: [TRIGGER],
    ":replace-secret": lambda scene: [{"secret": "s" * 20}],
    ":replay": lambda scene: [{"mayRepeatWrites": True}],
    "/workflow-drafts": _drafts,
    "/workflow-drafts/{workflow_id}": _drafts,
    "/{set_name}/{name}": lambda scene: [{}],
    "/list_external_workflow_capabilities": lambda scene: [{"query": "issue"}],
    "/inspect_external_workflow_capability_readiness": lambda scene: [
        {"selector": request(scene.tracker, query_parameters=["q"])},
        {"selector": operation(scene.tracker, "get_issue")},
    ],
    "/aevatar_create_member_workflow_draft": lambda scene: [
        {"team_id": "default", "display_name": "Triage", "workflow_yaml": scene.yaml}
    ],
    "/nyxid_service_inventory": lambda scene: [{"service_ids": [scene.tracker.id]}],
    "/nyxid_search_operations": lambda scene: [{"query": "issue"}],
    "/nyxid_describe_operation": lambda scene: [
        {
            "user_service_id": scene.tracker.id,
            "operation_id": scene.tracker.operation_id("get_issue"),
        }
    ],
    "/nyxid_load_recommended_skill": lambda scene: [
        {"user_service_id": scene.tracker.id, **reference(scene.skill)}
    ],
    "/use_skill": lambda scene: [{"skill": scene.skill["name"]}, {"skill": "nyxid"}],
    "/nyxid_invoke_operation": _calls,
    "/nyxid_get_call": lambda scene: [
        {"call_id": scene.held_call["call_id"]},
        {"call_ids": [scene.held_call["call_id"]]},
    ],
    "/nyxid_browser_action": _browser_actions,
    "/assistant/nyxid_services": lambda scene: _connections(scene)[:1],
    "/management/nyxid_services": _connections,
    "/assistant/nyxid_approvals": lambda scene: [{"action": "list"}, {"action": "show", "id": "a"}],
    "/management/nyxid_approvals": lambda scene: [
        {"action": "set_config", "id": scene.tracker.id, "require_approval": True},
        {"action": "revoke_grant", "id": "a"},
        {"action": "approve", "id": "a"},
    ],
}
