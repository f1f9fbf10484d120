"""A schedule's key, from minting to revocation."""

from datetime import timedelta

import pytest
from django.db.models import Q
from django.utils import timezone

from connected_services.models import VaultEntry
from tests.support.client import refusal
from tests.support.pages import site, site_server, visit  # noqa: F401
from tests.support.schedules import (
    keys_in_nyxid,
    post_schedule,
    schedule,
    schedules_url,
    sweep_keys,
)
from tests.support.studio import assign, ending, ok, step, workflow, write
from tests.support.waiting import wait_until
from workflows.models import ScheduleKey
from workflows.unattended import keys

pytestmark = pytest.mark.usefixtures("worker")

HELLO = workflow(assign("say", "Hello"))


@pytest.fixture
def in_nyxid(api, sandbox, owner):
    return lambda user=owner: [key["id"] for key in keys_in_nyxid(api, sandbox, user)]


def sweep_now(user):
    ScheduleKey.objects.filter(owner=user.id).exclude(due_at=None).update(due_at=timezone.now())
    sweep_keys()


def test_deleting_revokes_the_key_and_stops_the_run(studio, in_nyxid):
    waiting = schedule(studio.bind(workflow(step("hold", "wait"))), prompt="private")
    run, row = waiting.fire(), waiting.rows.get()
    names = [f"schedule-key:{row.key.pk}", f"schedule:{row.pk}:input", f"run:{run.id}:credential"]
    assert VaultEntry.objects.filter(name__in=names).count() == 3

    assert ok(waiting.delete())["keyRevocation"] == "revoked"

    assert (in_nyxid(), ending(run.until())[0]) == ([], "stopped")
    assert not VaultEntry.objects.filter(name__in=names).exists()
    assert refusal(studio.api.get(waiting.url)) == (404, "WORKFLOW_SCHEDULE_NOT_FOUND")


def test_a_revocation_is_pending_until_the_keys_owner_signs_in(
    sandbox,
    shared_studio,
    colleague,
    in_nyxid,
    visit,  # noqa: F811
):
    member, user = shared_studio.bind(HELLO), sandbox.user("Runner")
    theirs = schedule(member.seen_by(colleague("runner", user).api))

    def pending():
        return ok(member.api.get(schedules_url(member)))["pendingRevocations"]

    assert ok(theirs.seen_by(member.api).delete())["keyRevocation"] == "pending"
    sweep_now(user)
    assert ([each["owner"] for each in pending()], len(in_nyxid(user))) == ([user.id], 1)

    visit(user)
    sweep_now(user)

    wait_until(lambda: not pending())
    assert in_nyxid(user) == []


def test_it_stops_and_loses_its_key_when_its_creator_leaves(sandbox, shared_studio, colleague):
    member, user = shared_studio.bind(HELLO), sandbox.user("Runner")
    theirs = schedule(member.seen_by(colleague("runner", user).api)).seen_by(member.api)

    member.api.delete(f"{shared_studio.url}/roles/{user.id}").raise_for_status()

    assert theirs.blocker() == theirs.fire() == "SCHEDULE_MEMBERSHIP_ENDED"
    sweep_keys()
    assert keys.caller_for(*keys.pending(Q(owner=user.id))) is None


def test_without_a_key_there_is_no_schedule(studio, sandbox, owner):
    member = studio.bind(HELLO)
    sandbox.fault(owner, "/api-keys", status=403, json={})

    assert refusal(post_schedule(member)) == (403, "DURABLE_AUTHORIZATION_UNAVAILABLE")

    listed = ok(studio.api.get(schedules_url(member)))
    assert listed["items"] == listed["pendingRevocations"] == []


def test_a_key_whose_answer_was_lost_is_found_by_name_and_revoked(
    api, sandbox, owner, studio, in_nyxid
):
    member = studio.bind(HELLO)
    sandbox.fault(owner, "/api-keys", drop=True)
    assert refusal(post_schedule(member)) == (503, "DURABLE_AUTHORIZATION_UNAVAILABLE")
    late = {"name": keys.pending(Q(owner=owner.id))[0].name}
    ok(api(sandbox.token(owner), sandbox.url).post("/api/v1/api-keys", json=late))

    kept = schedule(member).rows.get().key

    assert in_nyxid() == [kept.nyxid_id]


@pytest.mark.past_limit("KEY_WARNING")
def test_it_warns_before_its_key_expires_and_renewing_replaces_the_key(
    studio, owner, in_nyxid, mail
):
    hello = schedule(studio.bind(HELLO))
    (first,), mine = in_nyxid(), ScheduleKey.objects.filter(owner=owner.id)
    assert mine.get().expires_at - mine.get().due_at == timedelta(days=14)
    mine.update(expires_at=timezone.now() + timedelta(days=13))

    sweep_now(owner)
    sweep_keys()

    assert (hello.get()["key"]["expiresSoon"], hello.blocker()) == (True, None)
    (warning,) = mail(owner)
    assert "expires on" in warning
    ok(hello.do("renew-key"))
    assert (len(in_nyxid()), first in in_nyxid()) == (1, False)
    mine.update(expires_at=timezone.now())
    assert hello.blocker() == hello.fire() == "SCHEDULE_KEY_UNUSABLE"


@pytest.mark.past_limit("CHECK_AHEAD")
def test_a_key_revoked_in_nyxid_is_found_ahead_of_the_firing(api, sandbox, owner, studio, in_nyxid):
    hello = schedule(studio.bind(HELLO))
    row = hello.rows.get()
    assert row.next_fire_at - row.due_at == timedelta(hours=1)
    ok(api(sandbox.token(owner), sandbox.url).delete(f"/api/v1/api-keys/{in_nyxid()[0]}"))

    hello.advance()

    assert (hello.blocker(), hello.fires()) == ("SCHEDULE_KEY_UNUSABLE", [])
    assert hello.rows.get().due_at == row.next_fire_at
    ok(hello.do("renew-key"))
    assert ending(hello.fire().until()) == ("completed", None)


def test_a_creator_who_is_no_longer_a_binder_writes_nothing_more(
    sandbox, owner, shared_studio, colleague
):
    user = sandbox.user("Binder")
    service = sandbox.service(sandbox.organisation({owner: "admin", user: "member"}))
    theirs = colleague("binder", user)
    member = theirs.bind(workflow(step("hold", "wait"), write("file", service)), unattended=True)
    signalled, swept = (
        schedule(member, confirmedCallSiteIds=["triage/file"]).fire() for _ in range(2)
    )
    reading = schedule(theirs.bind(HELLO))

    ok(shared_studio.give_role(user, "runner"))
    ok(signalled.signal("default"))
    assert ending(signalled.until()) == ("failed", "ROLE_REQUIRED")
    sweep_keys()

    assert (ending(swept.until())[0], service.proxy_requests()) == ("stopped", [])
    assert (len(keys.pending(Q(owner=user.id))), bool(reading.get()["key"])) == (2, True)


def test_a_one_shot_that_becomes_recurring_is_warned_of_its_keys_expiry(studio):
    at = (timezone.now() + timedelta(days=100)).isoformat()
    changed = schedule(studio.bind(HELLO), oneShotFireAt=at)

    ok(changed.put())

    key = changed.rows.get().keys.get()
    assert key.expires_at - key.due_at == timedelta(days=14)


def test_it_keeps_its_name_rules_and_budget_when_its_key_is_renewed(studio, person, tracker):
    member = studio.bind(workflow(write("file", tracker)), unattended=True)
    settings = {"displayName": "Nightly", "confirmedCallSiteIds": ["triage/file"]}
    nightly, twin = schedule(member, **settings), schedule(member, **settings)
    person.add_rule("deny", caller="Schedule Nightly", over={"calls": 1, "seconds": 3600})
    assert ending(nightly.fire().until())[0] == "completed"
    first_key = nightly.rows.get().key

    ok(nightly.do("renew-key"))

    assert nightly.rows.get().key != first_key
    assert [ending(each.fire().until())[0] for each in (nightly, twin)] == ["failed", "completed"]
    assert len(tracker.requests()) == 2
    twin.delete()
    agents = ok(person.get("/api/agents"))["agents"]
    assert [(each["name"], each["reaches_nyxid"]) for each in agents] == [
        ("Schedule Nightly", False)
    ]
