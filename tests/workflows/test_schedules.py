"""Making a schedule, its firings, and what stops them."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from tests.support.client import refusal
from tests.support.schedules import (
    LEAP_DAY,
    Scheduled,
    keys_in_nyxid,
    post_schedule,
    schedule,
    schedules_url,
    sweep_keys,
)
from tests.support.studio import (
    Member,
    Run,
    assign,
    call,
    confirmations,
    ending,
    ok,
    request,
    step,
    titles,
    workflow,
    write,
)
from tests.support.timing import at_once
from tests.support.waiting import wait_until
from workflows.schedules.firing import plan_next
from workflows.schedules.sweep import sweep_schedules

pytestmark = pytest.mark.usefixtures("worker")

COMPLETED = ("completed", None)
HELLO = workflow(assign("say", "Hello ${input}"))
WRITES = {"confirmedCallSiteIds": ["triage/file"]}
INTERACTIVE = "NYXID_EXPLICIT_REQUEST_INTERACTIVE_REQUIRED"


@pytest.fixture
def filing(studio, tracker):
    member = studio.bind(workflow(write("file", tracker, "${input}")), unattended=True)
    return schedule(member, prompt="Nightly", **WRITES)


def test_a_firing_runs_with_a_key_for_exactly_its_services(
    api, sandbox, owner, person, tracker, echo, filing
):
    (key,) = keys_in_nyxid(api, sandbox, owner)
    assert (key["allowed_service_ids"], key["allow_all_services"]) == ([tracker.id], False)
    assert (datetime.fromisoformat(key["expires_at"]) - timezone.now()).days == 89
    assert len(filing.get()["nextFireTimes"]) == 5

    filing.become_due()
    sweep_schedules()

    (fire,) = wait_until(filing.fires)
    detail = Run(person, filing.member.url, fire["runId"]).until()
    assert (ending(detail), detail["summary"]["mode"]) == (COMPLETED, "durable")
    (sent,) = tracker.proxy_requests()
    assert (titles(tracker), sent["credential_header"]) == (["Nightly"], "x-api-key")
    assert filing.get()["nextFireAt"].endswith("-02-29T00:00:00+00:00")


def test_the_durable_rules_refuse_before_a_key_is_minted(api, sandbox, owner, studio, tracker):
    asks = studio.bind(workflow(write("file", tracker)))
    declared_read_only = call("search", request(tracker, "POST", risk="read_only"))
    unattended = studio.bind(workflow(write("file", tracker, "Other")), unattended=True)

    assert refusal(post_schedule(asks, **WRITES)) == (400, INTERACTIVE)
    assert (
        refusal(post_schedule(studio.bind(workflow(declared_read_only), unattended=True)))[1]
        == INTERACTIVE
    )
    assert refusal(post_schedule(unattended)) == (400, "SCHEDULE_CONFIRMATION_REQUIRED")
    assert refusal(post_schedule(unattended, confirmedCallSiteIds=["triage/flie"]))[0] == 400
    as_agent = unattended.seen_by(api(sandbox.key(owner)))
    assert refusal(post_schedule(as_agent, **WRITES)) == (403, "PERSON_REQUIRED")
    assert sandbox.nyxid_requests(owner, "/api-keys") == []


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"timeZone": "Asia/Tokyo"}, "'timezone'"),
        ({"scheduleMode": "OneShotAtUtc"}, "oneShotFireAt"),
        ({"oneShotFireAt": "2001-01-01T00:00:00Z"}, "within the next"),
        ({"oneShotFireAt": "2099-01-01T00:00:00Z", "cronExpression": LEAP_DAY}, "not both"),
        ({"cronExpression": ""}, "0 fields"),
    ],
)
def test_a_mistaken_request_names_its_mistake(studio, fields, words):
    response = post_schedule(studio.bind(HELLO), **fields)

    assert refusal(response)[0] == 400
    assert words in response.json()["message"]


def test_times_can_be_previewed(studio):
    asked = {"cronExpression": "0 9 * * mon", "timezone": "Asia/Tokyo", "count": 1}
    url = f"{schedules_url(studio.bind(HELLO))}/preview"

    found = ok(studio.api.post(url, json=asked | {"fromUtc": "2030-01-01T00:00:00Z"}))

    assert found["nextFireTimes"] == ["2030-01-07T00:00:00+00:00"]


def test_workers_that_race_fire_it_once(filing, tracker):
    filing.become_due()

    at_once(*[filing.advance] * 3)
    filing.advance()

    (fire,) = filing.fires()
    Run(filing.member.api, filing.member.url, fire["runId"]).until("completed")
    assert titles(tracker) == ["Nightly"]


def test_after_downtime_only_the_latest_firing_runs(studio):
    yearly, year = schedule(studio.bind(HELLO), cronExpression="0 0 1 1 *"), timezone.now().year
    yearly.rows.update(next_fire_at=datetime(year - 3, 1, 1, tzinfo=UTC))

    yearly.advance()

    missed, ran = yearly.fires()
    assert (missed["errorCode"], missed["count"]) == ("SCHEDULE_FIRING_MISSED", 3)
    assert (ran["scheduledFireAt"][:4], bool(ran["runId"])) == (str(year), True)
    assert yearly.get()["nextFireAt"][:4] == str(year + 1)


def test_a_firing_is_skipped_while_the_last_run_is_under_way(studio):
    waiting = schedule(studio.bind(workflow(step("ask", "human_input"))))
    run = waiting.fire()

    assert [waiting.fire(), waiting.fire()] == ["SCHEDULE_RUN_UNDER_WAY"] * 2
    assert [each["count"] for each in waiting.fires()] == [1, 2]
    for command in ("run-now", "renew-key"):
        assert refusal(waiting.do(command)) == (409, "SCHEDULE_RUN_UNDER_WAY")
    run.questions()
    ok(run.resume(stepId="ask", userInput="Go on"))
    assert run.until()["finalOutput"] == "Go on"
    assert waiting.fire().id != run.id


def test_an_outage_delays_a_firing_and_blocks_nothing(sandbox, owner, filing):
    sandbox.fault(owner, "/oauth/userinfo", status=503, json={})
    filing.become_due()

    filing.advance()

    assert (filing.fires(), filing.blocker(), bool(filing.get()["outage"])) == ([], None, True)
    filing.advance()
    assert (len(filing.fires()), filing.get()["outage"]) == (1, None)


def test_a_one_shot_fires_once_and_then_gives_up_its_key(studio):
    at = timezone.now() + timedelta(days=2)
    once = schedule(studio.bind(HELLO), oneShotFireAt=at.isoformat(), prompt="you")
    assert once.get()["key"]["expiresAt"] == (at + timedelta(days=7)).isoformat()
    once.rows.update(one_shot_at=timezone.now())

    assert once.fire().until()["finalOutput"] == "Hello you"
    once.advance()
    sweep_keys()

    found = once.get()
    assert (found["completed"], found["fireCount"], found["key"], found["blocker"]) == (
        True,
        1,
        None,
        None,
    )


def test_it_can_be_disabled_run_by_hand_and_changed(api, sandbox, owner, person, tracker, filing):
    ok(filing.do("disable"))
    assert filing.get()["nextFireAt"] is None

    Run(person, filing.member.url, ok(filing.do("run-now"))["runId"]).until("completed")
    ok(filing.do("enable"))
    ok(filing.put(prompt="Weekly", timezone="Asia/Tokyo"))

    filing.fire().until("completed")
    assert (titles(tracker), filing.fires()[0]["manual"]) == (["Nightly", "Weekly"], True)
    assert filing.get()["nextFireAt"].endswith("-02-28T15:00:00+00:00")
    assert len(keys_in_nyxid(api, sandbox, owner)) == 1
    again = post_schedule(filing.member, scheduleId=filing.id, **WRITES)
    assert refusal(again) == (409, "SCHEDULE_EXISTS")


def test_it_moves_with_a_rebinding_unless_that_needs_more(
    api, sandbox, owner, studio, tracker, echo, filing, mail
):
    def rebind(*steps):
        studio.bind(workflow(*steps), unattended=True, workflowId=filing.member.bound["workflowId"])

    rebind(assign("rename", "Moved"), write("file", tracker, "${input}"))
    filing.fire().until("completed")

    rebind(write("file", tracker, "Changed"))
    assert [filing.blocker(), filing.fire(), filing.fire()] == [
        "SCHEDULE_CONFIRMATION_REQUIRED"
    ] * 3
    assert refusal(filing.put())[1] == "SCHEDULE_CONFIRMATION_REQUIRED"
    ok(filing.put(**WRITES))
    filing.fire().until("completed")

    rebind(call("look", request(echo)))
    assert filing.blocker() == "SCHEDULE_CONFIRMATION_REQUIRED"
    ok(filing.put())
    assert [key["allowed_service_ids"] for key in keys_in_nyxid(api, sandbox, owner)] == [[echo.id]]
    assert titles(tracker) == ["Moved", "Changed"]
    assert mail(owner) == ["Schedule “triage” is blocked (SCHEDULE_CONFIRMATION_REQUIRED)"]


@pytest.mark.parametrize("narrow", [Scheduled.put, lambda each: each.do("renew-key")])
def test_a_rebinding_that_drops_a_service_blocks_it_until_its_key_is_narrowed(
    api, sandbox, owner, studio, tracker, echo, narrow
):
    look, other = call("look", request(echo)), call("list", request(tracker))
    member = studio.bind(workflow(look, other))
    nightly = schedule(member)

    studio.bind(workflow(look), workflowId=member.bound["workflowId"])

    blocked = [nightly.blocker(), nightly.fire(), refusal(nightly.do("run-now"))[1]]
    assert (blocked, echo.proxy_requests()) == (["SCHEDULE_KEY_TOO_BROAD"] * 3, [])
    ok(narrow(nightly))
    assert [key["allowed_service_ids"] for key in keys_in_nyxid(api, sandbox, owner)] == [[echo.id]]
    nightly.fire().until("completed")
    assert (len(echo.proxy_requests()), tracker.proxy_requests()) == (1, [])


def test_an_agent_cannot_take_away_what_only_a_person_can_restore(studio, agent, tracker):
    text = workflow(step("hold", "wait"), write("file", tracker))
    nightly = schedule(studio.bind(text, unattended=True), **WRITES)
    run, theirs = nightly.fire(), nightly.seen_by(agent)
    workflow_id = nightly.member.bound["workflowId"]

    refused = [
        theirs.delete(),
        theirs.do("disable"),
        theirs.member.revoke("triage/file"),
        Run(agent, nightly.member.url, run.id).stop(),
    ]
    emptied = studio.seen_by(agent).save_and_bind(HELLO, [], workflowId=workflow_id)

    assert set(map(refusal, refused)) == {(403, "PERSON_REQUIRED")}
    assert f"/schedule/{nightly.rows.get().pk}/" in refused[0].json()["next_action"]
    assert (emptied.status_code, "has a schedule" in emptied.json()["message"]) == (403, True)
    assert (nightly.get()["enabled"], nightly.blocker()) == (True, None)
    ok(run.stop())
    assert ok(nightly.delete())["keyRevocation"] == "revoked"


def test_a_revoked_token_neither_binds_nor_deletes(sandbox, studio, filing):
    sandbox.revoke(studio.api.credential)

    refused = [
        filing.delete(),
        filing.member.revoke("triage/file"),
        studio.save_and_bind(HELLO, []),
    ]

    assert set(map(refusal, refused)) == {(401, "NYXID_UNAUTHORIZED")}
    assert filing.blocker() is None


def test_it_stops_when_its_grant_ends(filing, tracker):
    ok(filing.member.revoke("triage/file"))

    assert filing.blocker() == filing.fire() == "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED"
    assert refusal(filing.do("run-now"))[0] == 409
    assert tracker.proxy_requests() == []


def test_its_creator_is_notified_of_the_first_failed_run_in_a_row(studio, owner, mail):
    failing = schedule(studio.bind(workflow(step("check", "guard"))))

    for _ in range(2):
        failing.fire().until("failed")

    assert mail(owner) == ["A run of schedule “triage” failed (WORKFLOW_STEP_FAILED)"]


def test_who_may_do_what_in_a_shared_scope(sandbox, owner, shared_studio, colleague, outsider):
    runner_user = sandbox.user("Runner")
    service = sandbox.service(sandbox.organisation({owner: "admin", runner_user: "member"}))
    runner, binder = colleague("runner", runner_user).api, colleague("binder").api
    writer = shared_studio.bind(workflow(write("file", service)), unattended=True)
    reader = shared_studio.bind(workflow(call("look", request(service))))

    assert refusal(post_schedule(writer.seen_by(runner), **WRITES))[0] == 403
    assert refusal(post_schedule(reader.seen_by(colleague("viewer").api)))[0] == 403
    assert refusal(post_schedule(reader.seen_by(binder)))[1] == "DURABLE_AUTHORIZATION_UNAVAILABLE"
    theirs = schedule(reader.seen_by(runner), prompt="private")
    seen = theirs.seen_by(binder)
    assert (theirs.get()["prompt"], seen.get()["prompt"]) == ("private", None)
    assert {refusal(each)[0] for each in (seen.put(), seen.do("run-now"), seen.do("enable"))} == {
        403
    }
    assert refusal(theirs.seen_by(outsider).delete())[0] == 404
    ok(seen.do("disable"))


def test_provisioning_with_cron_schedules_once(studio, tracker):
    text = workflow(write("file", tracker))
    body = {"displayName": "Daily", "teamId": "default", "workflowYaml": text, "cron": LEAP_DAY}
    confirmed = confirmations(ok(studio.preview(text)), unattended=True)
    body |= {"explicitRequestConfirmations": confirmed, "runImmediately": False}
    url = f"{studio.url}/provision-workflow"

    assert refusal(studio.api.post(url, json=body))[1] == "SCHEDULE_CONFIRMATION_REQUIRED"
    assert ok(studio.drafts("GET"))["workflows"] == []
    member = Member(studio.api, "", ok(studio.api.post(url, json=body | WRITES)))
    ok(Scheduled(member, member.bound["scheduleId"]).do("disable"))
    ok(studio.api.post(url, json=body | WRITES))

    assert [each["enabled"] for each in ok(studio.api.get(schedules_url(member)))["items"]] == [
        False
    ]


def test_someone_elses_rebinding_waits_for_the_creator(sandbox, owner, shared_studio, colleague):
    user = sandbox.user("Binder")
    service = sandbox.service(sandbox.organisation({owner: "admin", user: "member"}))

    def text(title):
        return workflow(assign("pick", title), write("file", service, "${input}"))

    member = shared_studio.bind(text("Agreed"), unattended=True)
    nightly = schedule(member, **WRITES)
    colleague("binder", user).bind(
        text("Other"), unattended=True, workflowId=member.bound["workflowId"]
    )

    assert nightly.fire() == refusal(nightly.do("renew-key"))[1] == refusal(nightly.put())[1]
    assert (nightly.blocker(), titles(service)) == ("SCHEDULE_CONFIRMATION_REQUIRED", [])
    ok(nightly.put(**WRITES))
    nightly.fire().until("completed")


def test_a_one_shot_waits_for_a_run_and_says_so_if_it_never_ran(studio, echo):
    at = (timezone.now() + timedelta(days=1)).isoformat()
    member = studio.bind(workflow(step("hold", "wait"), call("look", request(echo))))
    once = schedule(member, oneShotFireAt=at)
    by_hand = Run(studio.api, member.url, ok(once.do("run-now"))["runId"])
    once.rows.update(one_shot_at=timezone.now())

    assert (once.fire().id, once.get()["completed"]) == (by_hand.id, False)
    ok(by_hand.stop())
    ok(member.revoke("triage/look"))
    assert once.fire() == once.blocker() == "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED"
    assert once.get()["completed"]


def test_a_time_that_has_fired_is_never_planned_again(studio):
    row = schedule(studio.bind(HELLO)).rows.get()
    fired_at = row.next_fire_at
    row.firings.create(due_at=fired_at)

    plan_next(row, timezone.now())

    assert row.next_fire_at.year == fired_at.year + 4
