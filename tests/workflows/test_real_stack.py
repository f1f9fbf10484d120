"""Real processes, on each pair of database and broker: kills, races and what is stored."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from connected_services.execution.checkpoints import Checkpoint
from tests.connected_services.execution.test_secrets import dump, files
from tests.support.schedules import schedule
from tests.support.stack import AEVATAR
from tests.support.studio import (
    Studio,
    assign,
    ending,
    ok,
    titles,
    workflow,
    write,
    write_each,
)
from tests.support.timing import at_once
from tests.support.waiting import wait_until
from tests.workflows.test_quota_ledger import leave
from tests.workflows.test_retrying import SEVEN, failed, refuse
from workflows.examples.first_run import LEAVE_REQUEST

COMPLETED = ("completed", None)


@pytest.fixture
def person(api, sandbox, owner, fragile):
    return api(sandbox.token(owner), fragile.url)


def test_runs_outlive_their_worker_and_repeat_no_write(sandbox, owner, person, fragile):
    early, unsent, sent = (sandbox.service(owner, catalog_slug="plain-tracker") for _ in range(3))
    retry = {"max_attempts": 3, "delay_ms": 0}
    sequence = workflow(write("first", early, "first"), write("second", unsent, "second"))
    fan_out = workflow(write_each("each", sent, at_once=2, retry=retry))
    each = {"id": "each", "type": "foreach", "parameters": {"sub_step_type": "transform"}}
    items = list("abcde")
    numbers = [str(number) for number in range(60)]
    members = [Studio(person).bind(t, unattended=True) for t in (sequence, fan_out, workflow(each))]
    fragile.hold(unsent, Checkpoint.BEFORE_CLAIM)
    fragile.hold(sent, Checkpoint.AFTER_SEND)

    with fragile.without_watchdogs():
        in_sequence, fanned_out = members[0].start(), members[1].start(json.dumps(items))
        fragile.wait_until_held(unsent)
        wait_until(lambda: ok(fanned_out.get())["statistics"]["completedSteps"] == len(items) - 1)
        pure = members[2].start(json.dumps(numbers))
        wait_until(lambda: ok(pure.get())["statistics"]["completedSteps"])
        fragile.kill("worker")

    assert ending(in_sequence.until()) == COMPLETED
    assert (titles(early), titles(unsent)) == (["first"], ["second"])
    assert pure.until()["finalOutput"].split("\n---\n") == numbers
    steps = fanned_out.until("awaiting_reconciliation")["steps"]
    (lost,) = (step for step in steps if step["status"] == "awaiting_reconciliation")
    ok(person.act({"call_id": lost["callId"]}, "resolve", effect="applied"))
    assert ending(fanned_out.until()) == COMPLETED
    assert (sorted(titles(sent)), len(sent.proxy_requests())) == (items, len(items))


def test_retries_at_once_make_one_run_that_outlives_its_worker(person, tracker, fragile):
    member = Studio(person).bind(workflow(write_each("each", tracker, at_once=1)), unattended=True)
    refuse(tracker, times=3, after=2)
    first = failed(member.start(json.dumps(SEVEN)))
    fragile.hold(tracker, Checkpoint.AFTER_SEND)

    with fragile.without_watchdogs():
        answers = at_once(*[first.post_retry] * 6)
        fragile.wait_until_held(tracker)
        fragile.kill("worker")

    second = first.retry()
    assert {ok(each)["runId"] for each in answers} == {second.id}
    assert sum(not each.json()["replayed"] for each in answers) == 1
    steps = second.until("awaiting_reconciliation")["steps"]
    (lost,) = (step for step in steps if step["status"] == "awaiting_reconciliation")
    ok(person.act({"call_id": lost["callId"]}, "resolve", effect="applied"))
    assert ending(second.until()) == COMPLETED
    assert (sorted(titles(tracker)), len(tracker.proxy_requests())) == (SEVEN, 7 + 3)
    assert "deadlock" not in fragile.logs()


def test_lost_and_repeated_messages_change_nothing(person, tracker, fragile):
    member = Studio(person).bind(workflow(write_each("each", tracker, at_once=3)), unattended=True)
    with fragile.publishing(copies=0):
        forgotten = member.start('["a"]')
    assert ending(forgotten.until()) == COMPLETED

    with fragile.publishing(copies=3):
        assert ending(member.run('["b", "c", "d", "e"]')) == COMPLETED

    assert sorted(titles(tracker)) == list("abcde")


def test_decisions_and_resumes_race_with_the_worker_without_a_deadlock(
    api, sandbox, owner, person, tracker, fragile
):
    items = [str(number) for number in range(12)]
    each = write_each("each", tracker, at_once=4, timeout_ms=600_000)
    run = Studio(person).bind(workflow(each)).start(json.dumps(items))
    renewed = [run.seen_by(api(sandbox.token(owner), fragile.url)) for _ in range(2)]

    def approve(approval):
        return person.decide({"approval_request_id": approval["id"]}).status_code

    decided, resumed = [], []
    with ThreadPoolExecutor(6) as pool:

        def all_decided():
            resumes = [pool.submit(each.resume) for each in renewed]
            decided.extend(
                pool.map(approve, ok(person.get("/api/approvals?status=pending"))["approvals"])
            )
            resumed.extend(resume.result().status_code for resume in resumes)
            return len(decided) >= len(items)

        wait_until(all_decided)

    assert ending(run.until()) == COMPLETED
    assert set(decided) == {200}
    assert set(resumed) <= {200, 409}
    assert sorted(titles(tracker)) == sorted(items)
    assert "deadlock" not in fragile.logs()


@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_a_step_commits_while_a_decision_locks_its_call(person, tracker, fragile):
    """The decision goes on to lock the step, so a step that waited for it would deadlock."""
    run = Studio(person).bind(workflow(write("file", tracker))).start()
    (step,) = run.paused_steps()
    lock_call = "SELECT FROM connected_services_call WHERE id = %s FOR UPDATE"
    rewind_step = "UPDATE workflows_steprun SET call_id = NULL, due_at = now() WHERE run_id = %s"

    url = fragile.env["DATABASE_URL"]
    with psycopg.connect(url) as decision, psycopg.connect(url, autocommit=True) as database:
        decision.execute(lock_call, [step["callId"]])
        database.execute(rewind_step, [run.id])

        assert run.paused_steps() == [step]


def test_no_token_input_output_or_error_is_stored_in_plain(owner, person, tracker, fragile):
    abort = {"id": "abort", "type": "transform", "op": "template"}
    abort["template"] = "{{ number(data.title) }}"
    member = Studio(person).bind(workflow(write("file", tracker, "${input}"), abort))
    run = member.start("private-title")
    (step,) = run.paused_steps()
    while_paused = files(fragile) + dump(fragile)

    ok(run.answer(step))

    assert "private-title" in run.until()["finalError"]
    everything = while_paused + files(fragile) + dump(fragile)
    assert owner.id.encode() in everything
    assert b"private-title" not in everything
    assert person.credential.encode() not in everything


def test_text_that_a_database_could_choke_on_is_refused_or_kept(person):
    studio, nul = Studio(person), "a\0b"
    stored = assign("store", nul)
    routed = {"id": "route", "type": "switch", "branches": {nul: "last", "_default": "last"}}

    for text in (workflow(stored, name=nul), workflow(assign(nul, "x"))):
        assert studio.save_and_bind(text, []).status_code == 400
    assert studio.drafts("GET", f"/absent/versions/{10**30}").status_code == 404
    text = workflow(stored, routed, assign("last", f"${{input}}${{default({nul}, '')}}"))
    assert studio.bind(text).run()["finalOutput"] == nul


def has_ended(run, effect):
    """Does what the run needs of a person: approves, or says that a write had this effect."""
    detail = ok(run.get())
    for each in detail["steps"]:
        if each["status"] == "awaiting_reconciliation":
            run.api.act({"call_id": each["callId"]}, "resolve", effect=effect)
        elif each["question"]:
            ok(run.resume(stepId="decide", approved=True))
    return bool(detail["summary"]["completedAtUtc"])


def test_killed_at_any_step_the_leave_example_deducts_once(api, sandbox, fragile):
    """One kill meets a run at each point of each write, and one that waits for its answer.

    Whatever a person then says of a write in doubt, right or wrong, the ledger ends the same.
    """
    points = (Checkpoint.BEFORE_CLAIM, Checkpoint.AFTER_CLAIM, Checkpoint.AFTER_SEND)
    cases = [(verb, point, "not_applied") for verb in ("reserve", "deduct") for point in points]
    cases += [(verb, Checkpoint.AFTER_SEND, "applied") for verb in ("reserve", "deduct")]
    cases += [("reserve", Checkpoint.AFTER_CLAIM, "applied"), ("decide", None, None)]

    def begin(case):
        verb, point, _ = case
        user = sandbox.user()
        ledger = sandbox.service(user, "quota-ledger", slug="quota")
        studio = Studio(api(sandbox.token(user), fragile.url))
        member = studio.bind(LEAVE_REQUEST.yaml(studio.api), unattended=True)
        if verb == "reserve":
            fragile.hold(ledger, point)
        run = member.start(leave())
        if verb != "reserve":
            run.questions()
        if verb == "deduct":
            fragile.hold(ledger, point)
            ok(run.resume(stepId="decide", approved=True))
        if point:
            fragile.wait_until_held(ledger)
        return run, ledger

    with fragile.without_watchdogs():
        begun = list(map(begin, cases))
        fragile.kill("worker")

    def all_ended():
        time.sleep(0.3)
        return sum(
            has_ended(run, case[2]) for (run, _), case in zip(begun, cases, strict=True)
        ) == len(cases)

    wait_until(all_ended)
    for (run, ledger), case in zip(begun, cases, strict=True):
        assert run.until()["finalOutput"] == "Granted", case
        assert [(each["kind"], each["amount"]) for each in ledger.records()] == [("deduct", 3)], (
            case
        )
        assert len(ledger.records("reservations")) == 1, case


def test_two_schedulers_and_repeated_messages_fire_each_one_shot_once(person, tracker, fragile):
    member = Studio(person).bind(workflow(write("file", tracker, "${input}")), unattended=True)
    at, names = datetime.now(UTC) + timedelta(seconds=4), list("abcd")
    command = [*AEVATAR, "scheduler"]

    with subprocess.Popen(command, env=fragile.env, cwd=fragile.data_dir) as second:
        try:
            with fragile.publishing(copies=3):
                fields = {"oneShotFireAt": at.isoformat(), "confirmedCallSiteIds": ["triage/file"]}
                shots = [schedule(member, prompt=name, **fields) for name in names]
                wait_until(lambda: all(shot.get()["key"] is None for shot in shots))
            assert second.poll() is None
        finally:
            second.terminate()

    assert [[fire["status"] for fire in shot.fires()] for shot in shots] == [["completed"]] * 4
    assert sorted(titles(tracker)) == names
    assert b"nyxid_ag_" not in files(fragile) + dump(fragile)
