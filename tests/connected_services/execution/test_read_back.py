from datetime import timedelta

import httpx
import pytest

from connected_services import limits
from connected_services.execution.checkpoints import Checkpoint
from connected_services.execution.sweep import sweep_calls
from connected_services.models import Call
from connected_services.tasks import advance_call
from tests.support.client import outcome
from tests.support.timing import age, paused

FOUND = ("success", "applied", "applied")
ABSENT = ("error", "not_applied", "not_applied")
UNKNOWN = ("uncertain", "may_have_changed", "unavailable")
BY_TITLE = {"marker": "title", "marker_source": "title", "record_created_at": "created_at"}


def finding(receipt):
    return *outcome(receipt), receipt["read_back"]


def unclear_write(agent, tracker, *, lands, **arguments):
    tracker.fault("POST", drop="after" if lands else "before")
    return agent.until(agent.write(tracker, **arguments).json())


def land(sandbox, agent, tracker):
    """Deliver at last the first request, which never reached the provider."""
    key = tracker.proxy_requests("POST")[0]["headers"]["idempotency-key"]
    httpx.post(
        f"{sandbox.url}/api/v1/proxy/s/{tracker.slug}/issues",
        json={"title": "Fix the build"},
        headers={"x-api-key": agent.credential, "idempotency-key": key},
        trust_env=False,
    ).raise_for_status()


def test_a_write_that_answers_too_slowly_is_found(agent, keyed_tracker, settings):
    settings.PROXY_TIMEOUT = 2
    keyed_tracker.fault("POST", delay_after=30)

    receipt = agent.until(agent.write(keyed_tracker).json())

    assert (finding(receipt), receipt["resource_id"]) == (FOUND, "1")
    assert [request["method"] for request in keyed_tracker.requests()] == ["POST", "GET"]


def test_absence_is_proof_where_the_provider_honours_our_key(agent, keyed_tracker):
    assert finding(unclear_write(agent, keyed_tracker, lands=False)) == ABSENT
    assert len(keyed_tracker.proxy_requests("POST")) == 1


def test_absence_proves_nothing_while_the_write_could_still_land(agent, tracker, profile):
    profile(reads_back=True)

    assert finding(unclear_write(agent, tracker, lands=False)) == UNKNOWN


def test_a_paged_list_is_read_to_its_end(agent, tracker, profile):
    profile(reads_back=True, read_back_query={"limit": 1}, honours_idempotency_key=True)
    for title in "abc":
        agent.write(tracker, title)

    assert finding(unclear_write(agent, tracker, lands=False)) == ABSENT
    assert len(tracker.requests("GET")) == 3


def test_advice_during_a_read_back_suits_a_set_without_get_call(agent, tracker, profile):
    profile(reads_back=True)
    tracker.fault("POST", drop="after")
    with paused(Checkpoint.DURING_READ_BACK, tracker) as arrival:
        agent.write(tracker, wait=0)
        call = arrival()
        path = f"/api/calls/{call['call_id']}"
        Call.objects.filter(pk=call["call_id"]).update(tool_set="operations")
        receipt = agent.get(path).json()

    assert receipt["read_back"] == "running"
    assert f"Ask again with GET {path}." in receipt["next_action"]
    assert finding(agent.until(call)) == FOUND


def test_a_record_on_a_later_page_is_found(agent, tracker, profile):
    profile(reads_back=True, read_back_query={"limit": 1})
    tracker.fault("POST", drop="after")
    with paused(Checkpoint.DURING_READ_BACK, tracker) as arrival:
        agent.write(tracker, wait=0)
        call = arrival()
        agent.write(tracker, "Newer")

    assert finding(agent.until(call)) == FOUND
    assert len(tracker.requests("GET")) == 2


@pytest.mark.parametrize(
    "flaw",
    [{"next_page": ""}, {"complete_when": ""}, {"marker": "misspelt"}, {"records": "misspelt"}],
    ids=str,
)
def test_a_partial_or_misread_list_proves_nothing(agent, tracker, profile, flaw):
    profile(reads_back=True, read_back_query={"limit": 1}, honours_idempotency_key=True, **flaw)
    for title in "ab":
        agent.write(tracker, title)

    assert finding(unclear_write(agent, tracker, lands=False)) == UNKNOWN


@pytest.mark.past_limit("READ_BACK_PAGES")
def test_an_endless_list_is_given_up(agent, keyed_tracker):
    page = {"items": [], "has_more": True, "next_cursor": "again"}
    keyed_tracker.fault("GET", times=None, respond={"json": page})

    assert finding(unclear_write(agent, keyed_tracker, lands=False)) == UNKNOWN
    assert len(keyed_tracker.requests("GET")) == limits.READ_BACK_PAGES


def test_a_failed_read_back_is_unavailable_and_is_not_repeated(agent, keyed_tracker):
    keyed_tracker.fault("GET", respond={"status": 500, "json": {"items": [], "has_more": False}})

    receipt = unclear_write(agent, keyed_tracker, lands=True)
    advance_call(receipt["call_id"])

    assert finding(agent.call(receipt)) == UNKNOWN
    assert len(keyed_tracker.requests("GET")) == 1


def test_rules_bind_a_read_back_too(agent, person, keyed_tracker):
    person.add_rule("deny", methods=["GET"])

    assert finding(unclear_write(agent, keyed_tracker, lands=True)) == UNKNOWN
    assert keyed_tracker.proxy_requests("GET") == []


def test_a_write_that_lands_after_its_read_back_is_not_doubled(agent, keyed_tracker, sandbox):
    first = unclear_write(agent, keyed_tracker, lands=False)
    assert finding(first) == ABSENT
    keyed_tracker.fault("POST", respond={"status": 429})
    assert outcome(agent.write(keyed_tracker)) == ("error", "not_applied")
    land(sandbox, agent, keyed_tracker)

    assert outcome(agent.write(keyed_tracker)) == ("success", "applied")
    assert [issue["request_key"] for issue in keyed_tracker.records()] == [first["call_id"]]


def test_a_retry_finds_a_write_that_landed_after_its_read_back(agent, keyed_tracker, sandbox):
    first = unclear_write(agent, keyed_tracker, lands=False)
    land(sandbox, agent, keyed_tracker)

    assert finding(agent.act(first, "retry").json()) == FOUND
    assert len(keyed_tracker.requests("POST")) == 1


@pytest.mark.parametrize(
    ("lands", "expected", "new_id"), [(True, FOUND, "2"), (False, UNKNOWN, None)]
)
def test_an_older_identical_record_is_not_this_write(
    agent, tracker, profile, lands, expected, new_id
):
    profile(reads_back=True, settles_after_seconds=0, **BY_TITLE)
    agent.write(tracker)

    receipt = unclear_write(agent, tracker, lands=lands)

    assert (finding(receipt), receipt["resource_id"]) == (expected, new_id)


def test_a_newer_lookalike_from_another_call_is_not_this_write(agent, tracker, profile):
    profile(reads_back=True, **BY_TITLE)
    tracker.fault("POST", drop="before")
    with paused(Checkpoint.DURING_READ_BACK, tracker) as arrival:
        agent.write(tracker, wait=0)
        call = arrival()
        agent.write(tracker, body={"title": "Fix the build", "body": "A different one"})

    assert finding(agent.until(call)) == UNKNOWN


def test_one_record_is_not_credited_to_two_unclear_twins(agent, person, tracker, profile):
    profile(reads_back=True, **BY_TITLE)
    first = unclear_write(agent, tracker, lands=False)
    tracker.fault("POST", drop="after")
    tracker.fault("GET", respond={"status": 500})
    repeat = agent.write(tracker, repeat_of=first["call_id"]).json()
    person.decide(repeat)
    assert finding(agent.until(repeat)) == UNKNOWN

    assert agent.act(first, "retry").status_code == 409
    assert finding(agent.call(first)) == UNKNOWN


def test_a_read_back_waits_for_the_settle_time_whatever_the_broker_repeats(agent, tracker, profile):
    profile(reads_back=True, settles_after_seconds=600)
    tracker.fault("POST", drop="before")
    call = agent.until(agent.write(tracker, wait=0).json(), "uncertain")

    advance_call(call["call_id"])
    assert (agent.call(call)["read_back"], tracker.requests()) == ("pending", [])

    age(call, timedelta(seconds=600))
    sweep_calls()
    assert finding(agent.until(call)) == ABSENT


def test_a_record_that_is_found_outranks_a_guess_made_meanwhile(agent, person, keyed_tracker):
    keyed_tracker.fault("POST", drop="after")
    with paused(Checkpoint.DURING_READ_BACK, keyed_tracker) as arrival:
        agent.write(keyed_tracker, wait=0)
        assert person.act(call := arrival(), "resolve", effect="not_applied").status_code == 200

    assert finding(agent.until(call, "success")) == FOUND


def test_the_shipped_profile_reads_back_a_typed_comment(api, sandbox, owner):
    tracker = sandbox.service(owner, honours_idempotency_key=True)
    agent = api(sandbox.key(owner, services=[tracker]))
    agent.write(tracker)
    tracker.fault("POST", drop="after")

    arguments = {"path_params": {"id": 1}, "body": {"body": "On it"}}
    receipt = agent.until(agent.typed(tracker, "create_comment", arguments).json())

    assert (finding(receipt), receipt["resource_id"]) == (FOUND, "1001")
