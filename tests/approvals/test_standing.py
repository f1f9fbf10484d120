"""A standing approval covers later calls of one operation, and nothing else."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from django.utils import timezone

from approvals import limits
from approvals.models import StandingApproval
from connected_services.execution import restored
from connected_services.models import AuditEvent
from tests.support.client import refusal

HOUR = {"seconds": 3600, "calls": 20}
ASKS = "approval_required"
REFUSED = (409, "STANDING_APPROVAL_REFUSED")
_numbers = count()


def comment(agent, service, path="/issues/7/comments", **arguments):
    return agent.write(service, f"Comment {next(_numbers)}", path, **arguments).json()


def grant(person, agent, service, **terms):
    asked = comment(agent, service)
    person.decide(asked, standing=HOUR | terms).raise_for_status()
    assert agent.until(asked)["status"] == "success"
    return f"/api/standing-approvals/{asked['approval_request_id']}"


@pytest.fixture(autouse=True)
def rule(person):
    return person.add_rule("ask", risk="any_change")


def test_it_covers_so_many_calls_and_each_use_is_audited(agent, person, owner, echo):
    grant(person, agent, echo, calls=2)
    first = comment(agent, echo, "/issues/8/comments")
    (listed,) = person.get("/api/standing-approvals").json()["standing_approvals"]

    assert (listed["scope"], listed["used"]) == ("POST /issues/{id}/comments", 1)
    later = [comment(agent, echo) for _ in "ab"]
    assert [each["status"] for each in (first, *later)] == ["success", "success", ASKS]
    assert len(echo.proxy_requests()) == 3
    events = AuditEvent.objects.filter(approval_id=listed["id"], event__startswith="standing")
    assert [(e.event, e.actor, e.call_id and str(e.call_id)) for e in events.order_by("id")] == [
        ("standing_granted", owner.id, None),
        ("standing_used", owner.id, first["call_id"]),
        ("standing_used", owner.id, later[0]["call_id"]),
    ]


def test_it_covers_no_other_agent_account_or_operation(
    api, sandbox, owner, agent, person, echo, tracker
):
    grant(person, agent, echo)
    other_agent = api(sandbox.key(owner, services=[echo]))

    others = [
        comment(other_agent, echo),
        comment(agent, tracker),
        comment(agent, echo, method="PUT"),
        *(
            comment(agent, echo, path)
            for path in ("/issues/7", "/issues/all/comments", "/issues/7/comments/1")
        ),
    ]

    assert {each["status"] for each in others} == {ASKS}


def test_it_covers_a_typed_operation(agent, person, tracker):
    def create(title):
        return agent.typed(tracker, "create_issue", {"body": {"title": title}}).json()

    person.decide(create("First"), standing=HOUR)

    assert create("Second")["status"] == "success"
    assert agent.write(tracker, "Delegated").json()["status"] == ASKS


def test_it_ends_when_it_expires_or_is_withdrawn(agent, person, outsider, echo):
    address = grant(person, agent, echo)
    assert [each.delete(address).status_code for each in (agent, outsider)] == [403, 404]
    assert [person.delete(address).status_code for _ in "ab"] == [204, 204]

    address = grant(person, agent, echo)
    StandingApproval.objects.filter(pk=address[-36:]).update(expires_at=timezone.now())

    assert comment(agent, echo)["status"] == ASKS
    assert person.get("/api/standing-approvals").json()["standing_approvals"] == []


def test_it_overrides_no_deny_budget_or_other_approver(agent, person, echo, approver):
    grant(person, agent, echo)

    for stricter, expected in [
        ({"decision": "deny", "position": 1}, "POLICY_DENIED"),
        ({"decision": "ask", "position": 1, "approvers": [approver.subject]}, ASKS),
        # Even a budget that the asking rule comes before.
        ({"decision": "deny", "over": {"calls": 0, "seconds": 60}}, ASKS),
    ]:
        added = person.add_rule(**stricter)
        answer = comment(agent, echo)
        assert answer.get("status", answer.get("code")) == expected
        person.delete(f"/api/policy-rules/{added['id']}")

    assert len(echo.proxy_requests()) == 1
    assert comment(agent, echo)["status"] == "success"


def test_an_admin_can_give_one_and_a_member_cannot(team):
    team.admin.add_rule("ask", organisation_id=team.id)
    assert team.member.decide(comment(team.agent, team.service), standing=HOUR).status_code == 403

    grant(team.admin, team.agent, team.service)

    assert comment(team.agent, team.service)["status"] == "success"


def test_one_of_several_approvers_cannot_give_one(agent, person, echo, approver, second_approver):
    person.add_rule(
        "ask", position=1, approvers=[approver.subject, second_approver.subject], approvals_needed=2
    )
    asked = comment(agent, echo)

    assert refusal(approver.decide(asked, standing=HOUR)) == REFUSED
    assert second_approver.decide(asked).json()["status"] == "pending"
    assert refusal(approver.decide(asked, standing=HOUR)) == REFUSED


def test_it_covers_no_repeat(agent, person, tracker):
    person.decide(first := agent.write(tracker, "First").json(), standing=HOUR)
    agent.until(first)
    tracker.fault("POST", drop="after")
    lost = agent.write(tracker, "Lost").json()

    repeat = agent.write(tracker, "Lost", repeat_of=lost["call_id"]).json()

    assert (lost["status"], repeat["status"]) == ("uncertain", ASKS)
    assert refusal(person.decide(repeat, standing=HOUR)) == REFUSED


@pytest.mark.past_limit("STANDING_PERIOD", "STANDING_CALLS")
def test_bad_terms_decide_nothing(agent, person, echo):
    asked = comment(agent, echo)

    for terms in (
        {"seconds": 60},
        HOUR | {"calls": 0},
        HOUR | {"calls": limits.STANDING_CALLS + 1},
        HOUR | {"seconds": limits.STANDING_PERIOD.total_seconds() + 1},
    ):
        assert person.decide(asked, standing=terms).status_code == 400
    assert person.decide(asked, approved=False, standing=HOUR).status_code == 400
    assert agent.call(asked)["status"] == ASKS


def test_it_covers_nothing_in_the_operations_set(agent, person, tracker):
    typed = agent.typed(tracker, "create_issue", {"body": {"title": "Typed"}}).json()
    person.decide(typed, standing=HOUR)
    found = agent.get(
        "/api/tools/operations", params={"service": tracker.id, "query": "create issue"}
    )

    address = f"/api/tools/operations/{found.json()['tools'][0]['name']}"
    asked = agent.post(address, json={"body": {"title": "Opaque"}}).json()

    assert asked["status"] == ASKS
    assert refusal(person.decide(asked, standing=HOUR)) == REFUSED


def test_it_covers_no_write_while_writes_are_held(agent, person, echo, monkeypatch):
    grant(person, agent, echo)

    monkeypatch.setattr(restored, "reason_to_ask", lambda call: "The gateway was restored.")

    assert comment(agent, echo)["status"] == ASKS


def test_it_is_exact_under_a_race(api, stack, sandbox, owner, echo):
    person = api(sandbox.token(owner), stack.url)
    agent = api(sandbox.key(owner, services=[echo]), stack.url)
    person.add_rule("ask")
    grant(person, agent, echo, calls=3)

    with ThreadPoolExecutor(10) as pool:
        made = list(pool.map(lambda _: comment(agent, echo), range(10)))

    assert Counter(agent.until(each, "success", ASKS)["status"] for each in made) == {
        "success": 3,
        ASKS: 7,
    }
    assert len(echo.proxy_requests()) == 4
