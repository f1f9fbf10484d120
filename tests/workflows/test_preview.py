import hashlib

import pytest

from tests.support.client import refusal
from tests.support.studio import (
    assign,
    call,
    delegate,
    ok,
    operation,
    request,
    workflow,
    write,
    write_each,
)
from workflows import limits

SELECTION_REQUIRED = "NYXID_OPERATION_SELECTION_REQUIRED"


def blocked(response):
    """Clients look for the code in the message."""
    status, code = refusal(response)
    assert code in response.json()["message"]
    return status, code


def test_an_item_has_aevatars_shape_and_digest(sandbox, owner, studio, tracker):
    capability = request(tracker, "PATCH", "/issues/{id}", query_parameters=["z", "a"])
    parts = ["nyxid-explicit-request-contract.v1", tracker.id, "6", "/issues/{id}", "id", "a\nz"]
    parts += ["", "2", "False", "1"]
    framed = b"".join(len(part).to_bytes(4, "big") + part.encode() for part in parts)
    step = call("edit", capability, {"path_params": {"id": "1"}})

    preview = ok(studio.preview(workflow(step), workflowId="mine", revisionId="first"))

    assert (preview["workflowId"], preview["revisionId"]) == ("mine", "first")
    assert preview["items"] == [
        {
            "callSiteId": "triage/edit",
            "requestContractDigest": hashlib.sha256(framed).hexdigest(),
            "userServiceId": tracker.id,
            "serviceLabel": tracker.label,
            "method": "patch",
            "pathTemplate": "/issues/{id}",
            "bodyMode": "json",
            "bodyRequired": False,
            "responseMode": "text",
            "effectiveRisk": "write",
            "approvalRequired": True,
            "approvalEnforcement": "bind_time_confirmation_and_run_time_tool_approval",
            "allowedExecutionModes": ["interactive"],
        }
    ]
    assert sandbox.nyxid_requests(owner, "/mcp/config") == tracker.proxy_requests() == []
    assert ok(studio.drafts("GET"))["workflows"] == []


def test_risk_follows_the_method_unless_it_is_raised_or_a_post_only_reads(studio, tracker):
    expected = [
        ("GET", {}, "read_only"),
        ("PUT", {}, "write"),
        ("DELETE", {}, "destructive"),
        ("GET", {"risk": "destructive"}, "destructive"),
        ("POST", {"risk": "read_only"}, "read_only"),
    ]
    steps = [call(f"s{n}", request(tracker, m, **risk)) for n, (m, risk, _) in enumerate(expected)]

    items = ok(studio.preview(workflow(*steps)))["items"]

    assert [(item["effectiveRisk"], item["approvalRequired"]) for item in items] == [
        (risk, risk != "read_only") for *_, risk in expected
    ]
    for method, risk in [("PUT", "read_only"), ("DELETE", "write")]:
        lowered = workflow(call("lowered", request(tracker, method, risk=risk)))
        assert blocked(studio.preview(lowered)) == (400, SELECTION_REQUIRED)


def test_fan_outs_children_and_branches_never_taken_all_have_call_sites(studio, tracker):
    parent = workflow(
        assign("start", "x", next="hand_over"),
        write("skipped", tracker),
        delegate("hand_over", "child"),
        call("published", operation(tracker, "create_issue"), {"body": {"title": "x"}}),
        call("published_read", operation(tracker, "list_issues")),
    )
    child = workflow(write_each("each", tracker), name="child")

    preview = ok(studio.preview(parent, {"child": child}))

    assert [i["callSiteId"] for i in preview["items"]] == ["triage/skipped", "child/each/sub-step"]
    assert [i["callSiteId"] for i in preview["publishedWrites"]] == ["triage/published"]


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (call("look", None), SELECTION_REQUIRED),
        (delegate("hand_over", "absent"), "WORKFLOW_CHILD_NOT_FOUND"),
        ({"id": "think", "type": "reflect"}, "WORKFLOW_STEP_UNSUPPORTED"),
    ],
)
def test_a_gap_can_be_previewed_but_not_bound(studio, step, code):
    preview = ok(studio.preview(workflow(step)))

    assert (preview["items"], [gap["code"] for gap in preview["blockers"]]) == ([], [code])
    assert blocked(studio.save_and_bind(workflow(step), [])) == (400, code)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"colour": "red"}, "NYXID_OPERATION_ARGUMENT_INVALID"),
        ({"headers": {"Authorization": "x"}}, "NYXID_OPERATION_ARGUMENT_INVALID"),
        ({"slug": "tracker"}, "NYXID_OPERATION_AUTHORING_MIGRATION_REQUIRED"),
    ],
)
def test_arguments_cannot_carry_a_route_or_a_credential(studio, tracker, arguments, code):
    text = workflow(call("look", request(tracker), arguments))

    assert blocked(studio.preview(text)) == (400, code)


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ({"status": "expired"}, "USER_SERVICE_CREDENTIAL_NOT_READY"),
        ({"is_active": False}, "USER_SERVICE_INACTIVE"),
        ({"node_id": "far", "node_status": "offline"}, "USER_SERVICE_NODE_UNAVAILABLE"),
    ],
)
def test_a_service_that_cannot_be_used_blocks(studio, tracker, facts, code):
    tracker.update(**facts)

    assert blocked(studio.preview(workflow(write("file", tracker)))) == (400, code)


def test_a_service_out_of_the_callers_reach_blocks(sandbox, studio, owner):
    strangers = sandbox.service(sandbox.user())
    viewed = sandbox.service(sandbox.organisation({owner: "viewer"}))

    assert blocked(studio.preview(workflow(write("a", strangers))))[1] == "USER_SERVICE_NOT_VISIBLE"
    assert blocked(studio.preview(workflow(write("a", viewed))))[1] == "USER_SERVICE_ACCESS_DENIED"


def test_an_operation_that_is_not_published_blocks(studio, tracker):
    capability = {"nyxid_operation": {"user_service_id": tracker.id, "endpoint_id": "list_issues"}}

    assert blocked(studio.preview(workflow(call("look", capability)))) == (400, SELECTION_REQUIRED)


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (401, (401, "NYXID_CALLER_ACCESS_REQUIRED")),
        (403, (400, "NYXID_ADMISSION_SOURCE_CREDENTIAL_REQUIRED")),
        (503, (503, "NYXID_SOURCE_UNAVAILABLE")),
    ],
)
def test_an_unreadable_inventory_is_not_a_missing_service(
    sandbox, owner, studio, tracker, status, expected
):
    sandbox.fault(owner, "/keys", status=status)

    assert blocked(studio.preview(workflow(write("file", tracker)))) == expected


def test_a_durable_preview_refuses_only_a_post_declared_read_only(studio, tracker):
    search = call("search", request(tracker, "POST", risk="read_only"))

    (item,) = ok(studio.preview(workflow(write("file", tracker)), executionMode="durable"))["items"]

    assert item["allowedExecutionModes"] == ["interactive", "durable"]
    assert blocked(studio.preview(workflow(search), executionMode="durable")) == (
        400,
        "NYXID_EXPLICIT_REQUEST_INTERACTIVE_REQUIRED",
    )


def test_a_definition_that_is_too_large_or_ambiguous_is_refused(studio, tracker, monkeypatch):
    monkeypatch.setattr(limits, "CALL_SITES", 1)
    two_sites = workflow(write("one", tracker), write("two", tracker))
    namesake = {"child": workflow(assign("other", "x"))}

    for preview in (studio.preview(two_sites), studio.preview(workflow(assign("a", "")), namesake)):
        assert refusal(preview) == (400, "INVALID_USER_WORKFLOW_REQUEST")
