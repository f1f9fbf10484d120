"""Raising a risk lets nothing out that would have been stopped."""

import pytest

from tests.support.contracts import refused_unsent
from tests.support.factories import ProfileFactory
from tests.support.studio import Studio, call, ok, request, workflow


@pytest.mark.parametrize(("method", "risk"), [("POST", "write"), ("GET", "read_only")])
def test_a_rule_on_the_lower_risk_still_denies(agent, person, owner, tracker, method, risk):
    person.add_rule("deny", risk=risk)
    ProfileFactory(owner=owner.id, method=method, risk="destructive")

    response = agent.invoke(tracker, method=method, relative_path="/issues")

    assert refused_unsent(response, tracker) == (403, "POLICY_DENIED")


def test_a_call_that_was_granted_as_a_read_asks_once_it_writes(person, owner, tracker):
    member = Studio(person).bind(workflow(call("list", request(tracker))))
    ProfileFactory(owner=owner.id, method="GET", risk="write")

    run = member.start()

    (step,) = run.paused_steps()
    assert tracker.proxy_requests() == []
    ok(run.answer(step))
    assert run.until()["summary"]["status"] == "completed"
