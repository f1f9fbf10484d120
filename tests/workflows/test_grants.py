"""What a run checks before each call: its proof, its grant, the catalog and the rules."""

import json

import pytest

from tests.support.client import refusal
from tests.support.contracts import endpoint
from tests.support.studio import Studio, call, ending, ok, operation, request, workflow, write
from workflows.binding import proofs
from workflows.models import BoundCallSite, Revision
from workflows.proto.proofs_pb2 import Grant

NOT_ADMITTED = "NYXID_OPERATION_ADMISSION_REQUIRED"
RETRY = {"max_attempts": 3, "delay_ms": 0}


def stored(member):
    return BoundCallSite.objects.filter(binding=member.bound["bindingRunId"])


def make_unattended(member):
    for site in stored(member):
        grant = Grant.FromString(site.grant)
        grant.unattended = True
        stored(member).filter(pk=site.pk).update(grant=grant.SerializeToString())


def rewrite_arguments(member):
    revision = Revision.objects.get(bindings=member.bound["bindingRunId"])
    revision.yaml = revision.yaml.replace("Fix the build", "Something else")
    revision.save()


ALTERATIONS = {
    "missing": lambda member: stored(member).delete(),
    "unreadable": lambda member: stored(member).update(proof=b"\xff"),
    "unknown recipe": lambda member: stored(member).update(seal="v0:sha256:0"),
    "widened": make_unattended,
    "other text": rewrite_arguments,
}


@pytest.mark.parametrize("alter", ALTERATIONS.values(), ids=ALTERATIONS)
def test_an_altered_proof_stops_new_runs_and_those_under_way(
    api, sandbox, owner, studio, tracker, alter
):
    member = studio.bind(workflow(write("file", tracker, retry=RETRY)))
    run = member.start()
    (step,) = run.paused_steps()
    # Using this token would first refresh it.
    delegated = member.seen_by(api(sandbox.token(owner, "delegation", ttl=100)))
    asked = len(sandbox.nyxid_requests(owner))

    alter(member)
    ok(run.answer(step))

    assert refusal(delegated.invoke()) == (409, NOT_ADMITTED)
    assert ending(run.until()) == ("failed", NOT_ADMITTED)
    # Only the approver's token was checked.
    assert [each["path"] for each in sandbox.nyxid_requests(owner)[asked:]] == ["/oauth/userinfo"]
    assert tracker.proxy_requests() == []


def test_another_workflows_grant_does_not_count(studio, tracker):
    text = workflow(write("file", tracker))
    trusted = stored(studio.bind(text, unattended=True, workflowId="trusted")).get()
    member = studio.bind(text, workflowId="other")

    stored(member).update(proof=trusted.proof, grant=trusted.grant, seal=trusted.seal)

    assert refusal(member.invoke()) == (409, NOT_ADMITTED)


def test_an_old_proof_is_checked_with_its_own_recipe(studio, tracker, monkeypatch):
    text = workflow(call("look", request(tracker)))
    old = studio.bind(text, workflowId="old")

    monkeypatch.setitem(proofs.RECIPES, "v2", lambda proof, grant: proof.contract.digest)
    monkeypatch.setattr(proofs, "CURRENT_RECIPE", "v2")
    new = studio.bind(text, workflowId="new")

    assert [stored(member).get().seal[:2] for member in (old, new)] == ["v1", "v2"]
    assert [ending(member.run())[0] for member in (old, new)] == ["completed"] * 2


def test_an_invoker_who_loses_the_role_sends_nothing_more(sandbox, owner, shared_studio, colleague):
    user = sandbox.user()
    tracker = sandbox.service(sandbox.organisation({owner: "admin", user: "member"}))
    member = shared_studio.bind(workflow(write("file", tracker)))
    run = member.seen_by(colleague("runner", user).api).start()
    (step,) = run.paused_steps()

    ok(shared_studio.give_role(user, "viewer"))
    ok(run.answer(step))

    assert (ending(run.until()), tracker.proxy_requests()) == (("failed", "ROLE_REQUIRED"), [])


def test_an_authored_run_reads_neither_inventory_nor_catalog(sandbox, owner, studio, tracker):
    def reads():
        return [sandbox.nyxid_requests(owner, path) for path in ("/keys", "/mcp/config")]

    member = studio.bind(workflow(call("look", request(tracker)), write("file", tracker)))
    when_bound = reads()

    run = member.start()
    ok(run.answer(*run.paused_steps()))

    assert ending(run.until())[0] == "completed"
    assert reads() == when_bound
    assert len(tracker.proxy_requests()) == 2


@pytest.mark.parametrize("while_paused", [False, True])
def test_drift_in_a_published_operation_sends_nothing(studio, echo, while_paused):
    echo.update(endpoints=[endpoint(method="POST")])
    probe = {"nyxid_operation": {"user_service_id": echo.id, "endpoint_id": "op-probe"}}
    member = studio.bind(workflow(call("probe", probe)))
    if while_paused:
        run = member.start()
        (step,) = run.paused_steps()

    echo.update(endpoints=[endpoint(method="POST", path="/elsewhere")])
    if while_paused:
        ok(run.answer(step))
    else:
        run = member.start()

    assert ending(run.until()) == ("failed", "NYXID_OPERATION_CONTRACT_DRIFT")
    assert echo.proxy_requests() == []


@pytest.mark.parametrize("published", [False, True])
def test_a_service_whose_slug_changed_is_not_called(studio, tracker, published):
    capability = operation(tracker, "list_issues") if published else request(tracker)
    member = studio.bind(workflow(call("look", capability)))

    tracker.update(slug="renamed")

    assert ending(member.run()) == ("failed", "NYXID_OPERATION_AUTHORITY_DRIFT")
    assert tracker.requests() == []


def test_a_value_filled_in_at_run_time_cannot_leave_its_contract(studio, echo):
    step = call("send", request(echo, "GET", "/things/{id}", query_parameters=["q"]))
    del step["parameters"]["arguments"]
    member, thing = studio.bind(workflow(step)), {"path_params": {"id": "1"}}
    refused = [
        ({"path_params": {"id": "../admin"}}, "PATH_PARAMETER_INVALID"),
        ({"path_params": {"id": "a%20b"}}, "PATH_PARAMETER_INVALID"),
        ({"path_params": {"id": "${input}"}}, "PATH_PARAMETER_INVALID"),
        ({"path_params": {"id": [1]}}, "PATH_PARAMETER_INVALID"),
        ({}, "PATH_PARAMETER_MISSING"),
        (thing | {"query": {"other": "1"}}, "QUERY_PARAMETER_UNKNOWN"),
        (thing | {"headers": {"Accept": "text/plain"}}, "HEADER_NOT_DECLARED"),
        (thing | {"body": {}}, "BODY_NOT_SUPPORTED"),
        (thing | {"method": "DELETE"}, "ARGUMENT_NOT_SUPPORTED"),
        (thing | {"response_mode": "text"}, "ARGUMENT_NOT_SUPPORTED"),
        ([], "ARGUMENTS_INVALID"),
    ]

    for arguments, code in refused:
        assert ending(member.run(json.dumps(arguments)))[1] == f"NYXID_OPERATION_{code}", arguments
    assert echo.proxy_requests() == []
    member.run(json.dumps({"path_params": {"id": "a b"}, "query": {"q": "x&y"}, "body": None}))
    (sent,) = echo.requests()
    assert (sent["path"], sent["query"]) == ("/things/a%20b", "q=x%26y")


@pytest.mark.parametrize("unattended", [False, True])
def test_a_rule_that_denies_applies_to_a_workflow(studio, person, tracker, unattended):
    member = studio.bind(workflow(write("file", tracker)), unattended=unattended)
    person.add_rule("deny", methods=["POST"], tool_set="workflow")

    assert (ending(member.run()), tracker.proxy_requests()) == (("failed", "POLICY_DENIED"), [])


def test_rules_and_grants_each_ask_whatever_the_other_allows(studio, person, echo):
    person.add_rule("allow", path_pattern="/issues")
    person.add_rule("ask", path_pattern="/search", risk="write")
    steps = [
        (write("attended", echo), False),
        (call("raised", request(echo, risk="write")), False),
        (call("search", request(echo, "POST", "/search", risk="read_only")), True),
        (call("remove", request(echo, "DELETE", "/things/1")), True),
    ]

    for step, unattended in steps:
        studio.bind(workflow(step), unattended=unattended).start().paused_steps()

    assert echo.proxy_requests() == []


def test_a_read_only_post_does_not_pause(studio, echo):
    search = call("search", request(echo, "POST", "/search", risk="read_only"), {"body": {}})

    assert ending(studio.bind(workflow(search)).run())[0] == "completed"


@pytest.mark.parametrize("bound_by_its_key", [False, True])
def test_an_organisations_rules_apply_whoever_bound_the_workflow(
    api, sandbox, owner, shared_studio, person, bound_by_its_key
):
    organisation = sandbox.organisation({owner: "admin"})
    tracker = sandbox.service(organisation)
    ok(shared_studio.give_role(organisation, "binder"))
    binder = api(sandbox.key(organisation, services=[tracker])) if bound_by_its_key else person
    text = workflow(call("look", operation(tracker, "list_issues")))
    member = Studio(binder, shared_studio.scope_id).bind(text).seen_by(person)
    assert ending(member.run())[0] == "completed"

    person.add_rule("deny", level="organisation", organisation_id=organisation.id)

    assert ending(member.run()) == ("failed", "POLICY_DENIED")
    assert len(tracker.proxy_requests()) == 1
