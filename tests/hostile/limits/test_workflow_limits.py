"""Drafts, runs and schedules."""

from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from approvals.limits import PAGE
from connected_services import limits as call_limits
from connected_services import minted_keys
from connected_services.api.authentication import identify
from connected_services.models.minted_key import KeyState
from connected_services.proto.contracts_pb2 import Operation
from console.key_revocation import sweep_keys
from tests.support.schedules import post_schedule, schedule, schedules_url
from tests.support.studio import assign, ending, ok, step, steps_of, workflow, write
from tests.support.timing import messages_lost
from workflows import limits
from workflows.drift.contracts import changes_between
from workflows.models import Run, ScheduleKey, Workflow
from workflows.runs import engine
from workflows.schedules.sweep import sweep_schedules

HELLO = workflow(assign("say", "Hello"))
A_MINUTE = timedelta(minutes=1)


def copies(row, count, **numbered):
    """More rows like this one. Each of `numbered` makes a field's value from a copy's number."""
    fields = {each.attname: getattr(row, each.attname) for each in row._meta.concrete_fields}
    del fields[row._meta.pk.attname]
    return type(row).objects.bulk_create(
        type(row)(**fields | {name: make(n) for name, make in numbered.items()})
        for n in range(count)
    )


@pytest.mark.past_limit("PAGE")
def test_a_long_list_comes_a_page_at_a_time(studio):
    studio.bind(HELLO)
    row = Workflow.objects.get(scope=studio.scope_id)
    copies(row.draft, PAGE, version=lambda n: n + 2)
    url = f"/api/workspace/workflow-drafts/{row.workflow_id}/versions"

    first = ok(studio.api.get(url, params={"scopeId": studio.scope_id}))
    params = {"scopeId": studio.scope_id, "cursor": first["next_cursor"]}
    second = ok(studio.api.get(url, params=params))

    assert (len(first["versions"]), len(second["versions"])) == (PAGE, 1)


@pytest.mark.past_limit("CALL_SITES")
def test_a_workflow_has_only_so_many_call_sites(studio, tracker):
    steps = [write(f"file{n}", tracker) for n in range(limits.CALL_SITES + 1)]

    assert f"at most {limits.CALL_SITES} call sites" in studio.preview(workflow(*steps)).text


@pytest.mark.past_limit("PREVIEW_CHARS", "ERROR_CHARS")
def test_a_steps_preview_and_error_are_cut(studio, monkeypatch):
    monkeypatch.setattr(limits, "ERROR_CHARS", 20)
    steps = assign("say", "x" * (limits.PREVIEW_CHARS + 1)), step("no", "guard", check="json_valid")

    detail = studio.bind(workflow(*steps)).run()

    assert len(steps_of(detail)["say"]["outputPreview"]) == limits.PREVIEW_CHARS
    assert len(detail["finalError"]) == len(steps_of(detail)["no"]["error"]) == 20


@pytest.mark.past_limit("STREAM_KEEPALIVE")
def test_a_quiet_stream_is_kept_alive(studio, monkeypatch):
    monkeypatch.setattr("foundation.limits.STREAM_KEEPALIVE", timedelta(milliseconds=1))
    member = studio.bind(workflow(step("hold", "wait")))

    with studio.api.stream("POST", f"{member.url}/invoke/chat:stream") as response:
        assert any(line.startswith(":") for line in response.iter_lines())


@pytest.mark.past_limit("WORKERS_PER_RUN")
def test_a_run_calls_for_no_more_workers_than_its_share(studio):
    with messages_lost():
        run = Run.objects.get(pk=studio.bind(HELLO).start().id)
    due, leased = run.steps.exclude(due_at=None).get(), timezone.now() + timedelta(days=1)

    def calls_for_help(more_in_hand, first):
        in_hand = {"claims": lambda n: 1, "due_at": lambda n: leased}
        copies(due, more_in_hand, index=lambda n: first + n, **in_hand)
        with messages_lost() as send:
            engine._enqueue_another_worker(run)
        return send.called

    assert calls_for_help(limits.WORKERS_PER_RUN - 1, first=100)
    assert not calls_for_help(1, first=99)
    run.steps.update(due_at=None)


@pytest.mark.past_limit("AHEAD_TIME", "AHEAD_CHARS")
def test_pure_steps_share_a_commit_until_they_are_large_or_slow(studio, monkeypatch):
    monkeypatch.setattr(limits, "AHEAD_TIME", timedelta(hours=1))
    monkeypatch.setattr(limits, "AHEAD_CHARS", 100)

    def commits(chars):
        steps = assign("first", "a"), assign("second", "b" * chars), assign("third", "c")
        member = studio.bind(workflow(*steps))
        with mock.patch.object(engine, "_commit", wraps=engine._commit) as commit:
            run = member.start()
            run.until()
        return sum(str(each.args[0].pk) == run.id for each in commit.call_args_list)

    assert commits(limits.AHEAD_CHARS - 1) == 1
    assert commits(limits.AHEAD_CHARS) == 2
    monkeypatch.setattr(limits, "AHEAD_TIME", timedelta(0))
    assert commits(1) == 3


@pytest.mark.past_limit("MODEL_TIMEOUT")
def test_a_model_is_waited_for_only_so_long(studio, owner, settings, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_TIMEOUT", timedelta(milliseconds=100))
    settings.LLM_MODEL = "gpt-site"
    owner.script_model({"answer": "Late", "delay": 10})

    assert ending(studio.bind(workflow({"id": "ask"})).run())[0] == "failed"


@pytest.mark.past_limit("DRIFT_CHANGES")
def test_only_the_first_changes_to_an_operation_are_listed():
    def changes(count):
        added = [{"name": f"p{n}", "location": "query", "schema_json": "{}"} for n in range(count)]
        return changes_between(Operation(), Operation(parameters=added))

    assert "And more." not in changes(limits.DRIFT_CHANGES)
    assert changes(limits.DRIFT_CHANGES + 1)[limits.DRIFT_CHANGES :] == ["And more."]


@pytest.mark.past_limit("CRON_CHARS", "PREVIEWED_FIRINGS", "PREVIEW_HORIZON", "ONE_SHOT_HORIZON")
def test_a_schedules_times_may_reach_their_limits(studio):
    member, now = studio.bind(HELLO), timezone.now()

    def preview(**fields):
        body = {"cronExpression": "0 0 29 2 *"} | fields
        return studio.api.post(f"{schedules_url(member)}/preview", json=body).status_code

    def once(ahead):
        return post_schedule(member, oneShotFireAt=(now + ahead).isoformat()).is_success

    longest, farthest = "0 0 1 1".ljust(limits.CRON_CHARS - 1) + "*", now + limits.PREVIEW_HORIZON
    assert [preview(cronExpression=extra + longest) for extra in ("", "0")] == [200, 400]
    assert [preview(count=limits.PREVIEWED_FIRINGS + extra) for extra in (0, 1)] == [200, 400]
    assert [preview(fromUtc=str(farthest + n * 10 * A_MINUTE)) for n in (0, 1)] == [200, 400]
    assert [once(limits.ONE_SHOT_HORIZON + n * 10 * A_MINUTE) for n in (0, 1)] == [True, False]


@pytest.mark.past_limit("SCHEDULES_PER_WORKFLOW")
def test_a_workflow_has_only_so_many_schedules(studio):
    member = studio.bind(HELLO)
    first = schedule(member).rows.get()
    copies(first, limits.SCHEDULES_PER_WORKFLOW - 2, schedule_id=str, agent_id=lambda n: None)

    assert post_schedule(member).is_success
    assert f"at most {limits.SCHEDULES_PER_WORKFLOW} schedules" in post_schedule(member).text


@pytest.mark.past_limit("MISSED_FIRINGS", "SHOWN_FIRINGS")
def test_missed_firings_are_counted_and_shown_only_so_far(studio):
    minutely = schedule(studio.bind(HELLO), cronExpression="* * * * *")
    minutely.become_due(ago=A_MINUTE * (limits.MISSED_FIRINGS + 2))

    minutely.advance()

    ok(minutely.do("disable"))
    missed, ran = minutely.fires()
    assert (missed["count"], bool(ran["runId"])) == (limits.MISSED_FIRINGS, True)
    skipped = minutely.rows.get().firings.get(run=None)
    copies(skipped, limits.SHOWN_FIRINGS - 1, due_at=lambda n: skipped.due_at - (n + 1) * A_MINUTE)
    assert len(minutely.fires()) == limits.SHOWN_FIRINGS


@pytest.mark.past_limit("FIRING_LEASE")
def test_a_firing_whose_message_was_lost_is_tried_again(studio):
    hello = schedule(studio.bind(HELLO))
    hello.become_due()

    def is_sent(at):
        clock = mock.patch("foundation.queue.timezone", now=lambda: at)
        with clock, messages_lost() as send:
            sweep_schedules()
        return str(hello.rows.get().pk) in str(send.call_args_list)

    now = timezone.now()
    times = (now, now + limits.FIRING_LEASE / 2, now + limits.FIRING_LEASE)
    assert [is_sent(at) for at in times] == [True, False, True]
    ok(hello.do("disable"))


@pytest.mark.past_limit("KEY_LIFETIME", "ONE_SHOT_GRACE")
@pytest.mark.parametrize("is_one_shot", [False, True])
def test_a_schedules_key_stops_working_at_its_end(studio, is_one_shot):
    at = timezone.now() + timedelta(days=1)
    made = schedule(studio.bind(HELLO), **{"oneShotFireAt": at.isoformat()} if is_one_shot else {})
    end = at + limits.ONE_SHOT_GRACE if is_one_shot else timezone.now() + limits.KEY_LIFETIME

    def blocker(moment):
        with mock.patch("django.utils.timezone.now", return_value=moment):
            return made.blocker()

    assert blocker(end - 10 * A_MINUTE) is None
    assert blocker(end + A_MINUTE) == "SCHEDULE_KEY_UNUSABLE"


@pytest.mark.past_limit("MINTING_LEASE", "REVOKED_AT_ONCE", "REVOCATION_RETRY")
def test_keys_that_no_schedule_took_are_revoked_a_few_at_a_time(studio, owner, person):
    member, mine = studio.bind(HELLO), ScheduleKey.objects.filter(owner=owner.id)
    begun = timezone.now() - call_limits.MINTING_LEASE
    minting = {"state": lambda n: KeyState.MINTING, "due_at": lambda n: timezone.now()}
    copies(
        schedule(member).rows.get().key,
        call_limits.REVOKED_AT_ONCE + 1,
        **minting,
        schedule_id=lambda n: None,
        nyxid_id=lambda n: "",
    )
    mine.update(created_at=begun)
    pending = mine.filter(state=KeyState.REVOCATION_PENDING)

    sweep_keys()
    sweep_keys()

    assert pending.count() == call_limits.REVOKED_AT_ONCE + 1
    assert all(
        timezone.now() < key.due_at <= timezone.now() + call_limits.REVOCATION_RETRY
        for key in pending.all()
    )
    minted_keys.revoke_pending(identify(f"Bearer {person.credential}"))
    assert pending.count() == 1
