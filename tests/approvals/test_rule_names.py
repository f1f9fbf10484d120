"""A rule takes the names that the pages show. One that could match nothing is refused."""

from uuid import uuid4

import pytest
from django.utils import timezone

from approvals.models import Rule
from connected_services.models import Restore
from tests.support.client import refusal
from tests.support.factories import ApproverFactory, RuleFactory

RULES = "/api/policy-rules"
DENIED = (403, "POLICY_DENIED")


def refused(person, **fields):
    """The message with which a rule is refused."""
    response = person.post(RULES, json={"decision": "deny", **fields})
    assert refusal(response) == (400, "invalid_arguments")
    return response.json()["message"]


@pytest.mark.parametrize(
    "name", ["{slug}", "{label}", "{label} ({slug})", "{label} ({slug}, personal)", "{upper_id}"]
)
def test_an_account_is_named_as_any_page_names_it(agent, person, tracker, echo, name):
    typed = name.format(slug=tracker.slug, label=tracker.label, upper_id=tracker.id.upper())

    rule = person.add_rule("deny", user_service_id=typed)

    assert rule["user_service_id"] == tracker.id
    assert (refusal(agent.write(tracker)), tracker.proxy_requests()) == (DENIED, [])
    assert agent.write(echo).json()["status"] == "success"


def test_a_name_that_two_accounts_have_is_refused_with_both_ids(sandbox, owner, person, tracker):
    twin = sandbox.service(owner, "tracker")

    message = refused(person, user_service_id=tracker.label)

    assert tracker.id in message
    assert twin.id in message


def test_an_accounts_name_is_not_taken_for_a_service(person, tracker):
    message = refused(person, catalog_slug=tracker.slug)

    assert tracker.id in message
    assert "plain-tracker" in message


@pytest.mark.parametrize("name", ["api-slack", "Slack"])
def test_a_service_can_be_named_before_it_is_connected(agent, person, echo, name):
    assert person.add_rule("deny", catalog_slug=name)["catalog_slug"] == "api-slack"

    echo.update(catalog_slug="api-slack")

    assert (refusal(agent.write(echo)), echo.proxy_requests()) == (DENIED, [])


def test_an_agent_is_named_as_its_approval_names_it(api, sandbox, owner, person, agent, echo):
    app = api(sandbox.token(owner, client_id="mcp-host"))
    for number, each in enumerate((agent, app, person)):
        asked = each.invoke(echo, method="DELETE", relative_path=f"/things/{number}").json()
        name = person.get(f"/api/approvals/{asked['approval_request_id']}").json()["requester"]

        rule = person.add_rule("deny", caller=name)

        assert rule["caller"] == each.get("/api/me").json()["caller"]
        assert refusal(each.write(echo)) == DENIED
    assert echo.proxy_requests() == []


def test_an_agent_that_has_only_read_is_found_and_someone_elses_is_not(
    person, outsider, agent, tracker
):
    agent.read(tracker)
    caller = agent.get("/api/me").json()["caller"]
    name = f"Agent Key {caller[4:12]}"

    assert caller not in refused(outsider, caller=name)
    assert person.add_rule("deny", caller=name)["caller"] == caller


def test_a_condition_that_can_never_match_is_refused_at_its_field(person, agent, tracker, echo):
    mistakes = [
        {"user_service_id": "trakcer"},
        {"user_service_id": str(uuid4())},
        {"user_service_id": tracker.catalog_id},
        {"catalog_slug": "api-githb"},
        {"catalog_slug": "api-*"},
        {"catalog_slug": "plain-tracker", "user_service_id": echo.id},
        {"caller": "Agent Key 00000000"},
        {"caller": "key:648d44cd"},
        {"caller": "App Claude"},
        {"caller": agent.credential},
        {"tool_set": "service"},
        {"tool_set": "studio"},
        {"tool_set": "operations", "methods": ["DELETE"]},
        {"risk": "write", "methods": ["POST", "DELETE"]},
        {"risk": "read_only", "methods": ["PUT"]},
        {"path_pattern": "DELETE /issues/7"},
        {"path_pattern": "/issues/:id"},
        {"path_pattern": "/issues/<id>/comments"},
        {"path_pattern": "/api/v1/proxy/s/tracker/issues"},
    ]
    for mistake in mistakes:
        message = refused(person, **mistake)

        assert message.startswith(f"`{next(iter(mistake))}`"), mistake
        assert agent.credential not in message
    assert [rule["level"] for rule in person.get(RULES).json()["rules"]].count("owner") == 0


def test_a_list_takes_only_what_it_covers(api, sandbox, owner, person, organisation, shared, echo):
    machine = api(sandbox.key(organisation, services=[shared]))
    machine.write(shared)
    ApproverFactory(account=organisation.id, person=owner.id)
    caller = machine.get("/api/me").json()["caller"]

    assert "only its own" in refused(
        person, organisation_id=organisation.id, user_service_id=echo.id
    )
    assert "never see it" in refused(person, caller=caller)
    person.add_rule("deny", organisation_id=organisation.id, caller=f"Agent Key {caller[4:12]}")
    assert refusal(machine.write(shared, path="/other")) == DENIED


def test_while_nyxid_is_down_a_stored_name_stays_and_a_new_one_waits(sandbox, owner, person, echo):
    # Finding a rule needs NyxID once any organisation has one, as other tests' do.
    Rule.objects.filter(level="organisation").delete()
    path = f"{RULES}/{person.add_rule('ask', user_service_id=echo.id)['id']}"
    sandbox.fault(owner, "/keys", times=None, status=503, text="Down")

    assert person.patch(path, json={"decision": "deny"}).status_code == 200
    assert person.patch(path, json={"user_service_id": echo.slug}).status_code == 502
    assert person.get(path).json()["user_service_id"] == echo.id


def test_a_stored_rule_that_cannot_match_is_moved_but_not_saved_again(owner, person):
    rule = RuleFactory(holder=owner.id, decision="ask", caller="nobody")
    path = f"{RULES}/{rule.pk}"

    assert person.patch(path, json={"position": 2}).status_code == 200
    assert refusal(person.patch(path, json={"decision": "deny"})) == (400, "invalid_arguments")


def test_a_keys_id_from_before_a_new_secret_key_is_refused_until_it_calls_again(
    agent, person, echo
):
    agent.read(echo)
    rule = {"decision": "deny", "methods": ["PUT"], "caller": agent.get("/api/me").json()["caller"]}
    stored = Rule.objects.filter(pk=person.add_rule(**rule)["id"])
    change = Restore.objects.create(cause=Restore.Cause.SECRET_KEY, asks_until=timezone.now())
    stored.update(lost_caller=rule["caller"])

    try:
        assert "another id" in person.post("/api/policy-rules", json=rule).text
        # As when the earlier SECRET_KEY is put back.
        agent.read(echo)
        person.patch(f"/api/policy-rules/{stored.get().pk}", json=rule).raise_for_status()
    finally:
        change.delete()

    assert not stored.get().names_lost_caller
