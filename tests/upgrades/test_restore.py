"""A gateway is backed up, carries on, and is restored elsewhere: on each kind of database."""

import base64
import json
import shutil
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from connected_services.audit_chain import files
from connected_services.audit_chain.verification import verify
from tests.support import chat, servers
from tests.support.client import Api, outcome, refusal, replay_of
from tests.support.commands import run_together
from tests.support.databases import connect
from tests.support.host_sign_in import OAuthHost, oauth_error
from tests.support.pages import Visitor, call_page
from tests.support.schedules import schedule
from tests.support.stack import Stack
from tests.support.studio import Studio, ending, ok, step, titles, workflow, write
from tests.support.triggers import trigger
from tests.support.waiting import PATIENCE
from tests.workflows.test_state import COUNT

UNCERTAIN = ("uncertain", "may_have_changed")
APPLIED = ("success", "applied")
NOTES = {"dataBase64": base64.b64encode(b"Kept in a file").decode(), "name": "notes.txt"}
UPLOAD = {"type": "file", "inlineFile": {**NOTES, "mediaType": "text/plain"}}


@pytest.fixture(scope="module")
def story(stack, sandbox, tmp_path_factory):
    """Its clients end up on the restored gateway. Each test follows one thread of it."""
    if stack.backend == "postgresql" and not shutil.which("pg_dump"):
        pytest.skip("pg_dump is not on PATH")
    folder, owner = tmp_path_factory.mktemp("restore"), sandbox.user("Owner")
    tracker = sandbox.service(owner, "tracker", catalog_slug="plain-tracker")
    restored = Stack(folder / "restored", sandbox.url)
    with ExitStack() as cleanup:
        story = SimpleNamespace(
            sandbox=sandbox,
            owner=owner,
            tracker=tracker,
            folder=folder,
            gateway=restored,
            agent=cleanup.enter_context(Api(sandbox.key(owner, services=[tracker]), stack.url)),
            person=cleanup.enter_context(Api(sandbox.token(owner), stack.url)),
            visitor=cleanup.enter_context(Visitor(stack.url)),
            host=cleanup.enter_context(OAuthHost(stack.url)),
        )
        sandbox.allow_redirect(f"{stack.url}/auth/callback")
        leave_work_open(story, stack)
        stack.manage("backup", folder / "backup")
        finish_the_work(story, stack)
        later, key = run_together(stack, ["audit", "export"], ["audit", "public-key"])
        (folder / "later.jsonl").write_text(later)
        (folder / "key.pem").write_text(key)

        if stack.backend == "postgresql":
            restored.env |= cleanup.enter_context(servers.scratch_space())
        restored.data_dir.mkdir()
        story.printed = restored.manage("restore", folder / "backup")
        cleanup.enter_context(restored)
        story.agent.base_url = story.person.base_url = story.visitor.base_url = restored.url
        story.host.base_url = story.host.url = restored.url
        try_things_then_release(story)
        yield story


def leave_work_open(story, stack):
    agent, person, tracker, studio = story.agent, story.person, story.tracker, Studio(story.person)
    story.visitor.sign_in(story.sandbox, story.owner)
    assert story.visitor.is_signed_in
    story.host_tokens = story.host.register().sign_in(story.visitor)
    story.named = person.make_agent(tracker)
    story.finished = agent.until(agent.write(tracker, "Finished", idempotency_key="early").json())

    steps = step("read", "tool_call", tool="document_extract"), step("wait", "human_approval")
    member = studio.bind(workflow(*steps, write("file", tracker, "Unattended")), unattended=True)
    story.waiting_run = member.start(inputParts=[UPLOAD])
    story.waiting_run.questions()
    pausing = studio.bind(workflow(write("file", tracker, "${input}")))
    story.paused_runs = {title: pausing.start(title) for title in ("Sent since", "Never sent")}
    story.paused = {title: run.paused_steps()[0] for title, run in story.paused_runs.items()}
    story.nightly = studio.bind(workflow(write("file", tracker, "Nightly")), unattended=True)
    story.schedule = schedule(story.nightly, confirmedCallSiteIds=["triage/file"])
    confirmed = {"confirmedCallSiteIds": ["triage/file"]}
    hooked = studio.bind(workflow(write("file", tracker, "Delivered")), unattended=True)
    story.trigger = trigger(hooked, enabled=False, **confirmed)
    story.delivery = ok(story.trigger.send())
    with connect(stack) as database:
        # Its delivery waits, and no worker is free to start it.
        busy = "enabled = true, leased_until = '2100-01-01 00:00:00'"
        database.execute(f"UPDATE workflows_trigger SET {busy} WHERE creator = '{story.owner.id}'")
        # Its time has come, and no sweep has seen that yet.
        mine = f"creator = '{story.owner.id}'"
        database.execute(f"UPDATE workflows_schedule SET next_fire_at = created_at WHERE {mine}")
    story.counter = studio.bind(workflow(COUNT))
    story.counter.run()
    story.revoked = studio.bind(workflow(write("file", tracker, "Revoked")), unattended=True)

    rule = person.add_rule("ask", methods=["POST"])
    story.waiting, story.failed, story.queued = (
        agent.write(tracker, title, wait=0).json() for title in ("Waiting", "Failed", "Queued")
    )
    granting = agent.write(tracker, "Granting", "/labels", wait=0).json()
    ok(person.decide(granting, standing={"seconds": 3600, "calls": 5}))
    agent.until(granting)
    story.standing = ok(person.get("/api/standing-approvals"))["standing_approvals"]
    chat.in_order(story.owner, chat.calls(chat.write(tracker, "In a chat")), chat.says("Done."))
    story.chat = chat.Chat(agent)
    events = story.chat.say("File it")
    story.chat_question = events.until("nyxid.approval.request")["requestId"]
    events.close()
    person.delete(f"/api/policy-rules/{rule['id']}").raise_for_status()
    tracker.fault("POST", respond={"status": 422, "json": {}})
    ok(person.decide(story.failed))
    agent.until(story.failed, "error")
    # While NyxID cannot be asked about drift, an approved call stays in the queue.
    story.sandbox.fault(story.owner, "/keys", times=None, status=503)
    ok(person.decide(story.queued))


def finish_the_work(story, stack):
    agent, person = story.agent, story.person
    story.sandbox.clear_faults(story.owner)
    ok(story.host.post_form("revoke", token=story.host_tokens["refresh_token"]))
    with connect(stack) as database:
        # It has been backing off for as long as the backup took.
        mine = f"owner = '{story.owner.id}' AND status = 'pending'"
        database.execute(f"UPDATE connected_services_call SET due_at = created_at WHERE {mine}")
    ok(person.decide(story.waiting))
    ok(person.decide({"approval_request_id": story.chat_question}))
    story.chat.until(status="succeeded")
    ok(agent.act(story.failed, "retry"))
    agent.until(agent.write(story.tracker, "Forgotten", idempotency_key="late").json(), "success")
    ok(story.waiting_run.resume(stepId="wait", approved=True))
    ok(story.paused_runs["Sent since"].answer(story.paused["Sent since"]))
    ok(story.revoked.revoke("triage/file"))
    for run in (story.waiting_run, story.paused_runs["Sent since"]):
        run.until("completed")
    for call in (story.waiting, story.failed, story.queued):
        agent.until(call, "success")


def try_things_then_release(story):
    story.replayed = story.agent.write(story.tracker, "Forgotten", idempotency_key="late").json()
    story.read = story.agent.read(story.tracker).json()
    (story.held_step,) = story.nightly.start().paused_steps()
    story.compared, _, story.released, story.export = run_together(
        story.gateway,
        ["after_restore", "compare", story.folder / "later.jsonl"],
        ["after_restore", "release", "writes"],
        ["after_restore", "release", "grants"],
        ["audit", "export"],
    )


def times_sent(story, title):
    return titles(story.tracker).count(title)


def why_asked(story, approval_id):
    return ok(story.person.get(f"/api/approvals/{approval_id}"))["why"]


def test_what_had_ended_is_as_it_was(story):
    again = story.agent.write(story.tracker, "Finished", idempotency_key="early").json()

    assert again == replay_of(story.finished)
    assert times_sent(story, "Finished") == 1


@pytest.mark.parametrize("title", ["Queued", "Waiting"])
def test_a_write_that_had_not_left_goes_before_a_person(story, title):
    call = getattr(story, title.lower())
    held = story.agent.call(call)

    assert (outcome(held), held["error_code"]) == (UNCERTAIN, "RESTORED_FROM_BACKUP")
    assert call["call_id"] in story.printed
    assert story.person.decide(call).status_code == 409
    assert refusal(story.agent.act(call, "retry")) == (409, "RETRY_NOT_SAFE")
    assert refusal(story.agent.write(story.tracker, title))[1] == "DUPLICATE_OF_UNRESOLVED_CALL"
    assert outcome(story.person.act(call, "resolve", effect="applied")) == APPLIED
    assert times_sent(story, title) == 1


def test_a_hosts_revoked_tokens_stay_dead_and_it_signs_in_as_the_same_agent(story):
    host, tokens = story.host, story.host_tokens
    (agent,) = (
        each for each in ok(story.person.get("/api/agents"))["agents"] if each["name"] == "Editor"
    )
    ok(story.person.post(f"/api/agents/{agent['agent_id']}:resume"))

    assert host.use(tokens).status_code == 401
    assert oauth_error(host.refresh(tokens)) == (400, "invalid_grant")
    story.sandbox.allow_redirect(f"{story.gateway.url}/auth/callback")
    with Visitor(story.gateway.url) as visitor:
        visitor.sign_in(story.sandbox, story.owner)
        assert "as before" in visitor.read_page(host.consent_page())
        assert host.use(host.sign_in(visitor)).status_code == 200


def test_no_page_says_that_a_held_write_was_sent(story):
    held = story.paused["Never sent"]["toolApproval"]["toolCallId"]
    story.sandbox.allow_redirect(f"{story.gateway.url}/auth/callback")
    with Visitor(story.gateway.url) as visitor:
        visitor.sign_in(story.sandbox, story.owner)
        page = visitor.read_page(call_page({"call_id": held}))

    assert "may have been sent since" in page
    assert "was sent" not in page


def test_a_retry_that_was_made_since_is_not_made_again_on_the_old_approval(story):
    ok(story.agent.act(story.failed, "retry"))

    asked = story.agent.until(story.failed, "approval_required", "success")

    assert times_sent(story, "Failed") == 1
    assert "may have sent this write already" in why_asked(story, asked["approval_request_id"])


def test_a_forgotten_key_is_asked_about_until_an_operator_releases_writes(story):
    assert (story.replayed["status"], times_sent(story, "Forgotten")) == ("approval_required", 1)
    assert story.read["status"] == "succeeded"
    assert "is asked about: no" in story.released
    assert outcome(story.agent.until(story.agent.write(story.tracker, "New").json())) == APPLIED


def test_a_paused_run_goes_on_as_a_person_finds_its_write(story):
    for title, run in story.paused_runs.items():
        run.until("awaiting_reconciliation")
        call = {"call_id": story.paused[title]["toolApproval"]["toolCallId"]}
        found = "applied" if title == "Sent since" else "not_applied"
        ok(story.person.act(call, "resolve", effect=found))
    unsent = story.paused_runs["Never sent"]
    (asked_again,) = unsent.paused_steps()
    assert times_sent(story, "Never sent") == 0

    ok(unsent.answer(asked_again))

    for title, run in story.paused_runs.items():
        assert (ending(run.until())[0], times_sent(story, title)) == ("completed", 1)


def test_grants_ask_until_released_and_a_restored_run_asks_regardless(story):
    assert "revoked" in why_asked(story, story.held_step["toolApproval"]["approvalRequestId"])

    ok(story.waiting_run.resume(stepId="wait", approved=True))

    story.waiting_run.paused_steps()
    assert times_sent(story, "Unattended") == 1
    assert (ending(story.nightly.run())[0], times_sent(story, "Nightly")) == ("completed", 1)


def test_a_schedule_waits_for_its_creator_and_makes_up_for_nothing(story):
    assert story.schedule.get()["enabled"] is False
    assert story.schedule.id in story.printed

    ok(story.schedule.do("enable"))

    (only,) = story.schedule.fires()
    assert only["errorCode"] == "SCHEDULE_RESTORED_FROM_BACKUP"
    assert datetime.fromisoformat(story.schedule.get()["nextFireAt"]) > datetime.now(UTC)


def test_a_trigger_waits_for_its_creator_and_starts_nothing_from_the_backup(story):
    hook = story.trigger
    assert (hook.get()["enabled"], hook.id in story.printed) == (False, True)
    assert ok(hook.send())["status"] == "waiting"

    ok(hook.do("enable"))

    hook.until("restored", "completed")
    assert times_sent(story, "Delivered") == 1
    ok(hook.replay(story.delivery))
    hook.until("restored", "completed", "completed")


def test_a_later_export_tells_what_was_sent_and_revokes_again(story):
    (queued,) = [line for line in story.compared.splitlines() if story.queued["call_id"] in line]
    assert "success  applied" in queued
    assert story.finished["call_id"] not in story.compared
    assert refusal(story.revoked.invoke()) == (403, "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED")


def test_no_standing_approval_or_agents_token_is_trusted_again(story):
    assert len(story.standing) == 1
    assert ok(story.person.get("/api/standing-approvals"))["standing_approvals"] == []
    with Api(story.named["token"], story.gateway.url) as named:
        assert refusal(named.get("/api/me")) == (403, "AGENT_PAUSED")


def test_files_come_back_and_sign_ins_do_not(story):
    listing = f"/api/workflow/observatory/runs/{story.waiting_run.id}/files"
    (file,) = ok(story.person.get(listing))["files"]

    assert story.person.get(f"{listing}/{file['file_id']}").content == b"Kept in a file"
    assert not story.visitor.is_signed_in


def test_the_chain_goes_on_under_the_same_key_and_shows_the_fork(story):
    export, keys = story.folder / "restored.jsonl", files.read_keys(story.folder / "key.pem")
    export.write_text(story.export)
    later = verify(files.read_export(story.folder / "later.jsonl"), keys)

    assert later.problems == verify(files.read_export(export), keys).problems == []
    assert '"event":"restored","target":"backup of' in export.read_text()
    (fork,) = verify(files.read_export(export), keys, later.header["head"]).problems
    assert "restored from a backup" in fork


def test_an_export_links_grant_approval_dispatch_and_outcome(story):
    asked, run = story.paused["Sent since"]["toolApproval"], story.paused_runs["Sent since"]
    rows = list(map(json.loads, (story.folder / "later.jsonl").read_text().splitlines()))
    of_call = [row for row in rows if row.get("call_id") == asked["toolCallId"]]

    assert [
        (r["event"], r.get("actor"), r.get("attempt"), r.get("http_status")) for r in of_call
    ] == [
        ("accepted", None, None, None),
        ("approved", story.owner.id, None, None),
        ("sending", None, 1, None),
        ("ended", None, 1, 201),
    ]
    ((grant_id, *links),) = {(r["grant_id"], r["run_id"], r["approval_id"]) for r in of_call}
    assert links == [run.id, asked["approvalRequestId"]]
    granted = {row["grant_id"]: row for row in rows if row.get("event") == "granted"}
    assert granted[grant_id]["actor"] == story.owner.id
    assert granted[grant_id]["target"].endswith(" triage/file")
    revoked = [r for r in rows if (r.get("event"), r.get("owner")) == ("revoked", story.owner.id)]
    assert [granted[row["grant_id"]]["target"] for row in revoked] == [
        f"{story.revoked.bound['workflowId']} triage/file"
    ]


def test_a_copy_that_was_loaded_by_hand_does_not_start(story, stack, tmp_path):
    (database,) = (story.folder / "backup").glob("database.*")
    if stack.backend == "postgresql":
        # The rest does not depend on the database.
        listed = subprocess.check_output(["pg_restore", "--list", database], text=True)
        assert "TABLE DATA public connected_services_call " in listed
        assert "TABLE DATA public connected_services_continuity " not in listed
        return
    copy = Stack(tmp_path, story.sandbox.url)
    (tmp_path / "aevatar.sqlite3").write_bytes(database.read_bytes())
    for secret in ("secret_key", "vault_keys"):
        (tmp_path / secret).write_bytes(database.with_name(secret).read_bytes())

    refused = subprocess.run(copy.command, env=copy.env, capture_output=True, timeout=PATIENCE)

    assert b"Run `aevatar after_restore hold` first" in refused.stderr
    assert story.queued["call_id"] in copy.manage("after_restore", "hold")


def test_a_turn_that_went_on_after_the_backup_ends_and_is_not_sent_again(story):
    turn = story.chat.turn()

    assert (turn["status"], turn["problem"]["code"]) == ("failed", "RESTORED_FROM_BACKUP")
    assert turn["steps"][0]["externalEffect"] == "may_have_changed"
    assert story.chat.transcript()["messages"][0]["content"] == "File it"
    assert times_sent(story, "In a chat") == 1


def test_a_workflows_state_comes_back(story):
    assert story.counter.run()["finalOutput"] == "2"
