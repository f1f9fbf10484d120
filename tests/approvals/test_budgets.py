"""A rule's `over` matches only the call that would take its agent beyond a budget."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import count

import pytest
from django.db.models import F

from approvals import limits
from connected_services.execution import budgets
from connected_services.models import Spend
from foundation.media_types import FORM
from tests.support.client import Api, outcome, refusal

DENIED = (403, "POLICY_DENIED")
TWO_CALLS = {"calls": 2, "seconds": 3600}
DAILY_SUM = {"sum": "body.amount", "max": 500, "seconds": 86400}
_numbers = count()


def pay(agent, service, amount=1, **arguments):
    body = {"amount": amount, "number": next(_numbers)}
    return agent.write(service, path="/payments", body=body, **arguments)


def status(response):
    return response.json().get("status") or response.json()["code"]


def test_each_agent_has_its_own_budget_of_calls(api, sandbox, owner, agent, person, echo):
    rule = person.add_rule("deny", methods=["GET"], over=TWO_CALLS)
    assert rule["over"] == TWO_CALLS

    assert [agent.read(echo).status_code for _ in range(4)] == [200, 200, 403, 403]
    assert "beyond a budget of 2 calls per hour" in agent.read(echo).json()["message"]
    assert status(pay(agent, echo)) == "success"
    assert api(sandbox.key(owner, services=[echo])).read(echo).status_code == 200
    assert len(echo.proxy_requests()) == 4


def test_the_period_slides(agent, person, echo):
    rule = person.add_rule("deny", over=TWO_CALLS)
    first, _ = pay(agent, echo).json(), pay(agent, echo)

    older = F("charged_at") - timedelta(seconds=3601)
    Spend.objects.filter(call=first["call_id"]).update(charged_at=older)

    assert [status(pay(agent, echo)) for _ in range(2)] == ["success", "POLICY_DENIED"]
    assert Spend.objects.filter(rule=rule["id"]).count() == 2


def test_a_sum_is_exact_in_any_encoding(agent, person, echo):
    over = DAILY_SUM | {"max": 0.3}
    assert person.add_rule("deny", over=over)["over"] == over

    assert status(pay(agent, echo, 0.1)) == "success"
    assert refusal(pay(agent, echo, 0.21)) == DENIED
    assert status(pay(agent, echo, 0.2, headers={"Content-Type": FORM})) == "success"
    assert refusal(pay(agent, echo, 1e-30)) == DENIED
    assert len(echo.proxy_requests()) == 2


@pytest.mark.parametrize("amount", [None, -1, "five", True, [5]])
def test_an_amount_that_is_no_amount_is_over_budget(agent, person, echo, amount):
    person.add_rule("deny", over=DAILY_SUM)

    response = pay(agent, echo, amount)

    assert refusal(response) == DENIED
    assert "missing, negative or no number" in response.json()["message"]
    assert echo.proxy_requests() == []


def test_no_item_of_a_total_is_missing_or_negative(agent, person, echo):
    person.add_rule("deny", over=DAILY_SUM | {"sum": "sum(body.amount[].net)"})

    assert refusal(pay(agent, echo, [{"net": 9000}, {"net": -9000}])) == DENIED
    assert refusal(pay(agent, echo, [{"net": 1}, {"gross": 9000}])) == DENIED
    for headers in ({}, {"Content-Type": FORM}):
        assert status(pay(agent, echo, [{"net": 200}, {"net": 50}], headers=headers)) == "success"
    assert refusal(pay(agent, echo, [{"net": 1}])) == DENIED


def test_an_amount_too_small_to_write_out_is_over_budget(agent, person, echo):
    person.add_rule("deny", over=DAILY_SUM)

    assert refusal(pay(agent, echo, "1e-9999999", headers={"Content-Type": FORM})) == DENIED


def test_an_amount_in_text_is_over_budget_and_counts_if_approved(agent, person, echo):
    person.add_rule("ask", over=DAILY_SUM)
    asked = pay(agent, echo, "450").json()

    assert "the amount is text" in person.decide(asked).json()["why"]
    assert agent.until(asked)["status"] == "success"
    assert [status(pay(agent, echo, n)) for n in (51, 50)] == ["approval_required", "success"]


def test_an_uncertain_write_counts_and_a_refused_one_does_not(agent, person, tracker):
    person.add_rule("deny", methods=["POST"], over=TWO_CALLS)
    for title in "abc":
        refused = agent.write(tracker, body={"not a title": title})
        assert outcome(refused) == ("error", "not_applied")

    tracker.fault("POST", drop="after")
    assert outcome(agent.write(tracker, "Lost")) == ("uncertain", "may_have_changed")
    assert status(agent.write(tracker, "Second")) == "success"
    assert refusal(agent.write(tracker, "Third")) == DENIED


def test_a_replay_and_a_dry_run_take_nothing(agent, person, tracker):
    person.add_rule("deny", over=TWO_CALLS | {"calls": 1})

    assert agent.write(tracker, dry_run=True).json()["decision"] == "allow"
    assert [status(agent.write(tracker, idempotency_key="once")) for _ in "ab"] == ["success"] * 2
    assert agent.write(tracker, "Next", dry_run=True).json()["decision"] == "deny"
    assert len(tracker.requests()) == 1


def test_a_call_counts_once_it_is_approved(agent, person, echo):
    person.add_rule("ask", over=DAILY_SUM)
    large, refused = pay(agent, echo, 600).json(), pay(agent, echo, 700).json()
    person.decide(refused, approved=False)
    assert status(pay(agent, echo, 10)) == "success"

    person.decide(large)

    assert agent.until(large)["status"] == "success"
    assert status(pay(agent, echo, 10)) == "approval_required"


def test_an_approval_does_not_lift_a_budget_that_denies(agent, person, echo):
    person.add_rule("deny", over=DAILY_SUM)
    person.add_rule("ask", when="body.amount > `100`")
    asked = [pay(agent, echo, 300).json() for _ in "ab"]

    for each in asked:
        person.decide(each)

    assert sorted(agent.until(each)["status"] for each in asked) == ["denied", "success"]
    assert len(echo.proxy_requests()) == 1


def test_going_beyond_a_budget_escapes_no_later_rule(agent, person, echo, approver):
    person.add_rule("ask", over={"calls": 0, "seconds": 3600})
    person.add_rule("deny", when="body.amount > `9000`")
    person.add_rule("ask", when="body.amount > `100`", approvers=[approver.subject])
    person.add_rule("allow")

    assert refusal(pay(agent, echo, 9001)) == DENIED
    assert status(pay(agent, echo, 5)) == "approval_required"
    large = pay(agent, echo, 5000).json()
    assert status(person.decide(large)) == "pending"
    assert echo.proxy_requests() == []
    approver.decide(large)
    assert agent.until(large)["status"] == "success"


def test_an_approver_is_told_of_a_budget_that_an_earlier_rule_hides(agent, person, echo):
    person.add_rule("ask")
    person.add_rule("deny", over=DAILY_SUM)

    why = person.decide(pay(agent, echo, 501).json(), approved=False).json()["why"]

    assert why.endswith("It is beyond a budget of 500 in body.amount per day.")


def test_a_call_that_an_earlier_rule_allows_still_counts(agent, person, echo):
    person.add_rule("allow", when="body.amount < `300`")
    person.add_rule("deny", over=DAILY_SUM)

    assert status(pay(agent, echo, 299)) == "success"
    assert refusal(pay(agent, echo, 300)) == DENIED


@pytest.mark.parametrize("send", [pay, Api.read])
def test_a_call_that_is_overtaken_is_judged_again(agent, person, echo, monkeypatch, send):
    person.add_rule("deny", over=TWO_CALLS | {"calls": 1})
    judge = budgets.charge_of

    def overtaken(*arguments):
        monkeypatch.setattr(budgets, "charge_of", judge)
        with ThreadPoolExecutor() as other:
            assert other.submit(agent.read, echo).result().status_code == 200
        return judge(*arguments)

    monkeypatch.setattr(budgets, "charge_of", overtaken)

    assert refusal(send(agent, echo)) == DENIED
    assert len(echo.proxy_requests()) == 1


@pytest.mark.past_limit("BUDGET_PERIOD", "BUDGET_CALLS", "BUDGET_DIGITS")
@pytest.mark.parametrize(
    "over",
    [
        {"calls": 2},
        {"seconds": 60},
        {"calls": 2, "sum": "body.amount", "max": 5, "seconds": 60},
        {"calls": 2, "seconds": 0},
        {"calls": 2, "seconds": 60, "per": "agent"},
        {"calls": limits.BUDGET_CALLS + 1, "seconds": 60},
        {"calls": 2, "seconds": limits.BUDGET_PERIOD.total_seconds() + 1},
        DAILY_SUM | {"max": -1},
        DAILY_SUM | {"max": 10**limits.BUDGET_DIGITS},
        DAILY_SUM | {"sum": "amount"},
        DAILY_SUM | {"sum": "body.items[].price"},
        20,
    ],
)
def test_a_bad_budget_is_refused(person, over):
    response = person.post("/api/policy-rules", json={"decision": "deny", "over": over})

    assert response.status_code == 400
    assert "over" in response.text


def test_a_budget_is_kept_cleared_and_never_allows(person):
    address = f"/api/policy-rules/{person.add_rule('deny', over=DAILY_SUM)['id']}"

    assert person.patch(address, json={"decision": "allow"}).status_code == 400
    assert person.patch(address, json={"decision": "ask"}).json()["over"] == DAILY_SUM
    assert person.patch(address, json={"over": TWO_CALLS}).json()["over"] == TWO_CALLS
    assert person.patch(address, json={"over": None}).json()["over"] is None


@pytest.mark.parametrize(
    ("send", "over"),
    [
        (partial(pay, amount=70), DAILY_SUM),
        (Api.read, TWO_CALLS | {"calls": 7}),
    ],
)
def test_it_is_exact_under_a_race(api, stack, sandbox, owner, echo, send, over):
    api(sandbox.token(owner), stack.url).add_rule("deny", over=over)
    agent = api(sandbox.key(owner, services=[echo]), stack.url)

    with ThreadPoolExecutor(16) as pool:
        answers = Counter(pool.map(lambda _: send(agent, echo).status_code, range(24)))

    assert answers == {200: 7, 403: 17}
    assert len(echo.proxy_requests()) == 7
