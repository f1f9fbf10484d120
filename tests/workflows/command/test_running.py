"""`run`, and how every action reaches a gateway."""

import re
import socket

import httpx
import pytest

from tests.support.stack import free_port
from tests.support.studio import assign, step, titles, workflow, write
from tests.support.waiting import wait_until
from tests.workflows.command.samples import put


def follow_until(ci, said):
    def follow():
        printed = ci("run", "triage", "--timeout", "0.2", "--idempotency-key", "job-7")
        return printed if said in printed.err else None

    return wait_until(follow)


def test_a_completed_run_prints_only_its_output(ci, studio):
    studio.bind(workflow(assign("greet", "Hello, ${input}")))

    printed = ci("run", "triage", "--input-file", put("input", "Zoë"))

    assert (printed.status, printed.out) == (0, "Hello, Zoë\n")


def test_a_failed_run_exits_with_1_and_says_what_was_written(ci, studio, tracker):
    check = step("check", "guard", check="contains", keyword="absent")
    studio.bind(workflow(write("file", tracker), check), unattended=True)

    printed = ci("run", "triage")

    assert (printed.status, printed.out) == (1, "")
    assert "The write of step file is applied." in printed.err
    assert "does not contain 'absent'" in printed.err


def test_a_waiting_run_gives_its_approval_link_and_can_be_followed_again(ci, studio, tracker, site):
    studio.bind(workflow(write("file", tracker)))

    waiting = follow_until(ci, "waits for approval")

    assert (waiting.status, titles(tracker)) == (3, [])
    link = re.search(rf"Step file waits for approval: {site}/\S+/([0-9a-f-]{{36}})/", waiting.err)
    studio.api.decide({"approval_request_id": link[1]}).raise_for_status()
    again = ci("run", "triage", "--idempotency-key", waiting.err.split()[-1])
    assert (again.status, titles(tracker)) == (0, ["Fix the build"])


def test_an_uncertain_write_is_never_reported_as_an_end(ci, studio, tracker):
    studio.bind(workflow(write("file", tracker)), unattended=True)
    tracker.fault("POST", respond={"status": 502}, act=True)

    printed = follow_until(ci, "Step file is awaiting_reconciliation")

    assert (printed.status, len(tracker.requests("POST"))) == (3, 1)


def test_a_rehearsal_sends_no_write(ci, studio, tracker):
    studio.bind(workflow(write("file", tracker)), unattended=True)

    printed = ci("run", "triage", "--rehearse")

    assert (printed.status, tracker.requests()) == (0, [])
    assert "Step file was rehearsed, and not sent." in printed.err


def test_a_draft_does_not_start(ci):
    ci("push", put("a.yaml", workflow(assign("keep", "1"))))

    printed = ci("run", "triage")

    assert printed.status == 2
    assert "WORKFLOW_BIND_REQUIRED" in printed.err


@pytest.mark.past_limit("COMMAND_TRIES")
@pytest.mark.parametrize(("lost", "status"), [(1, 0), (9, 3)])
def test_a_lost_answer_starts_no_second_run(ci, studio, tracker, monkeypatch, lost, status):
    member, losses = studio.bind(workflow(assign("keep", "1"))), iter(range(lost))
    send = httpx.HTTPTransport.handle_request

    def lose_the_answer(transport, request):
        response = send(transport, request)
        if request.url.path.endswith("/invoke/chat") and next(losses, None) is not None:
            response.close()
            raise httpx.ReadError("reset")
        return response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lose_the_answer)

    assert ci("run", "triage").status == status
    assert len(studio.api.get(f"{member.url}/runs").json()["runs"]) == 1


@pytest.mark.past_limit("COMMAND_REQUEST_SECONDS")
def test_a_silent_gateway_is_given_up(ci, monkeypatch):
    monkeypatch.setattr("workflows.limits.COMMAND_REQUEST_SECONDS", 0.1)
    monkeypatch.setattr("workflows.limits.COMMAND_TRIES", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        printed = ci("pull", "--url", f"http://127.0.0.1:{silent.getsockname()[1]}")

    assert printed.status == 2
    assert "gave no answer" in printed.err


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("AEVATAR_KEY", "", "Put an agent's token in AEVATAR_KEY"),
        ("AEVATAR_KEY", "Bearer hunter2", "one word"),
        ("AEVATAR_KEY", "hunter2", "aevatar: "),
        ("AEVATAR_URL", "{site}/admin", "not as a gateway does"),
        ("AEVATAR_URL", "http://me:hunter2@127.0.0.1:{closed}", "no password"),
        ("AEVATAR_URL", "http://127.0.0.1:{closed}", "cannot be reached"),
        ("AEVATAR_SCOPE", "Nowhere", "is not exactly one of your scopes: scope-"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is(ci, monkeypatch, site, variable, value, said):
    monkeypatch.setattr("workflows.limits.COMMAND_TRIES", 1)
    monkeypatch.setenv(variable, value.format(site=site, closed=free_port()))

    printed = ci("pull")

    assert printed.status == 2
    assert said in printed.err
    assert "hunter2" not in printed.err


def test_a_token_goes_unencrypted_only_to_this_machine(command, monkeypatch):
    monkeypatch.setenv("AEVATAR_KEY", "token")
    monkeypatch.setattr(
        httpx.HTTPTransport, "handle_request", lambda *_: pytest.fail("It was sent")
    )

    printed = command("pull", "--url", "http://gateway.invalid")

    assert printed.status == 2
    assert "unencrypted" in printed.err
