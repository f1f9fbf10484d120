"""An approval is answered once, and the answer reaches its own call."""

from functools import partial

from django.utils import timezone

from approvals import lifecycle
from approvals.api.approvals import ApprovalPages
from approvals.models import Approval
from connected_services.models import VaultEntry
from tests.support.client import outcome, refusal
from tests.support.timing import at_once, events

CLOSED = (409, "APPROVAL_ALREADY_CLOSED")
APPLIED = ("success", "applied")


def expires(asked):
    Approval.objects.filter(call_id=asked["call_id"]).update(expires_at=timezone.now())


def test_the_person_reads_the_exact_request_and_approves_it_once(agent, person, tracker, asked):
    approval = person.get(f"/api/approvals/{asked['approval_request_id']}").json()
    assert (approval["action"], approval["url"]) == ("POST /issues", asked["approval_url"])
    assert approval["request"]["body"] == {"title": "Fix the build"}
    assert tracker.proxy_requests() == []

    assert person.decide(asked).json()["status"] == "approved"

    assert outcome(agent.until(asked)) == APPLIED
    assert refusal(person.decide(asked, approved=False)) == CLOSED
    assert len(tracker.proxy_requests()) == 1
    assert agent.write(tracker).json()["status"] == "approval_required"


def test_a_denial_carries_its_reason_and_is_final(agent, person, tracker, asked):
    person.decide(asked, approved=False, reason="Wrong project")

    receipt = agent.call(asked)
    assert outcome(receipt) == ("denied", "not_applied")
    assert "Wrong project" in receipt["error_message"]
    assert refusal(person.decide(asked)) == CLOSED
    assert agent.act(asked, "retry").status_code == 409
    assert agent.act(asked, "resume").json() == receipt
    assert tracker.proxy_requests() == []


def test_only_true_approves_and_resuming_does_not(agent, person, asked):
    for unclear in ("true", "no", 1, None):
        assert refusal(person.decide(asked, approved=unclear)) == (400, "invalid_arguments")

    assert agent.act(asked, "resume").json() == asked


def test_silence_is_expired_not_denied(agent, person, asked):
    expires(asked)
    assert refusal(person.decide(asked)) == CLOSED

    lifecycle.expire_overdue()

    assert outcome(agent.call(asked)) == ("expired", "not_applied")


def test_a_decision_made_while_the_expiry_sweep_runs_has_one_winner(agent, person, asked):
    as_the_sweep_saw_it = Approval.objects.get(call_id=asked["call_id"])
    person.decide(asked)
    expires(asked)

    assert not lifecycle._close(Approval.objects.all(), as_the_sweep_saw_it, "expired")
    lifecycle.expire_overdue()

    assert outcome(agent.until(asked)) == APPLIED
    assert "expired" not in events(asked)


def test_cancelling_withdraws_the_question(agent, person, asked):
    assert outcome(agent.act(asked, "cancel")) == ("cancelled", "not_applied")
    assert refusal(person.decide(asked)) == CLOSED


def test_two_calls_that_pause_together_each_get_their_own_answer(agent, person, tracker):
    person.add_rule("ask")
    kept, dropped = at_once(*(partial(agent.write, tracker, title) for title in ("Keep", "Drop")))

    at_once(partial(person.decide, kept.json()), partial(person.decide, dropped.json(), False))

    assert [agent.until(call.json())["status"] for call in (kept, dropped)] == ["success", "denied"]
    assert [issue["title"] for issue in tracker.records()] == ["Keep"]


def test_racing_answers_have_one_winner_and_the_call_follows_it(api, sandbox, owner, echo, stack):
    agent = api(sandbox.key(owner, services=[echo]), stack.url)
    person = api(sandbox.token(owner), stack.url)
    for number in range(4):
        path = f"/things/{number}"
        asked = agent.invoke(echo, method="DELETE", relative_path=path).json()
        answers = [partial(person.decide, asked, approved) for approved in (True, False) * 2]

        *decided, cancelled = at_once(*answers, partial(agent.act, asked, "cancel"))

        winners = [response.json()["status"] for response in decided if response.is_success]
        assert {response.status_code for response in (*decided, cancelled)} <= {200, 202, 409}
        status = agent.until(asked)["status"]
        sent = sum(request["path"] == path for request in echo.requests())
        assert (winners, status, sent) in [
            (["approved"], "success", 1),
            (["approved"], "cancelled", 0),
            (["denied"], "denied", 0),
            ([], "cancelled", 0),
        ]


def test_an_approved_reads_result_waits_encrypted_and_expires(agent, person, tracker, settings):
    agent.write(tracker, "Confidential")
    person.add_rule("ask", risk="read_only")
    asked = agent.read(tracker, select="items[0].title").json()
    assert (asked["status"], tracker.requests("GET")) == ("approval_required", [])

    person.decide(asked)

    assert agent.until(asked)["data"] == "Confidential"
    entry = VaultEntry.objects.get(name=f"call:{asked['call_id']}:result")
    assert "Confidential" not in entry.ciphertext
    assert entry.expires_at <= timezone.now() + settings.RESULT_RETENTION
    VaultEntry.objects.filter(pk=entry.pk).update(expires_at=timezone.now())
    gone = agent.call(asked)
    assert (gone["data"], gone["error_code"]) == (None, "READ_RESULT_NOT_KEPT")


def test_approvals_are_listed_newest_first_in_pages(agent, person, tracker, asked, monkeypatch):
    monkeypatch.setattr(ApprovalPages, "page_size", 1)
    newer = agent.write(tracker, "Newer").json()

    first = person.get("/api/approvals", params={"status": "pending"}).json()
    second = person.get("/api/approvals", params={"cursor": first["next_cursor"]}).json()

    listed = [approval["call_id"] for page in (first, second) for approval in page["approvals"]]
    assert (listed, second["next_cursor"]) == ([newer["call_id"], asked["call_id"]], None)
