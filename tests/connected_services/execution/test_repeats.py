from collections import Counter

from tests.support.client import outcome, refusal, replay_of
from tests.support.timing import at_once

HELD = (409, "DUPLICATE_OF_UNRESOLVED_CALL")


def test_the_same_key_and_request_give_the_first_call_in_either_mode(agent, tracker):
    first = agent.write(tracker, "One", idempotency_key="k").json()

    assert agent.write(tracker, "One", idempotency_key="k").json() == replay_of(first)
    typed = {"body": {"title": "One"}}
    assert agent.typed(tracker, "create_issue", typed, idempotency_key="k").json() == replay_of(
        first
    )
    assert len(tracker.requests()) == 1


def test_a_replay_asks_nyxid_nothing(agent, sandbox, owner, tracker):
    first = agent.write(tracker, idempotency_key="k").json()
    asked = sandbox.nyxid_requests(owner)

    assert agent.write(tracker, idempotency_key="k").json() == replay_of(first)
    assert sandbox.nyxid_requests(owner) == asked


def test_the_same_key_with_another_request_is_a_conflict(agent, tracker):
    agent.write(tracker, "One", idempotency_key="k")

    conflict = agent.write(tracker, "Two", idempotency_key="k")

    assert refusal(conflict) == (409, "tool_admission_conflict")
    assert len(tracker.proxy_requests()) == 1


def test_two_agents_of_one_owner_share_neither_keys_nor_calls(
    api, sandbox, owner, agent, person, outsider, tracker
):
    sibling = api(sandbox.key(owner, services=[tracker]))
    first = agent.write(tracker, "One", idempotency_key="k").json()

    assert outcome(sibling.write(tracker, "Two", idempotency_key="k")) == ("success", "applied")
    for stranger in (sibling, outsider):
        assert refusal(stranger.get(f"/api/calls/{first['call_id']}")) == (404, "CALL_NOT_FOUND")
        for action in ("cancel", "retry", "resume"):
            assert refusal(stranger.act(first, action)) == (404, "CALL_NOT_FOUND")
    assert person.call(first) == first


def test_an_identical_write_is_held_while_the_first_is_uncertain(agent, tracker, uncertain):
    for again in (
        agent.write(tracker),
        agent.write(tracker, idempotency_key="planned again"),
        agent.typed(tracker, "create_issue", {"body": {"title": "Fix the build"}}),
    ):
        assert refusal(again) == HELD
        assert again.json()["details"] == {"call_id": uncertain["call_id"]}
    assert len(tracker.proxy_requests()) == 1


def test_a_fresh_trace_id_does_not_disguise_a_duplicate(agent, tracker, uncertain):
    again = agent.write(tracker, headers={"X-Request-Id": "second-try"})

    assert refusal(again) == (409, "DUPLICATE_OF_UNRESOLVED_CALL")
    assert len(tracker.requests("POST")) == 1


def test_another_caller_is_held_too_but_not_told_the_id(api, sandbox, owner, tracker, uncertain):
    again = api(sandbox.key(owner, services=[tracker])).write(tracker)

    assert refusal(again) == HELD
    assert uncertain["call_id"] not in again.text


def test_an_identical_write_after_a_success_is_a_new_write(agent, tracker):
    agent.write(tracker)
    agent.write(tracker)

    assert len({issue["request_key"] for issue in tracker.records()}) == 2


def test_a_deliberate_repeat_waits_for_a_person_and_holds_the_next(
    agent, person, tracker, uncertain
):
    repeat = agent.write(tracker, repeat_of=uncertain["call_id"]).json()

    assert outcome(repeat) == ("approval_required", "not_started")
    assert refusal(agent.write(tracker, repeat_of=uncertain["call_id"])) == HELD
    assert len(tracker.requests()) == 1
    person.decide(repeat)
    assert outcome(agent.until(repeat)) == ("success", "applied")
    assert len(tracker.records()) == 2


def test_repeat_of_must_name_the_callers_own_identical_write(agent, person, tracker, uncertain):
    different = agent.write(tracker, "Another", repeat_of=uncertain["call_id"])
    not_theirs = person.write(tracker, repeat_of=uncertain["call_id"])

    assert refusal(different) == (409, "tool_admission_conflict")
    assert refusal(not_theirs) == (404, "CALL_NOT_FOUND")


def test_twenty_writes_at_once_under_one_key_make_one_request(api, sandbox, owner, tracker, stack):
    agent = api(sandbox.key(owner, services=[tracker]), stack.url)

    responses = at_once(*[lambda: agent.write(tracker, idempotency_key="k")] * 20)

    assert len({response.json()["call_id"] for response in responses}) == 1
    assert outcome(agent.until(responses[0].json())) == ("success", "applied")
    assert len(tracker.proxy_requests()) == 1


def test_twenty_writes_at_once_with_no_key_make_one_request(api, sandbox, owner, tracker, stack):
    agent = api(sandbox.key(owner, services=[tracker]), stack.url)
    # However late the last of them arrives, the first is still unresolved.
    tracker.fault("POST", drop="after")

    responses = at_once(*[lambda: agent.write(tracker, wait=50)] * 20)

    assert Counter(response.status_code for response in responses) == {200: 1, 409: 19}
    assert len(tracker.proxy_requests()) == 1
