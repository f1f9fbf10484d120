"""Cancel, retry and resolve."""

from connected_services.execution.checkpoints import Checkpoint
from connected_services.models import AuditEvent
from connected_services.tasks import advance_call
from tests.support.client import outcome, refusal
from tests.support.timing import at_once, paused

CANCELLED = ("cancelled", "not_applied")
CONFLICT = (409, "CALL_STATE_CONFLICT")
NOT_SAFE = (409, "RETRY_NOT_SAFE")


def refused_write(agent, tracker):
    tracker.fault("POST", nyxid_error=8004)
    return agent.write(tracker).json()


def test_a_cancel_just_before_the_claim_wins(agent, tracker):
    with paused(Checkpoint.BEFORE_CLAIM, tracker) as arrival:
        agent.write(tracker, wait=0)
        call = arrival()
        assert outcome(agent.act(call, "cancel")) == CANCELLED
    advance_call(call["call_id"])

    assert outcome(agent.act(call, "cancel")) == CANCELLED
    assert refusal(agent.act(call, "retry")) == CONFLICT
    assert tracker.proxy_requests() == []


def test_a_write_cancelled_in_flight_still_gets_its_result(agent, person, tracker):
    with paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        agent.write(tracker, wait=0)
        assert outcome(person.act(call := arrival(), "cancel")) == ("running", "may_have_changed")

    assert outcome(agent.until(call)) == ("success", "applied")
    assert refusal(agent.act(call, "cancel")) == CONFLICT


def test_a_write_cancelled_in_flight_and_not_found_is_never_sent_again(agent, keyed_tracker):
    keyed_tracker.fault("POST", drop="before")
    with paused(Checkpoint.BEFORE_SAVE, keyed_tracker) as arrival:
        agent.write(keyed_tracker, wait=0)
        agent.act(call := arrival(), "cancel")

    assert outcome(agent.until(call)) == CANCELLED
    assert refusal(agent.act(call, "retry")) == CONFLICT


def test_a_retry_reads_back_first_and_keeps_the_provider_key(agent, keyed_tracker):
    keyed_tracker.fault("POST", drop="before")
    call = agent.until(agent.write(keyed_tracker).json())

    assert outcome(agent.act(call, "retry")) == ("success", "applied")

    sent = keyed_tracker.proxy_requests()
    assert [request["method"] for request in sent] == ["POST", "GET", "GET", "POST"]
    assert sent[0]["headers"]["idempotency-key"] == sent[3]["headers"]["idempotency-key"]


def test_an_uncertain_write_is_not_retried_on_a_guess(agent, tracker, uncertain):
    assert refusal(agent.act(uncertain, "retry")) == NOT_SAFE
    assert len(tracker.proxy_requests()) == 1


def test_a_retry_does_not_overtake_a_read_back(agent, keyed_tracker):
    keyed_tracker.fault("POST", drop="before")
    with paused(Checkpoint.DURING_READ_BACK, keyed_tracker) as arrival:
        agent.write(keyed_tracker, wait=0)

        assert refusal(agent.act(arrival(), "retry")) == CONFLICT


def test_retries_at_once_send_one_write(api, sandbox, owner, tracker, stack):
    agent = api(sandbox.key(owner, services=[tracker]), stack.url)
    call = agent.until(refused_write(agent, tracker))

    responses = at_once(*[lambda: agent.act(call, "retry")] * 8)

    assert [response.status_code for response in responses].count(409) == 7
    assert outcome(agent.until(call)) == ("success", "applied")
    assert len(tracker.requests()) == 1


def test_of_two_failed_twins_only_one_can_be_retried(agent, tracker):
    first, second = refused_write(agent, tracker), refused_write(agent, tracker)

    assert outcome(agent.act(first, "retry")) == ("success", "applied")
    assert refusal(agent.act(second, "retry")) == NOT_SAFE
    assert len(tracker.records()) == 1


def test_a_retry_is_held_behind_an_uncertain_twin(agent, tracker):
    failed = refused_write(agent, tracker)
    tracker.fault("POST", drop="after")
    agent.write(tracker)

    assert refusal(agent.act(failed, "retry")) == (409, "DUPLICATE_OF_UNRESOLVED_CALL")


def test_a_retry_meets_todays_rules(agent, person, tracker):
    call = refused_write(agent, tracker)
    person.add_rule("deny")

    assert outcome(agent.act(call, "retry")) == ("denied", "not_applied")
    assert tracker.requests() == []


def test_the_owner_cannot_lend_their_credential_to_an_agents_call(agent, person, tracker):
    call = refused_write(agent, tracker)

    for action in ("retry", "resume"):
        assert refusal(person.act(call, action)) == (403, "credential_denied")


def test_a_person_resolves_once_and_the_audit_says_who(agent, person, owner, uncertain):
    resolved = person.act(uncertain, "resolve", effect="applied", resource_id="1").json()

    assert (*outcome(resolved), resolved["resource_id"]) == ("success", "applied", "1")
    assert AuditEvent.objects.get(call_id=uncertain["call_id"], event="resolved").actor == owner.id
    assert refusal(person.act(uncertain, "resolve", effect="not_applied")) == CONFLICT


def test_a_write_resolved_as_not_applied_can_be_retried(agent, person, tracker, profile):
    profile(reads_back=True)
    tracker.fault("POST", drop="before")
    call = agent.until(agent.write(tracker).json())

    assert outcome(person.act(call, "resolve", effect="not_applied")) == ("error", "not_applied")
    assert outcome(agent.act(call, "retry")) == ("success", "applied")
    assert len(tracker.records()) == 1


def test_only_the_owner_resolves_and_only_with_a_clear_finding(agent, person, outsider, uncertain):
    assert refusal(agent.act(uncertain, "resolve", effect="applied")) == (403, "PERSON_REQUIRED")
    assert refusal(outsider.act(uncertain, "resolve", effect="applied")) == (404, "CALL_NOT_FOUND")
    assert refusal(person.act(uncertain, "resolve", effect="maybe")) == (400, "invalid_arguments")
    assert agent.call(uncertain) == uncertain
