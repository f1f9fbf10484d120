"""A new SECRET_KEY renames every Agent Key, whose idempotency keys then find nothing."""

from datetime import timedelta

import pytest

from connected_services.execution import restored
from tests.support.client import outcome, refusal
from tests.support.stack import Stack
from tests.support.studio import Run, Studio, ok, titles, workflow, write

APPLIED, ASKED = ("success", "applied"), ("approval_required", "not_started")


def invoke(member):
    keyed = {"Idempotency-Key": "monday"}
    started = ok(member.api.post(f"{member.url}/invoke/chat", json={}, headers=keyed))
    return Run(member.api, member.url, started["runId"])


@pytest.mark.past_limit("DEFAULT_ASK_HOURS")
def test_an_old_key_never_writes_again_unasked(api, sandbox, owner, tracker, backend, tmp_path):
    with Stack(tmp_path, sandbox.url, backend) as stack:
        agent = api(sandbox.key(owner, services=[tracker]), stack.url)
        person = api(sandbox.token(owner), stack.url)
        bound = Studio(person).bind(workflow(write("file", tracker, "Run")), unattended=True)
        invoke(bound.seen_by(agent)).until("completed")
        assert outcome(agent.write(tracker, "Old", idempotency_key="old")) == APPLIED

        stack.env["SECRET_KEY"] = "n" * 50
        stack.restart()

        held = agent.write(tracker, "New").json()
        assert outcome(held) == ASKED
        assert (
            "SECRET_KEY" in ok(person.get(f"/api/approvals/{held['approval_request_id']}"))["why"]
        )
        assert agent.read(tracker).json()["status"] == "succeeded"

        stack.manage("after_restore", "release", "writes")
        stack.restart()

        assert outcome(agent.write(tracker, "Later", idempotency_key="later")) == APPLIED
        assert outcome(agent.write(tracker, "Old", idempotency_key="old")) == ASKED
        invoke(bound.seen_by(agent)).until("awaiting_tool_approval")
        assert titles(tracker) == ["Run", "Old", "Later"]


@pytest.mark.usefixtures("worker")
def test_a_rule_against_a_key_asks_about_every_key_until_it_is_rewritten(
    api, sandbox, owner, tracker, settings
):
    agent, person = api(sandbox.key(owner, services=[tracker])), api(sandbox.token(owner))
    rule = person.add_rule("deny", caller=ok(agent.get("/api/me"))["caller"])

    settings.SECRET_KEY = "n" * 50
    restored.guard_writes_after_key_change(ask_for=timedelta(0))

    assert outcome(agent.write(tracker, "Denied before")) == ASKED
    assert outcome(person.write(tracker, "Not a key")) == APPLIED

    renamed = {"caller": ok(agent.get("/api/me"))["caller"]}
    ok(person.patch(f"/api/policy-rules/{rule['id']}", json=renamed))

    assert refusal(agent.write(tracker, "Denied again")) == (403, "POLICY_DENIED")
    assert outcome(api(sandbox.key(owner, services=[tracker])).write(tracker, "Other")) == APPLIED
    assert titles(tracker) == ["Not a key", "Other"]


def test_a_restore_without_the_key_holds_writes_even_for_a_move(tmp_path):
    old = Stack(tmp_path, None, env={"SECRET_KEY": "o" * 50})
    new = Stack(tmp_path / "new", None, env={"SECRET_KEY": "n" * 50})
    new.data_dir.mkdir()
    old.manage("migrate")
    old.manage("backup", tmp_path / "backup")

    printed = new.manage("restore", tmp_path / "backup", "--secrets-lost", "--nothing-since")

    assert "Every new write by an agent is asked about: until" in printed
