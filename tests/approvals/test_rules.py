"""Which rule decides a call."""

import pytest

from approvals.models import Rule
from tests.support.client import refusal
from tests.support.factories import RuleFactory


def decision(caller, service, **arguments):
    return caller.write(service, dry_run=True, **arguments).json()["decision"]


@pytest.fixture
def site_rule(operator):
    added = []

    def add(decision, service):
        added.append(operator.add_rule(decision, level="site", user_service_id=service.id)["id"])

    yield add
    Rule.objects.filter(pk__in=added).delete()


def test_only_destructive_calls_need_approval_at_first(agent, echo):
    decisions = [decision(agent, echo, method=method) for method in ("POST", "PUT", "DELETE")]

    assert decisions == ["allow", "allow", "ask"]


def test_a_denied_call_names_its_rule_and_reaches_nothing_in_either_mode(agent, person, tracker):
    rule = person.add_rule("deny", methods=["POST"], path_pattern="/issues")

    for response in (
        agent.write(tracker),
        agent.write(tracker, path="ISSUES//"),
        agent.write(tracker, path="/%69ssues", method="post"),
        agent.typed(tracker, "create_issue", {"body": {"title": "Typed"}}),
    ):
        assert refusal(response) == (403, "POLICY_DENIED")
        assert response.json()["details"]["rule"]["id"] == rule["id"]
    assert tracker.proxy_requests() == []


def test_a_dry_run_names_the_rule_and_asks_nobody(agent, person, tracker):
    rule = person.add_rule("ask", path_pattern="/issues*")

    preview = agent.write(tracker, dry_run=True).json()

    assert (preview["decision"], preview["rule"]["id"]) == ("ask", rule["id"])
    assert (person.get("/api/approvals").json()["approvals"], tracker.proxy_requests()) == ([], [])


@pytest.mark.parametrize(
    ("risk", "denied"),
    [
        ("write", ["POST", "PATCH"]),
        ("destructive", ["DELETE"]),
        ("any_change", ["POST", "PATCH", "DELETE"]),
    ],
)
def test_only_any_change_covers_both_writes_and_deletions(agent, person, echo, risk, denied):
    person.add_rule("deny", risk=risk)

    answers = {
        method: agent.invoke(echo, method=method, relative_path="/1", dry_run=True).json()
        for method in ("GET", "POST", "PATCH", "DELETE")
    }

    assert [method for method in answers if answers[method]["decision"] == "deny"] == denied


def test_the_first_match_in_a_list_counts(agent, person, echo):
    person.add_rule("allow", path_pattern="/drafts/*")
    person.add_rule("deny")

    assert decision(agent, echo, path="/drafts/1/parts") == "allow"
    assert decision(agent, echo, path="/invoices") == "deny"


@pytest.mark.parametrize(
    ("site", "organisations", "own", "expected"),
    [
        ("ask", "allow", "allow", "ask"),
        ("allow", "deny", "ask", "deny"),
        ("ask", "ask", "deny", "deny"),
    ],
)
def test_the_strictest_of_the_three_lists_wins(
    person, organisation, shared, site_rule, site, organisations, own, expected
):
    site_rule(site, shared)
    person.add_rule(organisations, organisation_id=organisation.id)
    person.add_rule(own)

    assert decision(person, shared) == expected


def test_an_organisations_rule_binds_its_services_whoever_calls(
    api, sandbox, person, organisation, shared, echo
):
    member = sandbox.user("Member")
    member.set_role(organisation, "member")
    person.add_rule("deny", organisation_id=organisation.id)

    assert decision(api(sandbox.token(member)), shared) == "deny"
    assert decision(api(sandbox.key(organisation, services=[shared])), shared) == "deny"
    assert decision(person, echo) == "allow"


def test_a_rule_needs_every_one_of_its_conditions(owner, agent, person, tracker):
    fits = {
        "user_service_id": tracker.id,
        "catalog_slug": "Plain-Tracker",
        "methods": ["PUT", "POST"],
        "path_pattern": "/iss*",
        "risk": "write",
        "tool_set": "services",
        "caller": agent.get("/api/me").json()["caller"],
    }
    misfits = dict.fromkeys(fits, "other") | {"methods": ["PUT"], "risk": "read_only"}
    for name, value in misfits.items():
        RuleFactory(holder=owner.id, **fits | {name: value})
    person.add_rule("ask", **fits | {"methods": ["put", "post"]})

    assert decision(agent, tracker) == "ask"
