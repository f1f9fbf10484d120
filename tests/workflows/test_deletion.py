"""Renaming and deleting workflows, teams and scopes over the API."""

from functools import partial

import pytest
from django.db.models import Q

from connected_services.models import AuditEvent, Call
from tests.support.client import refusal
from tests.support.schedules import keys_in_nyxid, post_schedule, schedule
from tests.support.studio import Studio, assign, ending, ok, step, workflow, write
from tests.support.timing import at_once
from workflows.models import Run, Schedule, ScheduleKey, Workflow
from workflows.schedules import firing
from workflows.unattended import keys

HELLO = workflow(assign("greet", "hello"))
WAITS = workflow(step("hold", "wait"))


def delete(studio, ids):
    return studio.drafts("DELETE", f"/{ids['workflowId']}")


def draft(studio, **fields):
    return ok(studio.drafts("POST", workflowName="Triage", yaml=HELLO, **fields))


def scopes(api):
    return {each["name"]: each for each in ok(api.get("/api/me"))["scopes"]}


def test_deleting_stops_runs_and_schedules_and_keeps_the_record(
    api, sandbox, studio, owner, tracker
):
    member = studio.bind(workflow(step("hold", "wait"), write("file", tracker)), unattended=True)
    scheduled = schedule(member, confirmedCallSiteIds=["triage/file"])
    runs = [scheduled.fire(), member.start()]

    assert delete(studio, member.bound).status_code == 204

    assert [ending(run.until()) for run in runs] == [("stopped", "WORKFLOW_RUN_STOPPED")] * 2
    assert (scheduled.rows.count(), keys_in_nyxid(api, sandbox, owner)) == (0, [])
    assert ok(studio.drafts("GET"))["workflows"] == []
    assert refusal(member.invoke()) == (404, "STUDIO_MEMBER_NOT_FOUND")
    assert refusal(delete(studio, member.bound)) == (404, "WORKFLOW_NOT_FOUND")
    assert len(ok(studio.api.get(f"{member.url}/runs"))["runs"]) == 2
    events = set(AuditEvent.objects.filter(owner=owner.id).values_list("event", flat=True))
    assert events >= {"bound", "run_started", "schedule_deleted", "key_revoked", "workflow_deleted"}


def test_deleting_withdraws_a_waiting_approval(studio, tracker):
    member = studio.bind(workflow(write("file", tracker)))
    (paused,) = member.start().paused_steps()

    delete(studio, member.bound).raise_for_status()

    call = Call.objects.get(pk=paused["toolApproval"]["toolCallId"])
    assert (call.status, call.approval.status) == ("cancelled", "withdrawn")
    assert tracker.records() == []


def test_another_persons_key_waits_for_them_to_be_revoked(shared_studio, colleague):
    member = shared_studio.bind(HELLO)
    key = schedule(member.seen_by(colleague("runner").api)).rows.get().key

    delete(shared_studio, member.bound).raise_for_status()

    assert key in keys.pending(Q(owner=key.owner))
    assert keys.caller_for(key) is None


def test_an_author_deletes_a_draft_and_a_binder_a_bound_workflow(shared_studio, colleague):
    unbound, bound = draft(shared_studio), shared_studio.bind(HELLO).bound
    author = colleague("author")

    assert delete(colleague("runner"), unbound).status_code == 403
    assert delete(author, bound).status_code == 403
    assert delete(author, unbound).status_code == 204
    assert delete(colleague("binder"), bound).status_code == 204


def test_an_agent_deletes_nothing(shared_studio, person, agent):
    ids = draft(shared_studio)
    ok(person.post(f"{shared_studio.url}/teams", json={"name": "Ops", "team_id": "ops"}))

    attempts = [
        delete(shared_studio.seen_by(agent), ids),
        agent.delete(f"{shared_studio.url}/teams/ops"),
        agent.delete(shared_studio.url),
    ]

    assert [refusal(attempt) for attempt in attempts] == [(403, "PERSON_REQUIRED")] * 3


def test_a_new_workflow_with_the_same_id_inherits_nothing(studio):
    old = studio.bind(HELLO, workflowId="nightly")
    run = old.start()
    run.until()
    delete(studio, old.bound).raise_for_status()

    new = studio.bind(HELLO, workflowId="nightly")

    assert ok(studio.api.get(f"{new.url}/runs"))["runs"] == []
    assert ending(new.run())[0] == ending(ok(run.get()))[0] == "completed"
    assert delete(studio, new.bound).status_code == 204


def test_a_parent_keeps_its_copy_of_a_deleted_child(studio):
    child = studio.bind(workflow(assign("greet", "hello"), name="child"))
    parent = studio.bind(workflow(step("call", "workflow_call", workflow="child")))

    delete(studio, child.bound).raise_for_status()

    assert ending(parent.run())[0] == "completed"


def test_nothing_that_races_a_deletion_outlives_it(studio, owner):
    for _ in range(3):
        member = studio.bind(WAITS)
        scheduled = schedule(member)
        scheduled.become_due()
        due = scheduled.rows.values_list("pk", "version").get()

        deleted, invoked, _, added = at_once(
            partial(delete, studio, member.bound),
            member.invoke,
            partial(firing.advance, *due),
            partial(post_schedule, member),
        )

        assert deleted.status_code == 204
        assert {invoked.status_code, added.status_code} <= {202, 404}
    assert not Run.objects.filter(invoker=owner.id, ended_at=None).exists()
    assert not Schedule.objects.filter(creator=owner.id).exists()
    assert not ScheduleKey.objects.filter(owner=owner.id, state="active").exists()


@pytest.mark.parametrize(
    ("checked_by", "act"),
    [
        ("workflows.runs.actions.pending.require_room", lambda member: member.invoke()),
        ("workflows.unattended.blockers.drift_blocker", post_schedule),
    ],
)
def test_what_was_checked_before_a_deletion_is_refused_after_it(
    api, sandbox, studio, owner, monkeypatch, checked_by, act
):
    member = studio.bind(WAITS)
    doomed = Workflow.objects.get(member_id=member.bound["memberId"])
    monkeypatch.setattr(checked_by, lambda *_: doomed.mark_deleted(owner.id))

    assert refusal(act(member)) == (404, "WORKFLOW_NOT_FOUND")
    assert (doomed.runs.count(), doomed.schedules.count()) == (0, 0)
    assert keys_in_nyxid(api, sandbox, owner) == []


def test_renaming_changes_no_id_and_no_version(shared_studio, person, colleague):
    before, url = draft(shared_studio), shared_studio.url
    path, viewer = f"/{before['workflowId']}", colleague("viewer")

    after = ok(shared_studio.drafts("PATCH", path, workflowName="Sorting"))
    ok(person.patch(url, json={"name": "Core"}))
    ok(person.patch(f"{url}/teams/default", json={"name": "Everyone"}))

    assert after.items() <= (before | {"workflowName": "Sorting"}).items()
    assert scopes(viewer.api)["Core"]["teams"] == [{"team_id": "default", "name": "Everyone"}]
    assert person.patch(url, json={"name": "two\nlines"}).status_code == 400
    attempts = [
        viewer.drafts("PATCH", path, workflowName="Mine"),
        viewer.api.patch(url, json={"name": "Mine"}),
        viewer.api.patch(f"{url}/teams/default", json={"name": "Mine"}),
        viewer.api.delete(f"{url}/teams/default"),
        viewer.api.delete(url),
    ]
    assert {refusal(attempt) for attempt in attempts} == {(403, "ROLE_REQUIRED")}


def test_a_team_goes_once_it_is_empty_and_frees_its_id(studio, person):
    teams, team = f"{studio.url}/teams", {"name": "Ops", "team_id": "ops"}
    ok(person.post(teams, json=team))
    ids = draft(studio, teamId="ops")

    assert refusal(person.delete(f"{teams}/ops")) == (409, "TEAM_NOT_EMPTY")
    delete(studio, ids).raise_for_status()
    assert person.delete(f"{teams}/ops").status_code == 204

    assert team not in scopes(person)["Personal"]["teams"]
    assert ok(person.post(teams, json=team)) == team


def test_the_personal_scope_and_the_default_team_stay(studio, person):
    assert refusal(person.delete(studio.url)) == (409, "SCOPE_IS_PERSONAL")
    assert refusal(person.delete(f"{studio.url}/teams/default")) == (409, "TEAM_IS_DEFAULT")


def test_a_deleted_scopes_people_still_read_its_runs(shared_studio, person, colleague, outsider):
    member, viewer = shared_studio.bind(HELLO), colleague("viewer")
    run = member.start()
    assert refusal(person.delete(shared_studio.url)) == (409, "SCOPE_NOT_EMPTY")
    delete(shared_studio, member.bound).raise_for_status()

    assert person.delete(shared_studio.url).status_code == 204

    assert list(scopes(viewer.api)) == ["Personal"]
    assert refusal(shared_studio.drafts("GET")) == (404, "SCOPE_NOT_FOUND")
    assert run.seen_by(viewer.api).get().status_code == 200
    assert run.seen_by(outsider).get().status_code == 404


def test_a_scope_is_deleted_or_gets_a_new_workflow_but_not_both(shared_studio, person):
    deleted, saved = at_once(
        lambda: person.delete(shared_studio.url),
        lambda: shared_studio.drafts("POST", workflowName="Late", yaml=HELLO),
    )

    assert (deleted.status_code, saved.status_code) in [(204, 404), (409, 200)]


def test_a_deletion_races_starts_and_firings_on_a_real_stack(stack, api, sandbox, owner):
    studio = Studio(api(sandbox.token(owner), stack.url))
    for _ in range(4):
        member = studio.bind(WAITS, workflowId="nightly")
        scheduled = schedule(member)

        deleted, *others = at_once(
            partial(delete, studio, member.bound),
            partial(scheduled.do, "run-now"),
            partial(post_schedule, member),
            scheduled.put,
            member.invoke,
            member.invoke,
        )

        assert deleted.status_code == 204
        assert {each.status_code for each in others} <= {200, 202, 404, 409}
        runs = ok(studio.api.get(f"{member.url}/runs"))["runs"]
        assert {run["status"] for run in runs} <= {"stopped"}
    assert keys_in_nyxid(api, sandbox, owner) == []
