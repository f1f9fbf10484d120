"""The whole gateway in this process, with what every NyxID offers: an access token, delegated
calls and authored requests."""

import json

import pytest

from tests.support.client import Api, outcome
from tests.support.studio import Studio, call, ending, request, workflow


@pytest.fixture
def person(db, worker, token):
    with Api(token.secret) as api:
        yield api


def arrivals(echo):
    return [(each.method, each.target) for each in echo.received]


def test_a_read_gives_the_services_answer(person, service, echo):
    echo.reply(body=[{"title": "Café"}])

    read = person.read(service, "/issues", query={"q": "a b"}).json()

    assert (read["status"], read["data"]) == ("succeeded", [{"title": "Café"}])
    assert arrivals(echo) == [("GET", "/base/issues?q=a%20b")]


def test_a_write_is_sent_once_under_a_repeated_key(person, service, echo):
    echo.reply(201, {"id": 7})

    first, again = (person.write(service, idempotency_key=service.id).json() for _ in range(2))

    assert (*outcome(first), first["resource_id"]) == ("success", "applied", "7")
    assert again["call_id"] == first["call_id"]
    assert json.loads(echo.only_request.body) == {"title": "Fix the build"}


def test_a_write_that_gets_no_answer_is_uncertain(person, service, echo):
    echo.hang_up()

    receipt = person.until(person.write(service).json())

    assert (receipt["status"], arrivals(echo)) == ("uncertain", [("POST", "/base/issues")])


def test_a_delete_is_sent_only_once_it_is_approved(person, service, echo):
    asked = person.invoke(service, method="DELETE", relative_path="/issues/7").json()
    assert (asked["status"], echo.received) == ("approval_required", [])

    person.decide(asked).raise_for_status()

    assert outcome(person.until(asked)) == ("success", "applied")
    assert arrivals(echo) == [("DELETE", "/base/issues/7")]


def test_a_bound_workflow_reads_and_then_writes(person, service, echo):
    echo.reply(body={"title": "Copy me"})
    text = workflow(
        call("read", request(service, "GET", "/issues/{n}"), {"path_params": {"n": "${input}"}}),
        call("copy", request(service, "POST"), {"body": {"title": "${steps.read.json.title}"}}),
    )

    run = Studio(person).bind(text, unattended=True).run("7")

    assert ending(run)[0] == "completed", run
    assert arrivals(echo) == [("GET", "/base/issues/7"), ("POST", "/base/issues")]
    assert json.loads(echo.received[1].body) == {"title": "Copy me"}
