"""What becomes of a delivery: one run, a wait, or a reason."""

import base64
import json
import re
from datetime import timedelta
from functools import partial
from unittest import mock

import pytest
from django.db.models import F
from django.utils import timezone

from connected_services.models import VaultEntry
from tests.hostile.limits.test_workflow_limits import copies
from tests.support.client import refusal
from tests.support.studio import assign, ending, ok, step, titles, workflow, write
from tests.support.timing import at_once, messages_lost
from tests.support.triggers import OPENED, SIGNERS, post_trigger, trigger
from tests.workflows.test_code import program
from workflows import limits
from workflows.language.model import CURRENT_VERSION, FIRST_VERSION
from workflows.models import Delivery, Incident, Revision, Trigger
from workflows.triggers import dispatch, intake
from workflows.triggers.sweep import sweep_triggers

WAITS = workflow(step("wait", "wait_signal", timeout_seconds=600))
NOT_REPLAYABLE = (409, "TRIGGER_DELIVERY_NOT_REPLAYABLE")
HOSTILE = '${trigger.event} $${input} {{ 1 + 1 }} $input "}, "labels": ["x"]'


def time_passes(hook, by):
    """For the trigger's lease and its next sweep."""
    times = {name: F(name) - by for name in ("leased_until", "due_at")}
    Trigger.objects.filter(pk=hook.id).update(**times)
    sweep_triggers()


def held(hook, **delivery):
    """Send a delivery, and look at it as a worker would, in this thread."""
    with messages_lost():
        receipt = ok(hook.send(**delivery))
    dispatch.advance(hook.id)
    return receipt


@pytest.mark.parametrize("signature", SIGNERS)
def test_a_repeat_starts_no_second_run(echoing, signature):
    hook = trigger(echoing, signature)

    receipts = list(map(ok, at_once(*[partial(hook.send, id="d-1")] * 4)))
    changed = ok(hook.send({"id": "d-1", "attempt": 2}, "d-1"))

    assert {each["id"] for each in receipts} == {changed["id"]}
    assert sorted(each["duplicate"] for each in receipts) == [False, True, True, True]
    hook.until("completed")


@pytest.mark.parametrize("repeat", [({"n": 2}, "d-1"), ({"n": 1}, "d-2")], ids=["id", "body"])
def test_the_database_refuses_a_repeat_that_the_lookup_missed(filing, tracker, repeat):
    first = ok(filing.send({"n": 1}, "d-1"))
    answers = iter([lambda *_: None, intake._earlier])

    with mock.patch.object(intake, "_earlier", lambda *given: next(answers)(*given)):
        again = ok(filing.send(*repeat))

    filing.until("completed")
    assert (again["id"], again["duplicate"], titles(tracker)) == (first["id"], True, ["d-1"])


def test_where_the_id_is_signed_the_same_body_may_come_twice(echoing):
    hook = trigger(echoing, "standard")

    ok(hook.send({}, "d-1")), ok(hook.send({}, "d-2"))

    hook.until("completed", "completed")


def test_a_body_is_encrypted_and_expires_but_is_still_known(echoing, settings):
    hook, body = trigger(echoing), {"title": "private-title"}
    receipt = ok(hook.send(body))
    hook.until("completed")
    stored = VaultEntry.objects.filter(name__endswith=receipt["id"])

    assert "private" not in str(
        [stored.values().get(), Delivery.objects.values().get(pk=receipt["id"])]
    )
    assert json.loads(hook.delivery(receipt)["body"]) == body
    assert stored.get().expires_at <= timezone.now() + settings.PAYLOAD_RETENTION
    stored.update(expires_at=timezone.now())
    assert (hook.delivery(receipt)["body"], refusal(hook.replay(receipt))) == (None, NOT_REPLAYABLE)
    assert ok(hook.send(body))["duplicate"]


def test_the_sweep_finds_a_delivery_whose_message_was_lost(filing, tracker):
    with messages_lost():
        ok(filing.send(id="d-1"))
    assert filing.statuses() == ["waiting"]

    sweep_triggers()

    filing.until("completed")
    assert titles(tracker) == ["d-1"]


@pytest.mark.past_limit("TRIGGER_LEASE")
def test_a_worker_that_dies_while_starting_a_run_leaves_the_delivery_waiting(filing, tracker):
    dies = mock.patch.object(dispatch.vault, "keep_until", side_effect=SystemExit)
    with dies, pytest.raises(SystemExit):
        held(filing, id="d-1")
    dispatch.advance(filing.id)
    assert (filing.statuses(), filing.get()["runsUnderWay"]) == (["waiting"], 0)

    time_passes(filing, limits.TRIGGER_LEASE)

    filing.until("completed")
    assert titles(tracker) == ["d-1"]


def test_workers_that_all_hold_the_lease_start_each_run_once(filing, tracker):
    with messages_lost():
        ids = [ok(filing.send(id=name)) and name for name in "abcde"]

    with mock.patch.object(limits, "TRIGGER_LEASE", timedelta()):
        at_once(*[partial(dispatch.advance, filing.id)] * 3)

    filing.until(*["completed"] * len(ids))
    assert sorted(titles(tracker)) == ids


@pytest.mark.past_limit("RUNS_PER_TRIGGER")
def test_deliveries_wait_their_turn_when_too_many_runs_are_under_way(studio):
    hook, most = trigger(studio.bind(WAITS)), limits.RUNS_PER_TRIGGER
    first, *_ = [ok(hook.send()) for _ in range(most + 2)]
    hook.until(*["awaiting_signal"] * most, "waiting", "waiting")

    ok(hook.run_of(first).stop())

    hook.until("stopped", *["awaiting_signal"] * most, "waiting")


def test_a_workflow_that_sets_state_runs_one_delivery_at_a_time(studio):
    count = step("count", "assign", target="state.n", value="${add(default(state.n, 0), 1)}")
    hook = trigger(studio.bind(workflow(count)))
    ok(hook.do("disable"))
    receipts = [ok(hook.send()) for _ in range(4)]

    ok(hook.do("enable"))

    assert [hook.run_of(each).until()["finalOutput"] for each in receipts] == list("1234")


@pytest.mark.past_limit("TRIGGER_RETRY")
def test_a_delivery_waits_while_nyxid_is_down(sandbox, owner, filing, tracker):
    sandbox.fault(owner, "/oauth/userinfo", times=None, status=503, json={})
    with messages_lost():
        ok(filing.send(id="d-1"))
    dispatch.advance(filing.id)
    sandbox.clear_faults(owner)

    dispatch.advance(filing.id)
    assert (filing.statuses(), filing.blocker()) == (["waiting"], None)
    assert filing.get()["outage"]

    time_passes(filing, limits.TRIGGER_RETRY)
    filing.until("completed")
    assert (titles(tracker), filing.get()["outage"]) == (["d-1"], None)


def test_a_disabled_trigger_keeps_deliveries_until_they_are_run_or_discarded(filing, tracker):
    ok(filing.do("disable"))
    unwanted = held(filing, id="unwanted")
    assert ok(filing.do("discard-waiting"))["discarded"] == 1
    held(filing, id="wanted")
    ok(filing.put(displayName="Still disabled"))
    assert (filing.get()["waitingDeliveries"], tracker.requests()) == (1, [])

    ok(filing.do("enable"))

    filing.until("discarded", "completed")
    assert titles(tracker) == ["wanted"]
    assert filing.deliveries(status="discarded")[0]["id"] == unwanted["id"]


@pytest.mark.past_limit("DELIVERY_WAIT", "INCIDENT_NEWS")
def test_one_that_waits_too_long_expires_aloud_and_can_be_replayed(filing, tracker, owner, mail):
    def expire(id):
        receipt = held(filing, id=id)
        Delivery.objects.filter(pk=receipt["id"]).update(
            created_at=F("created_at") - limits.DELIVERY_WAIT
        )
        sweep_triggers()
        return receipt

    def age_incident(by):
        Incident.objects.filter(trigger=filing.id).update(last_at=F("last_at") - by)

    ok(filing.do("disable"))
    first = expire("d-1")
    age_incident(limits.INCIDENT_INTERVAL)
    expire("d-2")
    assert len(mail(owner)) == 1
    age_incident(limits.INCIDENT_NEWS)
    expire("d-3")

    assert [each.endswith("(TRIGGER_DELIVERY_EXPIRED)") for each in mail(owner)] == [True, True]
    ok(filing.do("enable"))
    ok(filing.replay(first))
    filing.until("expired", "expired", "expired", "completed")
    assert titles(tracker) == ["d-1"]


@pytest.mark.past_limit("DELIVERIES_PER_MINUTE", "WAITING_DELIVERIES")
@pytest.mark.parametrize(
    ("most", "age", "code"),
    [
        (limits.DELIVERIES_PER_MINUTE, timedelta(), "TRIGGER_RATE_LIMITED"),
        (limits.WAITING_DELIVERIES, timedelta(minutes=1), "TRIGGER_BACKLOG_FULL"),
    ],
)
def test_past_a_limit_the_sender_is_told_to_come_back(echoing, owner, mail, most, age, code):
    hook = trigger(echoing, "standard", enabled=False)
    first = ok(hook.send(id="first"))
    copies(Delivery.objects.get(pk=first["id"]), most - 2, external_id=str)
    Delivery.objects.filter(trigger=hook.id).update(created_at=timezone.now() - age)

    assert hook.send().status_code == 202
    refused = hook.send()

    assert (refusal(refused), refused.headers["Retry-After"]) == ((429, code), "60")
    assert ok(hook.send(id="first"))["duplicate"]
    assert (hook.incidents(), code in mail(owner)[0]) == ([code], True)
    assert ok(hook.delete())["discarded"] == most


def test_the_filter_sees_the_event_the_id_and_the_body(echoing):
    hook = trigger(echoing, when=f"{OPENED} && delivery_id != 'd-4' && body.n > `1`")

    ok(hook.send({"action": "opened", "n": 2}))
    ok(hook.send({"action": "closed", "n": 3}))
    ok(hook.send({"action": "opened", "n": 4}, event="pull_request"))
    ok(hook.send({"action": "opened", "n": 5}, "d-4"))
    ok(hook.send({"action": "opened"}))

    hook.until("completed", *["filtered"] * 4)
    assert hook.incidents() == []


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("action == 'opened'", "Start with event, delivery_id or body"),
        ('body.action == "opened"', "put text in single quotes"),
        ("body.action ==", "Incomplete expression"),
        ("nothing(body)", "no function nothing()"),
        ("event", "neither true nor false"),
        ("body.a" + " " * 2000 + "== `1`", "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_filter_that_cannot_work_is_refused_when_saved(echoing, when, cause):
    for response in (post_trigger(echoing, when=when), trigger(echoing).put(when=when)):
        assert refusal(response) == (400, "TRIGGER_INVALID")
        assert cause in response.json()["message"]


@pytest.mark.parametrize(
    ("when", "body", "cause"),
    [
        ("contains(body.title, 'x')", {}, "contains() was given the wrong arguments"),
        ("body.title", {"title": "x"}, "neither true nor false"),
        ("body.title == 'x'", b"Plain text", "not JSON"),
    ],
)
def test_a_filter_that_fails_says_so_and_a_replay_meets_the_mended_one(
    echoing, owner, mail, when, body, cause
):
    hook = trigger(echoing, when=when)

    receipt = ok(hook.send(body))

    assert (receipt["status"], "filterError" in receipt) == ("filter_failed", False)
    assert cause in hook.delivery(receipt)["filterError"]
    assert "TRIGGER_FILTER_FAILED" in mail(owner)[0]
    again = ok(hook.replay(receipt))
    ok(hook.put(when="event == 'issues'"))
    ok(hook.replay(again))
    hook.until("filter_failed", "filter_failed", "completed")


def test_a_replay_is_deliberate_and_happens_once(filing, tracker):
    receipt = ok(filing.send(id="d-1"))
    filing.until("completed")
    unconfirmed = filing.replay(receipt, mayRepeatWrites=False)
    assert refusal(unconfirmed) == (400, "TRIGGER_REPLAY_UNCONFIRMED")

    replays = list(map(ok, at_once(*[partial(filing.replay, receipt)] * 3)))
    filing.until("completed", "completed")
    replays.append(ok(filing.replay(receipt)))

    assert {each["id"] for each in replays} == {filing.delivery(receipt)["replayedAs"]}
    assert (replays[0]["replayOf"], titles(tracker)) == (receipt["id"], ["d-1", "d-1"])
    assert ok(filing.send(id="d-1"))["id"] == receipt["id"]
    assert filing.delete().is_success


def test_what_has_not_ended_is_not_replayed(studio):
    hook = trigger(studio.bind(WAITS))
    running = ok(hook.send())
    hook.run_of(running)
    ok(hook.do("disable"))

    assert {refusal(hook.replay(each)) for each in (running, ok(hook.send()))} == {NOT_REPLAYABLE}


def test_a_body_is_never_expanded(studio, tracker):
    steps = (
        step("event", "transform"),
        write("file", tracker, "${steps.event.json.title}"),
        assign("title", "${steps.event.json.title}"),
        step("each", "foreach", sub_step_type="assign", sub_param_value="<${input}>"),
    )
    member = studio.bind(workflow(*steps), unattended=True)
    hook = trigger(member, confirmedCallSiteIds=["triage/file"])

    assert hook.run({"title": HOSTILE})["finalOutput"] == f"<{HOSTILE}>"
    assert [json.loads(each["body"]) for each in tracker.requests()] == [{"title": HOSTILE}]


def test_a_program_gets_the_body_only_as_data(sandbox, studio, owner):
    service = sandbox.service(owner, "code")
    member = studio.bind(
        program("print(inputs['body'])", inputs={"body": "${input}"}), unattended=True
    )
    hook, body = trigger(member, confirmedCallSiteIds=["triage/run"]), f"')); print(1) # {HOSTILE}"

    hook.run(body.encode())

    (sent,) = service.requests()
    declaration, code = json.loads(sent["body"])["script"].split("\n")
    encoded = re.fullmatch(r"[^']*'json'[^']*'base64'[^']*'([\w+/=]+)'\)\)", declaration)[1]
    assert (json.loads(base64.b64decode(encoded)), code) == (
        {"body": body},
        "print(inputs['body'])",
    )


def test_an_old_revision_that_fills_text_into_a_template_runs_but_takes_no_deliveries(studio):
    def rendering(template):
        fields = {"sub_step_type": "transform", "sub_param_op": "template"}
        return workflow(step("each", "foreach", **fields, sub_param_template=template))

    member = studio.bind(rendering("{{ data }}"))
    hook = trigger(member)

    with mock.patch("workflows.language.steps.transform.FIRST_VERSION", CURRENT_VERSION):
        member = studio.bind(rendering("Hello ${input}"), workflowId=member.bound["workflowId"])
    Revision.objects.filter(workflow__triggers=hook.id).update(language_version=FIRST_VERSION)

    assert member.run("[7]")["finalOutput"] == "Hello 7"
    assert refusal(post_trigger(member)) == (400, "TRIGGER_TEMPLATE_NOT_FIXED")
    held(hook)
    assert (hook.blocker(), hook.statuses()) == ("TRIGGER_TEMPLATE_NOT_FIXED", ["waiting"])


def test_the_first_of_a_series_of_failed_runs_is_announced(studio, owner, mail):
    hook = trigger(studio.bind(workflow(step("check", "guard", check="json_valid"))))

    endings = [ending(hook.run(body))[0] for body in (b"a", b"b", b"1", b"c")]

    assert endings == ["failed", "failed", "completed", "failed"]
    assert [each.startswith("A run of trigger") for each in mail(owner)] == [True, True]
