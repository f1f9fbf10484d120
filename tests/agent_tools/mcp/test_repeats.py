"""Over MCP, a write without a key is not sent again straight after it has succeeded."""

import pytest

from connected_services import limits
from tests.support.mcp import message
from tests.support.timing import age


@pytest.fixture
def write(agent, tracker):
    def write(title="Toner", by=agent, **extra):
        route = {"user_service_id": tracker.id, "method": "POST", "relative_path": "/issues"}
        arguments = route | {"body": {"title": title}} | extra
        call = message("tools/call", name="nyxid_invoke_operation", arguments=arguments)
        response = by.post("/mcp", json=call, headers={"Prefer": "wait=30"})
        return response.json()["result"]["structuredContent"]

    return write


def test_a_repeat_is_refused_with_what_the_first_made(write, agent, tracker):
    first = write()
    agent.read(tracker)

    assert write(dry_run=True)["held_as_duplicate"]
    second = write()

    assert second["code"] == "WRITE_REPEATED"
    assert second["details"] == {name: first[name] for name in ("call_id", "identifiers")}
    assert len(tracker.records("issues")) == 1


def test_a_second_is_sent_under_a_key_over_rest_or_for_another_caller(
    write, agent, person, tracker
):
    write()

    write(idempotency_key="second")
    agent.write(tracker, "Toner")
    write(by=person)

    assert len(tracker.records("issues")) == 4


def test_a_person_is_asked_about_one_that_is_meant(write):
    assert write(repeat_of=write()["call_id"])["status"] == "approval_required"


@pytest.mark.parametrize(("between", "sent"), [("Paper", 2), ("", 1)])
def test_only_a_write_that_changed_something_makes_it_a_new_one(write, tracker, between, sent):
    write(), write(between), write()

    assert [issue["title"] for issue in tracker.records("issues")].count("Toner") == sent


def test_a_write_that_failed_can_be_tried_again(write, tracker):
    tracker.fault(respond={"status": 429, "json": {}})

    assert [write()["status"], write()["status"]] == ["error", "success"]


@pytest.mark.past_limit("REPEAT_WINDOW")
def test_later_it_is_a_new_write(write):
    age(write(), by=limits.REPEAT_WINDOW)

    assert write()["status"] == "success"


def test_an_update_is_sent_again(write):
    update = {"method": "PATCH", "relative_path": f"/issues/{write()['resource_id']}"}

    assert [write(**update)["status"] for _ in range(2)] == ["success", "success"]
