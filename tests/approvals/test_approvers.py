"""A rule says who approves, and how many of them."""

import pytest

from approvals import limits, quorums
from approvals.models import Approval, KnownAdmin
from connected_services.models import AuditEvent
from tests.support.client import refusal
from tests.support.factories import ContactFactory

NOT_YOURS = (403, "APPROVAL_NOT_YOURS")


def test_it_waits_for_as_many_as_the_rule_needs(
    agent, person, outsider, tracker, approver, second_approver, owner
):
    named = [approver.address.upper(), second_approver.subject, approver.subject]
    rule = person.add_rule("ask", approvers=named, approvals_needed=2)
    assert rule["approvers"] == [approver.subject, second_approver.subject]
    asked = agent.write(tracker).json()

    assert refusal(person.decide(asked)) == NOT_YOURS
    assert outsider.decide(asked).status_code == 404
    for _ in range(2):
        approval = approver.decide(asked, reason="Fine by me").json()
    assert approval["status"] == "pending"
    assert approval["quorums"] == [
        {
            "approvers": rule["approvers"],
            "admins_of": "",
            "needed": 2,
            "approved_by": [approver.subject],
        }
    ]
    assert (agent.call(asked)["status"], tracker.requests()) == ("approval_required", [])

    assert second_approver.decide(asked).json()["status"] == "approved"
    assert agent.until(asked)["status"] == "success"
    assert len(tracker.requests()) == 1
    events = AuditEvent.objects.filter(call_id=asked["call_id"]).exclude(actor="").order_by("id")
    assert list(events.values_list("event", "actor")) == [
        ("approved_in_part", approver.subject),
        ("approved", second_approver.subject),
    ]


@pytest.mark.parametrize("denier", ["second_approver", "person", "approver"])
def test_any_one_denial_ends_it(request, agent, person, tracker, approver, second_approver, denier):
    person.add_rule(
        "ask", approvers=[approver.subject, second_approver.subject], approvals_needed=2
    )
    asked = agent.write(tracker).json()
    approver.decide(asked)

    request.getfixturevalue(denier).decide(asked, approved=False)

    assert refusal(second_approver.decide(asked)) == (409, "APPROVAL_ALREADY_CLOSED")
    assert (agent.call(asked)["status"], tracker.requests()) == ("denied", [])


def test_an_organisations_rule_asks_its_admins(team):
    team.admin.add_rule("ask", organisation_id=team.id)
    # The site's rule asks about it too, and names nobody.
    asked = team.agent.invoke(team.service, method="DELETE", relative_path="/things/1").json()

    assert refusal(team.member.decide(asked)) == NOT_YOURS
    approval = Approval.objects.get(pk=asked["approval_request_id"])
    assert quorums.people_asked(approval) == [team.admin.subject]
    listed = team.second_admin.get("/api/approvals").json()["approvals"]
    assert [each["id"] for each in listed] == [str(approval.pk)]
    assert team.second_admin.decide(asked).json()["status"] == "approved"
    assert team.agent.until(asked)["status"] == "success"


def test_nyxid_says_who_is_an_admin_at_the_moment_of_deciding(team, approver):
    team.admin.add_rule("ask", organisation_id=team.id)
    asked = team.agent.write(team.service).json()

    KnownAdmin.objects.create(person=approver.subject, organisation_id=team.id)

    assert approver.decide(asked).status_code == 404
    assert not KnownAdmin.objects.filter(person=approver.subject).exists()
    assert team.agent.call(asked)["status"] == "approval_required"


def test_a_named_member_does_not_approve_their_own_agents_call(team, approver):
    named = [team.member.subject, approver.subject]
    rule = team.admin.add_rule("ask", organisation_id=team.id, approvers=named)
    asked = team.agent.write(team.service).json()

    assert refusal(team.member.decide(asked)) == NOT_YOURS
    assert team.admin.decide(asked).status_code == 404
    assert approver.decide(asked).json()["status"] == "approved"

    team.admin.patch(f"/api/policy-rules/{rule['id']}", json={"approvals_needed": 2})
    assert refusal(team.agent.write(team.service, "Next")) == (403, "APPROVAL_NO_APPROVER")


def test_each_list_that_asks_gets_its_answer(team):
    team.admin.add_rule("ask", organisation_id=team.id)
    team.member.add_rule("ask")
    asked = team.agent.write(team.service).json()

    assert team.admin.decide(asked).json()["status"] == "pending"
    assert team.second_admin.decide(asked).json()["status"] == "pending"
    assert team.member.decide(asked).json()["status"] == "approved"
    assert team.agent.until(asked)["status"] == "success"


def test_a_rule_made_while_it_waited_asks_its_own_approvers(team):
    team.member.add_rule("ask")
    asked = team.agent.write(team.service).json()
    team.admin.add_rule("ask", organisation_id=team.id)

    team.member.decide(asked)

    again = team.agent.until(asked, "approval_required", "success")
    assert again["approval_request_id"] != asked["approval_request_id"]
    assert team.service.proxy_requests() == []


def test_deciding_several_decides_none_if_one_is_not_theirs(agent, person, tracker, echo, approver):
    person.add_rule("ask", user_service_id=echo.id, approvers=[approver.subject])
    person.add_rule("ask")
    asked = [agent.write(each).json() for each in (tracker, echo)]

    ids = [each["approval_request_id"] for each in asked]
    response = person.post("/api/approvals/decide", json={"approved": True, "ids": ids})

    assert refusal(response) == NOT_YOURS
    assert {agent.call(each)["status"] for each in asked} == {"approval_required"}


@pytest.mark.past_limit("APPROVERS_PER_RULE")
def test_approvers_who_could_not_approve_are_refused(person, approver, organisation):
    crowd = [
        ContactFactory(subject=f"{approver.subject}-{n}").pk
        for n in range(limits.APPROVERS_PER_RULE + 1)
    ]

    for rule, cause in [
        ({"approvers": ["nobody@example.test"]}, "has not signed in"),
        ({"approvers": [organisation.id]}, "has not signed in"),
        (
            {"approvers": [approver.subject, approver.address], "approvals_needed": 2},
            "more than there are",
        ),
        ({"approvals_needed": 2}, "more than there are"),
        ({"approvals_needed": 0}, "greater than or equal to 1"),
        ({"approvers": [approver.subject], "decision": "deny"}, "Only a rule that asks"),
        ({"approvers": crowd}, "no more than 50"),
    ]:
        response = person.post("/api/policy-rules", json={"decision": "ask"} | rule)
        assert (response.status_code, cause in response.text) == (400, True), response.text
