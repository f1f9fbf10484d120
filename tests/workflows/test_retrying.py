"""Going on from a failed run: what is sent again, what never is, and who may ask."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from connected_services import vault
from connected_services.execution.checkpoints import Checkpoint
from connected_services.models import AuditEvent, Call, Restore, StoredFile
from tests.support.client import refusal
from tests.support.factories import ProfileFactory
from tests.support.schedules import schedule
from tests.support.studio import (
    Run,
    assign,
    call,
    delegate,
    ending,
    ok,
    operation,
    request,
    step,
    steps_of,
    titles,
    workflow,
    write,
    write_each,
)
from tests.support.timing import at_once, messages_lost, paused
from tests.support.triggers import trigger
from tests.support.waiting import wait_until
from tests.workflows.test_code import FITS, PRINTS, program
from tests.workflows.test_drift import DRIFT, changed_description
from tests.workflows.test_failures import make_steps_due
from tests.workflows.test_files import upload
from tests.workflows.test_rehearsal import rehearse
from tests.workflows.test_state import keep
from workflows import limits, models
from workflows.language import dates
from workflows.runs import states
from workflows.runs.files import sweep

pytestmark = pytest.mark.usefixtures("worker")

COMPLETED = ("completed", None)
NOT_RETRYABLE = (409, "WORKFLOW_RUN_NOT_RETRYABLE")
UNSETTLED, NOT_SAFE = (409, "WORKFLOW_WRITE_UNSETTLED"), (409, "RETRY_NOT_SAFE")
SEVEN = list("abcdefg")


def refuse(service, times=1, after=0, status=422, **fault):
    """Let `after` writes through, and refuse the next `times`."""
    if after:
        service.fault("POST", times=after)
    service.fault("POST", times=times, respond={"status": status}, **fault)


def failed(run):
    run.until("failed")
    return run


def sent(service):
    return len(service.proxy_requests("POST"))


def timed_out(run):
    wait_until(lambda: models.StepRun.objects.filter(run=run.id, timeout_at__isnull=False).exists())
    timed = models.StepRun.objects.filter(run=run.id, timeout_ms__isnull=False)
    timed.update(timeout_at=timezone.now())
    make_steps_due(run)
    return failed(run)


@pytest.fixture
def filing(studio, tracker):
    """Files "first", and then the prompt."""
    steps = assign("prompt", "${input}"), write("first", tracker, "first")
    return studio.bind(workflow(*steps, write("file", tracker, "${prompt}")), unattended=True)


@pytest.fixture
def stuck(filing, tracker):
    """A run whose second write was refused."""
    refuse(tracker, after=1)
    return failed(filing.start("second"))


def test_a_loop_of_seven_that_fails_part_way_ends_with_seven_records(studio, tracker):
    each = write_each("each", tracker, at_once=1)
    member = studio.bind(workflow(each, assign("all", "${input}")), unattended=True)
    refuse(tracker, times=2, after=3)
    first = member.start(json.dumps(SEVEN))
    before = first.until("failed")

    response = first.post_retry()

    second = Run(first.api, first.member_url, response.json()["runId"])
    assert response.status_code == 202
    assert response.headers["Location"].endswith(second.id)
    detail = second.until("completed")
    assert (sorted(titles(tracker)), sent(tracker)) == (SEVEN, 9)
    assert [json.loads(each)["title"] for each in detail["finalOutput"].split("\n---\n")] == SEVEN
    again = [each["stepId"] for each in detail["steps"] if not each["carriedOver"]]
    assert again == ["each", "each_item_3", "each_item_4", "all"]
    assert (detail["summary"]["previousRunId"], detail["summary"]["isContinuation"]) == (
        first.id,
        True,
    )
    assert ok(first.get()) == before | {"nextRunId": second.id}
    assert AuditEvent.objects.filter(
        event="run_retried", target=first.id, run_id=second.id
    ).exists()


def test_a_chain_of_retries_repeats_nothing_and_each_run_has_one(studio, tracker):
    member = studio.bind(workflow(write_each("each", tracker, at_once=1)), unattended=True)
    refuse(tracker, times=3, after=4)
    first = failed(member.start(json.dumps(SEVEN)))
    refuse(tracker, times=2, after=1)
    second = failed(first.retry())
    refuse(tracker, after=1)
    third = failed(second.retry())

    assert ok(first.post_retry()) == {"runId": second.id, "replayed": True}
    third.retry().until("completed")

    assert (titles(tracker), sent(tracker)) == (SEVEN, 7 + 3 + 2 + 1)


def test_retries_at_once_make_one_continuation(stuck, tracker):
    answers = at_once(*[stuck.post_retry] * 4)

    assert len({ok(each)["runId"] for each in answers}) == 1
    assert sorted(each.json()["replayed"] for each in answers) == [False, True, True, True]
    stuck.retry().until("completed")
    assert (titles(tracker), sent(tracker)) == (["first", "second"], 3)


def test_identical_items_are_each_written(studio, tracker):
    member = studio.bind(workflow(write_each("each", tracker, at_once=1)), unattended=True)
    refuse(tracker)

    failed(member.start('["a", "a"]')).retry().until("completed")

    assert titles(tracker) == ["a", "a"]


def test_it_goes_on_inside_loops_inside_called_workflows_inside_a_loop(studio, tracker, echo):
    inner = workflow(
        call("look", request(echo)),
        step("mark", "emit", event_type="looked"),
        assign("items", '["x", "y"]'),
        write_each("file", tracker, at_once=1),
        name="child",
    )
    calling = {"sub_step_type": "workflow_call", "sub_param_workflow": "child"}
    outer = workflow(step("each", "foreach", max_concurrent_workers=1, **calling))
    refuse(tracker, times=2, after=1, status=429)
    first = failed(studio.bind(outer, {"child": inner}, unattended=True).start('["a", "b", "c"]'))

    detail = first.retry().until("completed")

    assert (sorted(titles(tracker)), sent(tracker)) == (list("xxxyyy"), 8)
    assert (len(echo.requests()), detail["events"]) == (3, [])


def test_a_called_workflow_that_wrote_nothing_keeps_its_answers(studio, tracker):
    child = workflow(
        step("ask", "human_input", prompt="Title?"),
        write("file", tracker, "${input}"),
        name="child",
    )
    member = studio.bind(workflow(delegate("all", "child")), {"child": child}, unattended=True)
    refuse(tracker, status=429)
    run = member.start()
    run.questions()
    ok(run.resume(stepId="ask", userInput="Mine"))

    failed(run).retry().until("completed")

    assert titles(tracker) == ["Mine"]


@pytest.mark.parametrize(("kind", "asked"), [("foreach", 6), ("map_reduce", 3), ("cache", 1)])
def test_only_the_model_steps_that_failed_are_asked_again(studio, owner, settings, kind, asked):
    """A foreach's children are fan-outs themselves, and a map_reduce ends with a reducer."""
    settings.LLM_MODEL = "gpt-site"
    member = studio.bind(workflow(step("it", kind)))
    owner.script_model({"when": "alpha", "answer": "one"})
    run = failed(member.start("omega" if kind == "cache" else '["alpha", "omega"]'))
    owner.script_model({"answer": "two"})

    run.retry().until("completed")

    assert len(owner.model_requests()) == asked + (3 if kind == "foreach" else 1)


def test_a_while_goes_on_from_its_failed_round(studio, tracker):
    arguments = json.dumps({"body": {"title": "round ${iteration}"}})
    rounds = step(
        "rounds",
        "while",
        {"capability": request(tracker, "POST")},
        step="tool_call",
        max_iterations=4,
        sub_param_tool="nyxid_proxy",
        sub_param_arguments=arguments,
    )
    refuse(tracker, after=2)

    failed(studio.bind(workflow(rounds), unattended=True).start()).retry().until("completed")

    assert (titles(tracker), sent(tracker)) == ([f"round {n}" for n in range(4)], 5)


def test_a_list_that_was_not_read_to_its_end_is_read_from_its_first_page(studio, person, tracker):
    for title in "abc":
        person.write(tracker, title)
    paging = {"items": "items[].title", "parameter": "cursor", "next": "next_cursor"}
    listing = request(tracker, query_parameters=["cursor", "limit"])
    member = studio.bind(workflow(call("list", listing, {"query": {"limit": 1}}, paginate=paging)))
    tracker.fault("GET")
    tracker.fault("GET", respond={"status": 404})

    detail = failed(member.start()).retry().until("completed")

    assert sorted(json.loads(detail["finalOutput"])) == list("abc")
    assert len(tracker.requests("GET")) == 2 + 3


def test_a_failure_that_on_error_dealt_with_stays_as_it_is(studio, tracker):
    steps = (
        write("may", tracker, "may", on_error={"strategy": "skip"}),
        write("must", tracker, "must"),
    )
    refuse(tracker, times=2)

    failed(studio.bind(workflow(*steps), unattended=True).start()).retry().until("completed")

    assert (titles(tracker), sent(tracker)) == (["must"], 3)


def test_a_write_in_flight_is_waited_for_and_then_counts_with_the_unstarted_items(studio, tracker):
    each = write_each("each", tracker, at_once=1, timeout_ms=600_000)
    member = studio.bind(workflow(each), unattended=True)
    with paused(Checkpoint.AFTER_SEND, tracker) as held:
        run = member.start(json.dumps(SEVEN))
        held()
        refused = timed_out(run).post_retry()

    assert refusal(refused) == UNSETTLED
    details = refused.json()["details"]
    assert (details["stepId"], details["callId"] in details["url"]) == ("each_item_0", True)
    studio.api.until({"call_id": details["callId"]}, "success")
    detail = run.retry().until("completed")
    assert (titles(tracker), sent(tracker)) == (SEVEN, 7)
    assert [json.loads(each)["title"] for each in detail["finalOutput"].split("\n---\n")] == SEVEN


def test_a_write_that_a_worker_was_about_to_send_is_sent_once(studio, tracker, monkeypatch):
    # As if the process had died between ending the run and cancelling its calls.
    monkeypatch.setattr("workflows.runs.endings.cancel_unsent_calls", lambda *_: None)
    member = studio.bind(workflow(write("file", tracker, timeout_ms=600_000)), unattended=True)
    with paused(Checkpoint.BEFORE_CLAIM, tracker) as held:
        run = member.start()
        held()
        second = timed_out(run).retry()

    second.until("completed")
    assert (Call.objects.get(run_id=run.id).status, sent(tracker)) == ("cancelled", 1)


@pytest.fixture
def unclear(studio, tracker):
    """Makes a run that timed out, and whose one write then got no answer."""

    def make(drop):
        steps = write("file", tracker, "a", timeout_ms=600_000), assign("after", "done")
        member = studio.bind(workflow(*steps), unattended=True)
        tracker.fault("POST", drop=drop)
        with paused(Checkpoint.AFTER_CLAIM, tracker) as held:
            run = member.start()
            held()
            timed_out(run)
        lost = {"call_id": str(Call.objects.get(run_id=run.id).pk)}
        studio.api.until(lost, "uncertain")
        return run, lost

    return make


def test_an_uncertain_write_that_is_settled_as_applied_counts_as_done(unclear, person, tracker):
    run, lost = unclear("after")
    refused = run.post_retry()
    assert (refusal(refused), refused.json()["details"]["callId"]) == (UNSETTLED, lost["call_id"])

    ok(person.act(lost, "resolve", effect="applied", resource_id="7"))

    detail = run.retry().until("completed")
    assert json.loads(steps_of(detail)["file"]["outputPreview"])["resource_id"] == "7"
    assert (steps_of(detail)["file"]["callId"], sent(tracker)) == (lost["call_id"], 1)


def test_one_that_is_settled_as_absent_is_sent_under_the_same_provider_key(
    unclear, person, tracker
):
    run, lost = unclear("before")
    ok(person.act(lost, "resolve", effect="not_applied"))

    second = run.retry()

    second.until("completed")
    assert titles(tracker) == ["a"]
    assert Call.objects.get(run_id=second.id).provider_key == lost["call_id"]


def test_a_write_that_is_found_two_runs_later_is_not_sent_again(unclear, person, tracker):
    run, lost = unclear("before")
    ok(person.act(lost, "resolve", effect="not_applied"))
    tracker.fault("POST", nyxid_error=8004)
    second = failed(run.retry())
    # A late answer outranks a person's finding.
    Call.objects.filter(pk=lost["call_id"]).update(status="success", effect="applied")

    second.retry().until("completed")

    assert sent(tracker) == 2


@pytest.mark.parametrize(("act", "requests"), [(True, 2), (False, 3)])
def test_a_refused_write_is_read_back_first(filing, owner, tracker, act, requests):
    ProfileFactory(owner=owner.id, user_service_id=tracker.id, reads_back=True)
    refuse(tracker, after=1, status=404, act=act)

    failed(filing.start("second")).retry().until("completed")

    assert (titles(tracker), sent(tracker)) == (["first", "second"], requests)


def test_a_404_that_a_read_back_cannot_explain_is_not_sent_again(filing, owner, tracker):
    ProfileFactory(owner=owner.id, user_service_id=tracker.id, reads_back=True)
    refuse(tracker, after=1, status=404, act=True)
    tracker.fault("GET", respond={"status": 500})
    run = failed(filing.start("second"))

    assert refusal(run.post_retry()) == NOT_SAFE

    run.retry().until("completed")
    assert (titles(tracker), sent(tracker)) == (["first", "second"], 2)


def test_a_write_that_another_run_has_made_since_is_not_sent_again(stuck, filing, tracker):
    filing.run("second")

    assert (refusal(stuck.post_retry()), sent(tracker)) == (NOT_SAFE, 4)


@pytest.mark.parametrize("has_run", [True, False])
def test_a_program_is_run_again_only_if_it_never_started(sandbox, owner, studio, has_run):
    runner = sandbox.service(owner, "code", **FITS)
    error = {"code": "EXECUTION_FAILED" if has_run else "DEPENDENCY_INSTALL_FAILED"}
    runner.script({"answer": {"success": False, "output": {"exit_code": 1}, "error": error}})
    run = failed(studio.bind(program(), unattended=True).start())
    runner.script({"answer": PRINTS})

    if has_run:
        assert refusal(run.post_retry()) == NOT_SAFE
    else:
        run.retry().until("completed")
    assert sent(runner) == (1 if has_run else 2)


def test_an_approval_is_not_used_twice(studio, tracker):
    refuse(tracker)
    first = studio.bind(workflow(write("file", tracker))).start()
    (approved,) = first.paused_steps()
    ok(first.answer(approved))

    second = failed(first).retry()

    (asked,) = second.paused_steps()
    assert refusal(second.answer(approved)) == (409, "TOOL_APPROVAL_MISMATCH")
    assert sent(tracker) == 1
    ok(second.answer(asked))
    assert (ending(second.until()), len(titles(tracker))) == (COMPLETED, 1)


def test_only_the_caller_that_started_a_run_retries_it(filing, agent, person, outsider, tracker):
    refuse(tracker, after=1)
    run = failed(filing.seen_by(agent).start("second"))

    assert refusal(run.seen_by(person).post_retry()) == (403, "credential_denied")
    assert run.seen_by(outsider).post_retry().status_code == 404
    second = run.retry()

    second.until("completed")
    assert len(set(Call.objects.filter(run_id__in=[run.id, second.id]).values_list("caller"))) == 1
    assert refusal(run.seen_by(person).post_retry()) == (403, "credential_denied")


def test_a_paused_agent_does_not_retry(filing, named, person, tracker):
    refuse(tracker, after=1)
    run = failed(filing.seen_by(named).start("second"))
    (agent,) = ok(person.get("/api/agents"))["agents"]
    ok(person.post(f"/api/agents/{agent['agent_id']}:pause"))

    assert (refusal(run.post_retry())[1], sent(tracker)) == ("AGENT_PAUSED", 2)


def test_a_runner_who_has_lost_the_role_does_not_retry(sandbox, shared_studio, colleague):
    user = sandbox.user("Runner")
    member = shared_studio.bind(workflow(step("check", "guard")))
    run = failed(member.seen_by(colleague("runner", user).api).start())
    ok(shared_studio.give_role(user, "viewer"))

    assert refusal(run.post_retry()) == (403, "ROLE_REQUIRED")


def test_a_revoked_grant_stops_a_retry(stuck, filing, tracker):
    ok(filing.revoke("triage/file"))

    assert refusal(stuck.post_retry()) == (403, "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED")
    assert sent(tracker) == 2


def test_drift_stops_a_retry(studio, tracker):
    filed = call("file", operation(tracker, "create_issue"), {"body": {"title": "b"}})
    refuse(tracker)
    run = failed(studio.bind(workflow(write("first", tracker), filed), unattended=True).start())
    tracker.update(openapi=changed_description())

    assert (refusal(run.post_retry()), sent(tracker)) == ((409, DRIFT), 1)


def test_after_a_restore_a_retry_asks_before_each_write(stuck, tracker):
    """The run may have been retried since the backup, also if the grants are trusted again."""
    restore = Restore.objects.create(asks_until=timezone.now())
    try:
        second = stuck.retry()
    finally:
        restore.delete()

    (asked,) = second.paused_steps()
    assert sent(tracker) == 2
    ok(second.answer(asked))
    assert ending(second.until()) == COMPLETED


def test_only_a_failed_real_run_is_retried(studio):
    member = studio.bind(workflow(step("check", "guard"), step("wait", "wait_signal")))
    running, stopped, rehearsal = member.start("a"), member.start("a"), rehearse(member)
    ok(stopped.stop())
    completed = studio.bind(workflow(assign("keep", "a"), name="other")).start()
    for run in (completed, rehearsal):
        run.until()

    for run in (running, stopped, completed, rehearsal):
        assert refusal(run.post_retry()) == NOT_RETRYABLE


def test_a_run_that_loops_for_too_long_is_not_retried(studio, monkeypatch):
    monkeypatch.setattr(limits, "STEPS_IN_SEQUENCE", 3)
    steps = (
        assign("a", "a"),
        step("b", "switch", {"branches": {"stop": "c", "_default": "a"}}),
        assign("c", "c"),
    )

    assert refusal(failed(studio.bind(workflow(*steps)).start()).post_retry()) == NOT_RETRYABLE


@pytest.mark.parametrize("lost", ["all", "one"])
def test_expired_values_give_a_clear_refusal(stuck, tracker, lost):
    ref = (
        "" if lost == "all" else models.StepRun.objects.get(run=stuck.id, label="first").output_ref
    )
    vault.keep_all_until(f"run:{stuck.id}:{ref}", timezone.now())

    assert refusal(stuck.post_retry()) == (410, "WORKFLOW_RUN_EXPIRED")
    assert (ok(stuck.get())["nextRunId"], sent(tracker)) == (None, 2)


def test_a_continuation_has_the_files_and_outlives_the_failed_run(studio, tracker, settings):
    read = step("read", "tool_call", tool="document_extract", arguments="{}")
    member = studio.bind(workflow(write("file", tracker), read), unattended=True)
    refuse(tracker, times=2)
    first = failed(member.start(inputParts=[upload(b"Hello")]))
    second = failed(first.retry())
    long_ago = timezone.now() - settings.PAYLOAD_RETENTION - timedelta(days=1)
    models.Run.objects.filter(pk=first.id).update(ended_at=long_ago)
    vault.drop_all(f"run:{first.id}:")
    StoredFile.objects.filter(
        pk__in=models.RunFile.objects.filter(run=first.id).values("stored")
    ).update(kept_until=long_ago)
    sweep.drop_expired()

    assert json.loads(second.retry().until("completed")["finalOutput"])["text"] == "Hello"


def test_a_continuation_keeps_the_start_time_and_the_pending_state(studio, tracker):
    steps = (
        keep("at", "${run.started_at}"),
        write("file", tracker, "${run.last_success_at}"),
        assign("both", "${state.at} ${run.started_at}"),
    )
    member = studio.bind(workflow(*steps), unattended=True)
    refuse(tracker)
    first = failed(member.start())
    started = models.Run.objects.get(pk=first.id).created_at - timedelta(hours=1)
    models.Run.objects.filter(pk=first.id).update(created_at=started)

    pending, started_at = first.retry().until("completed")["finalOutput"].split()

    assert started_at == dates.written(started)
    state = models.State.objects.get(workflow__runs=first.id)
    assert states.contents(state, ["state.at"]) == {"state.at": pending}
    member.run()
    assert titles(tracker) == [dates.EPOCH, started_at]


@pytest.mark.parametrize(
    "memory", [keep("seen", "${input}"), assign("since", "${run.last_success_at}")]
)
def test_a_run_that_a_later_one_has_overtaken_is_not_retried(studio, tracker, memory):
    member = studio.bind(workflow(write("file", tracker, "${input}"), memory), unattended=True)
    refuse(tracker)
    first = failed(member.start("a"))
    member.run("b")

    assert (refusal(first.post_retry()), titles(tracker)) == (NOT_RETRYABLE, ["b"])


@pytest.fixture
def nightly(filing, tracker):
    """A schedule, and its run whose second write was refused."""
    sites = ["triage/first", "triage/file"]
    made = schedule(filing, prompt="second", confirmedCallSiteIds=sites)
    refuse(tracker, after=1)
    return made, failed(made.fire())


def test_a_schedules_creator_retries_its_run_with_the_schedules_key(nightly, agent, tracker):
    made, run = nightly
    ok(made.do("renew-key"))
    assert refusal(run.seen_by(agent).post_retry()) == (403, "credential_denied")

    second = run.retry()

    assert second.until("completed")["summary"]["mode"] == "durable"
    assert Call.objects.get(run_id=second.id).caller.startswith("schedule:")
    assert (titles(tracker), sent(tracker)) == (["first", "second"], 3)
    (firing,) = made.fires()
    assert (firing["runId"], firing["status"]) == (second.id, "completed")


def test_a_schedules_creator_is_told_if_the_retry_fails_too(mail, nightly, owner, tracker):
    refuse(tracker)

    failed(nightly[1].retry())

    assert mail(owner) == ["A run of schedule “triage” failed (NYXID_PROXY_HTTP_422)"] * 2


def test_a_retry_and_a_schedules_other_runs_do_not_overlap(nightly, tracker):
    made, run = nightly
    with paused(Checkpoint.BEFORE_CLAIM, tracker) as held:
        second = run.retry()
        held()
        assert made.fire() == "SCHEDULE_RUN_UNDER_WAY"
        refuse(tracker)
    failed(second)
    with paused(Checkpoint.BEFORE_CLAIM, tracker) as held:
        other = made.fire()
        held()
        assert refusal(second.post_retry()) == (409, "SCHEDULE_RUN_UNDER_WAY")
    other.until()


@pytest.mark.parametrize("obstacle", ["deleted", "paused"])
def test_a_run_of_a_schedule_that_may_not_act_is_not_retried(nightly, person, tracker, obstacle):
    made, run = nightly
    if obstacle == "deleted":
        made.delete().raise_for_status()
    else:
        ok(person.post(f"/api/agents/{made.rows.get().agent_id}:pause"))

    code = refusal(run.post_retry())[1]

    assert (code, sent(tracker)) == (
        NOT_RETRYABLE[1] if obstacle == "deleted" else "AGENT_PAUSED",
        2,
    )


@pytest.fixture
def delivered(studio, tracker):
    """Makes a trigger, and gives it with a delivery whose run's second write was refused."""

    def make(*more):
        said = "${trigger.event} ${trigger.delivery_id}"
        steps = write("first", tracker, "first"), write("file", tracker, said), *more
        member = studio.bind(workflow(*steps), unattended=True)
        hook = trigger(member, confirmedCallSiteIds=["triage/first", "triage/file"])
        refuse(tracker, after=1)
        receipt = ok(hook.send(id="one"))
        return hook, receipt, failed(hook.run_of(receipt))

    return make


def test_a_triggers_run_goes_on_with_its_key_and_its_delivery(delivered, agent, tracker):
    hook, receipt, run = delivered(step("wait", "wait_signal", signal_name="go"))
    assert refusal(run.seen_by(agent).post_retry()) == (403, "credential_denied")
    refuse(tracker)

    third = failed(run.retry()).retry()

    third.questions()
    assert (titles(tracker), sent(tracker)) == (["first", "issues one"], 4)
    assert Call.objects.get(run_id=third.id).caller == f"trigger:{hook.id}"
    assert (hook.get()["runsUnderWay"], hook.replay(receipt).status_code) == (1, 409)
    hook.delete().raise_for_status()
    third.until("stopped")


def test_a_delivery_shows_how_its_retry_ended(delivered):
    hook, receipt, run = delivered()

    (second := run.retry()).until("completed")

    assert (hook.statuses(), hook.delivery(receipt)["runId"]) == (["completed"], second.id)


def test_the_end_of_a_retry_starts_the_delivery_that_waited_for_it(delivered):
    hook, _, run = delivered(step("wait", "wait_signal"), keep("seen", "yes"))
    (second := run.retry()).questions()
    with messages_lost():
        waiting = ok(hook.send())

    ok(second.stop())

    hook.run_of(waiting).questions()


def test_a_run_whose_delivery_was_replayed_is_not_retried(delivered, tracker):
    hook, receipt, run = delivered()
    refuse(tracker)
    failed(hook.run_of(ok(hook.replay(receipt))))

    assert (refusal(run.post_retry()), sent(tracker)) == (NOT_RETRYABLE, 3)


def test_a_retry_does_not_overlap_a_run_of_a_trigger_that_keeps_state(delivered):
    hook, _, run = delivered(step("wait", "wait_signal"), keep("seen", "yes"))
    hook.run_of(ok(hook.send())).questions()

    assert refusal(run.post_retry()) == (409, "SCHEDULE_RUN_UNDER_WAY")
