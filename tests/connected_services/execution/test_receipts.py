import json

import httpx
import pytest

from connected_services.execution.checkpoints import Checkpoint
from connected_services.execution.outcomes import receipt_for
from connected_services.nyxid.transport import Answer, Body
from connected_services.proto.contracts_pb2 import Profile
from tests.support.client import outcome
from tests.support.timing import messages_lost, paused

UNCERTAIN = ("uncertain", "may_have_changed")
FAILED = ("error", "not_applied")
DENIED = ("denied", "not_applied")
NYXID_CODES = {
    DENIED: [1002, 7001, 8103, 9000, 9008, 9009, 9011],
    UNCERTAIN: [1006, 1007, 8001, 8002, 9016, 11403, 11406, 12800],
    FAILED: [
        *(1000, 1001, 1003, 1004, 1008, 2001, 3002, 8004),
        *(9010, 9012, 9013, 9014, 9015, 11700),
        *(8100, 8106, 11300, 11301, 11302, 11303, 11307, 12300, 12900),
    ],
}


def test_a_success_gives_the_status_and_the_id_but_not_the_body(agent, tracker):
    response = agent.write(tracker, "Confidential title")

    receipt = response.json()
    assert (response.status_code, *outcome(receipt)) == (200, "success", "applied")
    assert (receipt["http_status"], receipt["resource_id"]) == (201, "1")
    assert "Confidential" not in response.text
    assert agent.call(receipt) == receipt


def test_a_202_is_only_accepted(agent, tracker):
    tracker.fault("POST", respond={"status": 202, "json": {"id": "job-7"}})

    receipt = agent.write(tracker).json()

    assert (*outcome(receipt), receipt["resource_id"]) == ("success", "accepted", "job-7")


def test_a_queued_write_has_not_started(agent, tracker):
    with messages_lost():
        response = agent.write(tracker, wait=0)

    assert (response.status_code, *outcome(response)) == (202, "pending", "not_started")
    assert agent.get(response.headers["Location"]).status_code == 200


def test_prefer_wait_gives_202_while_running_and_then_waits_for_the_end(agent, tracker):
    with paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        response = agent.write(tracker, wait=1)
        assert response.status_code == 202
        assert outcome(agent.call(arrival())) == ("running", "may_have_changed")

    ended = agent.get(response.headers["Location"], headers={"Prefer": "respond-async, wait=50"})
    assert outcome(ended) == ("success", "applied")


def test_each_nyxid_code_gets_the_receipt_that_it_proves(agent, echo):
    expected = {code: ending for ending, codes in NYXID_CODES.items() for code in codes}
    found = {}
    for code in expected:
        echo.fault("POST", nyxid_error=code)
        found[code] = outcome(agent.write(echo, f"Code {code}"))

    assert found == expected
    assert len(echo.proxy_requests()) == len(expected)


@pytest.mark.parametrize(("status", "code"), [(409, 99999), (404, 11301)])
def test_a_code_that_is_not_known_leaves_a_write_uncertain_unless_it_was_relayed(status, code):
    envelope = json.dumps({"error": "new", "error_code": code, "message": "New"}).encode()

    def ending(**headers):
        answer = Answer(status, httpx.Headers(headers), envelope, Body.WHOLE, "utf-8")
        receipt = receipt_for(answer, Profile())
        return receipt.status, receipt.effect

    assert (ending(), ending(**{"x-request-id": "r"})) == (UNCERTAIN, FAILED)


def test_an_offline_node_that_was_never_tried_changed_nothing(agent, tracker):
    tracker.fault(nyxid_error=8001, message="Node offline: no dispatchable node is available")

    receipt = agent.write(tracker).json()

    assert (*outcome(receipt), receipt["error_code"]) == (*FAILED, "SERVICE_NODE_OFFLINE")


@pytest.mark.parametrize(
    ("status", "code", "expected"), [(502, 8004, UNCERTAIN), (403, 7000, FAILED)]
)
def test_a_provider_cannot_pass_for_nyxid(api, sandbox, owner, tracker, status, code, expected):
    envelope = {"error": "x", "error_code": code, "message": "Not sent", "request_id": "r-1"}
    tracker.fault(respond={"status": status, "json": envelope}, act=True)

    receipt = api(sandbox.token(owner)).write(tracker).json()

    assert outcome(receipt) == expected
    assert (receipt["approval_request_id"], receipt["error_message_untrusted"]) == (None, True)


def test_a_4xx_is_an_error_and_anything_else_is_uncertain(agent, echo):
    expected = dict.fromkeys((400, 401, 403, 404, 409, 429), FAILED)
    expected |= dict.fromkeys((302, 500, 502, 503, 504), UNCERTAIN)
    found = {}
    for status in expected:
        echo.fault(respond={"status": status, "text": "No"})
        found[status] = outcome(agent.write(echo, f"Status {status}"))

    assert found == expected
    assert len(echo.requests()) == len(expected)


def test_a_providers_message_is_one_short_line_marked_untrusted(agent, tracker):
    refused = {"message": "Bad\0title\n" + "x" * 1000, "account": "Confidential"}
    tracker.fault(respond={"status": 422, "json": refused})

    response = agent.write(tracker)

    receipt = response.json()
    assert receipt["error_message"].startswith("Bad title xxx")
    assert (len(receipt["error_message"]), receipt["error_message_untrusted"]) == (256, True)
    assert "Confidential" not in response.text


def test_a_slow_answer_leaves_one_request_and_an_uncertain_receipt(agent, tracker, settings):
    settings.PROXY_TIMEOUT = 1
    tracker.fault("POST", delay_after=30)

    assert outcome(agent.write(tracker)) == UNCERTAIN
    assert len(tracker.requests()) == len(tracker.records()) == 1


def test_a_2xx_whose_body_is_cut_short_is_still_applied(agent, tracker):
    tracker.fault(respond={"status": 201, "json": {"id": 12345}, "cut_after_bytes": 9})

    receipt = agent.write(tracker).json()

    assert (*outcome(receipt), receipt["resource_id"]) == ("success", "applied", None)
