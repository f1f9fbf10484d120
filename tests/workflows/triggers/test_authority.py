"""A trigger has a schedule's authority, key, blockers and notices."""

import pytest
from django.utils import timezone

from connected_services.models import AuditEvent, VaultEntry
from tests.hostile.limits.test_workflow_limits import copies
from tests.support.client import refusal
from tests.support.schedules import keys_in_nyxid, sweep_keys
from tests.support.studio import Studio, assign, ending, ok, titles, workflow, write
from tests.support.triggers import post_trigger, trigger, triggers_url
from tests.workflows.triggers.test_deliveries import WAITS, held, time_passes
from workflows import limits
from workflows.models import Delivery, Trigger, TriggerKey

WRITES = {"confirmedCallSiteIds": ["triage/file"]}


def test_it_runs_with_a_key_for_exactly_its_services(api, sandbox, owner, tracker, echo, filing):
    (key,) = keys_in_nyxid(api, sandbox, owner)

    summary = filing.run()["summary"]

    assert (key["allowed_service_ids"], key["name"]) == ([tracker.id], filing.get()["key"]["name"])
    assert key["name"].startswith("Aevatar Connect trigger")
    assert (summary["status"], len(tracker.requests())) == ("completed", 1)
    callers = AuditEvent.objects.filter(owner=owner.id, event="run_started").values_list("caller")
    assert callers.get() == (f"trigger:{filing.id}",)


def test_each_write_must_be_unattended_and_confirmed_by_a_binder(shared_studio, colleague, tracker):
    text = workflow(write("file", tracker))
    asking = shared_studio.bind(text)
    assert refusal(post_trigger(asking))[1] == "NYXID_EXPLICIT_REQUEST_INTERACTIVE_REQUIRED"

    unattended = shared_studio.bind(text, unattended=True)

    assert refusal(post_trigger(unattended))[1] == "SCHEDULE_CONFIRMATION_REQUIRED"
    assert post_trigger(unattended.seen_by(colleague("runner").api), **WRITES).status_code == 403
    assert "Did you mean" in post_trigger(unattended, wen="event == 'push'").text


def test_only_its_creator_in_person_changes_it_or_reads_a_body(
    shared_studio, colleague, agent, outsider
):
    member = shared_studio.bind(workflow(assign("say", "Hello")))
    hook = trigger(member, when="contains(body.absent, 'x')")
    receipt, binder = ok(hook.send()), colleague("binder").api

    for other in map(hook.seen_by, (agent, binder)):
        tries = [
            other.put(),
            other.replay(receipt),
            *map(other.do, ("enable", "renew-key", "replace-secret")),
        ]
        assert {each.status_code for each in tries} == {403}
        assert [other.delivery(receipt)[name] for name in ("body", "filterError")] == [None, None]
    for other in map(hook.seen_by, (agent, colleague("runner").api)):
        tries = [other.delete(), other.do("disable"), other.do("discard-waiting")]
        assert {each.status_code for each in tries} == {403}
    assert post_trigger(member.seen_by(agent)).status_code == 403
    assert outsider.get(hook.url).status_code == 404
    assert hook.seen_by(binder).do("disable").is_success


def test_an_agent_cannot_rebind_a_workflow_that_has_one(echoing, agent):
    trigger(echoing)
    studio, text = Studio(agent), workflow(assign("say", "Changed"))

    response = studio.save_and_bind(text, [], workflowId=echoing.bound["workflowId"])

    assert (response.status_code, "has a trigger" in response.text) == (403, True)


def test_deliveries_wait_while_all_agents_are_paused(person, owner, mail, filing, tracker):
    person.post("/api/agents:pause")
    held(filing, id="d-1")
    Trigger.objects.filter(pk=filing.id).update(leased_until=None)
    held(filing, id="d-2")
    assert (filing.blocker(), filing.statuses()) == ("AGENT_PAUSED", ["waiting"] * 2)
    assert [each.endswith("is blocked (AGENT_PAUSED)") for each in mail(owner)] == [True]

    person.post("/api/agents:resume")
    time_passes(filing, limits.TRIGGER_RETRY)

    filing.until("completed", "completed")
    assert sorted(titles(tracker)) == ["d-1", "d-2"]


def test_pausing_its_own_agent_holds_its_writes(person, filing, tracker):
    url = f"/api/agents/{Trigger.objects.get(pk=filing.id).agent_id}"
    ok(person.post(f"{url}:pause"))

    ok(filing.send())

    filing.until("agent_paused")
    assert tracker.requests() == []


def test_a_changed_write_holds_deliveries_until_it_is_confirmed(studio, filing, tracker):
    text = workflow(write("file", tracker, "Changed"))
    studio.bind(text, unattended=True, workflowId=filing.member.bound["workflowId"])
    held(filing)
    assert (filing.blocker(), tracker.requests()) == ("SCHEDULE_CONFIRMATION_REQUIRED", [])
    assert refusal(filing.do("renew-key"))[1] == refusal(filing.put())[1] == filing.blocker()

    ok(filing.put(**WRITES))

    filing.until("completed")
    assert titles(tracker) == ["Changed"]


def test_a_key_revoked_in_nyxid_holds_deliveries_until_it_is_renewed(api, sandbox, owner, filing):
    (key,) = keys_in_nyxid(api, sandbox, owner)
    api(sandbox.token(owner), sandbox.url).delete(f"/api/v1/api-keys/{key['id']}")
    held(filing)
    assert (filing.blocker(), filing.statuses()) == ("SCHEDULE_KEY_UNUSABLE", ["waiting"])

    ok(filing.do("renew-key"))

    filing.until("completed")
    assert filing.blocker() is None


def test_it_warns_before_its_key_expires(owner, mail, filing):
    TriggerKey.objects.filter(trigger=filing.id).update(due_at=timezone.now())

    sweep_keys(), sweep_keys()

    assert [each.startswith("The key of trigger") for each in mail(owner)] == [True]


def test_a_creator_who_loses_the_role_loses_the_key_and_the_runs(sandbox, shared_studio, colleague):
    user = sandbox.user()
    member = shared_studio.bind(WAITS)
    hook = trigger(member.seen_by(colleague("runner", user).api))
    runs = [hook.run_of(ok(hook.send())) for _ in range(2)]
    assert refusal(hook.do("renew-key")) == (409, "SCHEDULE_RUN_UNDER_WAY")

    ok(shared_studio.give_role(user, "viewer"))
    sweep_keys()

    assert [ending(run.until())[0] for run in runs] == ["stopped"] * 2
    assert (hook.blocker(), hook.get()["key"]) == ("SCHEDULE_MEMBERSHIP_ENDED", None)
    assert len(ok(member.api.get(triggers_url(member)))["pendingRevocations"]) == 1


@pytest.mark.parametrize("what", ["trigger", "workflow"])
def test_deleting_stops_its_runs_and_leaves_no_key_secret_or_body(
    api, sandbox, owner, studio, what
):
    member = studio.bind(WAITS)
    hook = trigger(member)
    runs = [hook.run_of(ok(hook.send())) for _ in range(2)]

    if what == "trigger":
        assert ok(hook.delete())["keyRevocation"] == "revoked"
    else:
        assert studio.drafts("DELETE", f"/{member.bound['workflowId']}").status_code == 204

    assert [ending(run.until())[0] for run in runs] == ["stopped"] * 2
    assert refusal(hook.send()) == (404, "TRIGGER_NOT_FOUND")
    assert keys_in_nyxid(api, sandbox, owner) == []
    assert not VaultEntry.objects.filter(name__contains=hook.id).exists()
    assert not Delivery.objects.filter(trigger=hook.id).exists()


@pytest.mark.past_limit("TRIGGERS_PER_WORKFLOW")
def test_a_workflow_has_only_so_many_triggers(echoing):
    first = Trigger.objects.get(pk=trigger(echoing).id)
    copies(first, limits.TRIGGERS_PER_WORKFLOW - 2, agent_id=lambda n: None)

    assert post_trigger(echoing).is_success
    assert refusal(post_trigger(echoing)) == (409, "TOO_MANY_TRIGGERS")
