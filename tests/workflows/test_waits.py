"""Steps that wait for the clock, a person or a signal, and those that record an event."""

from datetime import datetime, timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from tests.support.client import refusal
from tests.support.studio import Run, assign, ending, ok, step, steps_of, titles, workflow, write
from tests.support.timing import at_once
from tests.support.transactions import watch_nyxid_requests
from tests.support.waiting import wait_until
from workflows import limits
from workflows.models import Question, StepRun
from workflows.runs import engine

pytestmark = pytest.mark.usefixtures("worker")

APPROVAL = step("ask", "human_approval", prompt="Ship ${input}?")
BRANCHING = (
    step("ask", "human_approval", {"branches": {"true": "yes", "false": "no"}}, on_reject="skip"),
    assign("yes", "Yes: ${input}", next="end"),
    assign("no", "No"),
    assign("end", "$input"),
)


def expire_questions(run):
    Question.objects.filter(step__run=run.id).update(expires_at=timezone.now())
    StepRun.objects.filter(run=run.id).exclude(pause="").update(due_at=timezone.now())
    engine.advance(run.id)


def test_a_delay_is_a_row_and_passes_its_input_on(studio):
    run = studio.bind(workflow(step("rest", "sleep", duration_ms=300_000))).start("kept")
    rows = StepRun.objects.filter(run=run.id, status="waiting")
    wait_until(rows.exists)

    (row,) = rows
    assert (row.claims, round((row.due_at - row.started_at).total_seconds())) == (0, 300)
    rows.update(started_at=F("started_at") - timedelta(minutes=5), due_at=timezone.now())
    engine.advance(run.id)
    assert run.until()["finalOutput"] == "kept"


def test_the_sweep_ends_a_delay_and_a_timeout_cuts_one_short(studio, sweeping):
    short = studio.bind(workflow(step("rest", "delay", duration_ms=200))).start()
    cut = studio.bind(
        workflow(step("rest", "delay", {"timeout_ms": 100}, duration_ms=99_000))
    ).start()

    (rest,) = short.until("completed")["steps"]
    began, ended = (datetime.fromisoformat(rest[at]) for at in ("startedAtUtc", "completedAtUtc"))
    assert ended - began >= timedelta(milliseconds=200)
    assert ending(cut.until()) == ("failed", "WORKFLOW_STEP_TIMEOUT")


def test_events_reach_the_stream_and_only_the_invoker(shared_studio, colleague):
    emit = step("tell", "publish", event_type="order.seen", payload="Saw ${input}")
    member = shared_studio.bind(workflow(step("half", "checkpoint"), emit))

    context, *marks, last = member.stream("secret")

    assert [(each["custom"]["name"], each["custom"]["payload"]["name"]) for each in marks] == [
        ("aevatar.workflow.checkpoint", "half"),
        ("aevatar.workflow.emit", "order.seen"),
    ]
    assert last["runFinished"]["result"]["output"] == "secret"
    run = Run(member.api, member.url, context["custom"]["payload"]["runId"])
    assert [event["payload"] for event in ok(run.get())["events"]] == [None, "Saw secret"]
    assert "secret" not in run.seen_by(colleague("viewer").api).get().text


def test_an_approval_is_announced_and_answered_while_the_stream_is_open(studio):
    member = studio.bind(workflow(APPROVAL))
    events = member.stream("v2")
    run = Run(member.api, member.url, next(events)["custom"]["payload"]["runId"])

    asked = next(events)["custom"]

    assert asked["name"] == "aevatar.human_input.request"
    shown = [asked["payload"][key] for key in ("stepId", "prompt", "timeoutSeconds")]
    assert shown == ["ask", "Ship v2?", 3600]
    assert ok(run.get())["summary"]["status"] == "awaiting_human_approval"
    ok(run.resume(stepId="ask", approved=True))
    assert list(events) == [{"runFinished": {"result": {"output": "v2"}}}]


@pytest.mark.parametrize(
    ("answer", "output"),
    [({"approved": True, "userInput": "edited"}, "Yes: edited"), ({"approved": False}, "No")],
)
def test_an_approval_branches(studio, answer, output):
    run = studio.bind(workflow(*BRANCHING)).start("draft")
    run.questions()

    ok(run.resume(stepId="ask", **answer))

    assert run.until()["finalOutput"] == output


def test_a_rejection_is_not_retried_and_differs_from_a_timeout(studio):
    member = studio.bind(workflow(APPROVAL | {"retry": {"max_attempts": 2, "delay_ms": 0}}))
    refused, ignored = member.start(), member.start()
    refused.questions()

    ok(refused.resume(stepId="ask", approved=False))
    for _ in range(2):
        ignored.questions()
        expire_questions(ignored)

    assert ending(refused.until()) == ("failed", "WORKFLOW_ANSWER_DECLINED")
    assert ending(ignored.until()) == ("failed", "WORKFLOW_WAIT_EXPIRED")
    assert refusal(ignored.resume(stepId="ask", approved=True)) == (409, "QUESTION_NOT_OPEN")


def test_only_the_invoker_answers_and_only_a_person_approves(
    api, sandbox, owner, shared_studio, colleague
):
    member = shared_studio.bind(workflow(APPROVAL, step("name", "human_input")))
    run = member.seen_by(api(sandbox.key(owner))).start("private")
    run.questions()
    admin, as_person = run.seen_by(colleague("admin").api), run.seen_by(member.api)

    assert "private" not in admin.get().text
    assert refusal(admin.resume(stepId="ask", approved=True)) == (403, "credential_denied")
    assert refusal(run.resume(stepId="ask", approved=True)) == (403, "PERSON_REQUIRED")
    assert refusal(as_person.resume(stepId="ask", userInput="yes"))[0] == 400
    ok(as_person.resume(stepId="ask", approved=True))
    run.until("awaiting_human_input")
    ok(run.resume(stepId="name", userInput="relayed"))
    assert run.until()["finalOutput"] == "relayed"


def test_of_two_answers_at_once_one_counts_and_may_be_repeated(studio):
    run = studio.bind(workflow(*BRANCHING)).start()
    run.questions()

    yes, no = at_once(*(lambda a=a: run.resume(stepId="ask", approved=a) for a in (True, False)))

    assert sorted([yes.status_code, no.status_code]) == [200, 409]
    assert run.until()["finalOutput"] == ("Yes: " if yes.is_success else "No")
    ok(run.resume(stepId="ask", approved=yes.is_success))


def test_a_repeated_answer_does_not_answer_a_loops_next_question(studio, tracker):
    run = studio.bind(
        workflow(APPROVAL, write("post", tracker, next="ask")), unattended=True
    ).start()
    run.questions()
    ok(run.resume(stepId="ask", approved=True))
    wait_until(lambda: titles(tracker))
    (second,) = run.questions()

    assert refusal(run.resume(stepId="ask", approved=True)) == (409, "QUESTION_AMBIGUOUS")

    ok(run.resume(questionId=second["question"]["questionId"], approved=True))
    wait_until(lambda: len(titles(tracker)) == 2)
    run.questions()
    ok(run.resume(stepId="ask", approved=False))
    assert (ending(run.until())[0], len(titles(tracker))) == ("failed", 2)


def test_an_input_is_stored_under_its_variable_or_skipped_on_timeout(studio):
    ask = step("ask", "human_input", variable="city", on_timeout="skip")
    member = studio.bind(workflow(ask, assign("say", "${default(city, '')}|${input}")))
    answered, silent = member.start("before"), member.start("before")
    answered.questions(), silent.questions()

    ok(answered.resume(stepId="ask", approved=False, userInput="Łódź\n"))
    expire_questions(silent)

    assert answered.until()["finalOutput"] == "Łódź\n|Łódź\n"
    assert silent.until()["finalOutput"] == "|before"


def test_a_fan_outs_questions_make_one_notice_and_each_gets_its_own_answer(studio, owner, mail):
    each = step("each", "foreach", sub_step_type="human_input", sub_param_prompt="private ${input}")
    run = studio.bind(workflow(each)).start('["a", "b"]')
    first, second = run.questions(2)

    assert refusal(run.resume(stepId="each", userInput="?")) == (409, "QUESTION_NOT_OPEN")
    ok(run.resume(questionId=second["question"]["questionId"], userInput="two"))
    ok(run.resume(stepId=first["stepId"], userInput="one"))

    assert run.until()["finalOutput"] == "one\n---\ntwo"
    assert mail(owner) == ["Workflow “triage” waits for your answer at step each_item_0"]


def test_a_token_is_checked_before_it_answers_and_never_under_a_lock(
    api, sandbox, owner, studio, monkeypatch
):
    in_transaction = watch_nyxid_requests(monkeypatch)
    run = studio.bind(workflow(APPROVAL)).start()
    run.questions()
    sandbox.revoke(revoked := sandbox.token(owner))

    refused = run.seen_by(api(revoked)).resume(stepId="ask", approved=True)

    assert (refusal(refused), len(run.questions())) == ((401, "NYXID_UNAUTHORIZED"), 1)
    ok(run.resume(stepId="ask", approved=True))
    assert set(in_transaction) == {False}


def test_an_answer_brings_a_fresh_credential(api, sandbox, owner, studio, tracker):
    member = studio.bind(workflow(APPROVAL, write("file", tracker)), unattended=True)
    stale = sandbox.token(owner)
    run = member.seen_by(api(stale)).start()
    run.questions()
    sandbox.revoke(stale)

    ok(run.seen_by(member.api).resume(stepId="ask", approved=True))

    assert ending(run.seen_by(member.api).until()) == ("completed", None)
    assert len(titles(tracker)) == 1


@pytest.mark.past_limit("EARLY_SIGNALS")
def test_a_signal_wakes_its_step_or_is_kept_until_one_waits(studio, monkeypatch):
    waits = (step(name, "wait", signal_name=name) for name in ("paid", "shipped"))
    run = studio.bind(workflow(*waits, assign("say", "${paid} ${shipped}"))).start("order")
    assert run.questions()[0]["question"]["signalName"] == "paid"
    monkeypatch.setattr(limits, "EARLY_SIGNALS", 1)

    misspelt = run.signal("shiped")
    assert refusal(misspelt) == (409, "SIGNAL_NOT_AWAITED")
    assert "'shipped'" in misspelt.json()["next_action"]
    assert refusal(run.signal("paid", stepId="paid_x")) == (409, "SIGNAL_NOT_AWAITED")
    assert ok(run.signal("Shipped", payload="by sea"))["buffered"] is True
    assert refusal(run.signal("shipped")) == (429, "TOO_MANY_SIGNALS")
    assert ok(run.signal("paid"))["buffered"] is False

    assert run.until()["finalOutput"] == "order by sea"
    assert refusal(run.signal("paid")) == (409, "WORKFLOW_RUN_ENDED")


def test_a_signal_that_never_comes_fails_its_step(studio, sweeping):
    fields = {"on_error": {"strategy": "skip", "default_output": "gave up"}, "timeout_ms": 100}

    detail = studio.bind(workflow(step("hold", "wait_signal", fields))).run()

    assert detail["finalOutput"] == "gave up"
    assert "timed out after 100ms" in steps_of(detail)["hold"]["error"]


def test_a_skipped_rejection_still_takes_its_branch(studio):
    ask = BRANCHING[0] | {"parameters": {}, "on_error": {"strategy": "skip"}}
    run = studio.bind(workflow(ask, *BRANCHING[1:])).start()
    run.questions()

    ok(run.resume(stepId="ask", approved=False))

    assert run.until()["finalOutput"] == "No"


def test_one_name_for_two_questions_answers_neither(studio):
    each = step("each", "foreach", sub_step_type="workflow_call", sub_param_workflow="child")
    run = studio.bind(workflow(each), {"child": workflow(APPROVAL, name="child")}).start(
        '["a","b"]'
    )
    run.questions(2)

    assert refusal(run.resume(stepId="ask", approved=True)) == (409, "QUESTION_AMBIGUOUS")


def test_a_timeout_goes_on_running_while_a_signal_is_awaited(studio, sweeping):
    race = step("any", "race", {"timeout_ms": 200}, sub_step_type="wait_signal")

    assert ending(studio.bind(workflow(race)).run()) == ("failed", "WORKFLOW_STEP_TIMEOUT")
