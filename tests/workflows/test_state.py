"""`state.NAME` and `run.*`: what lasts between runs, and for whom."""

from datetime import timedelta

import pytest
from django.db.models import F

from connected_services.models import VaultEntry
from tests.support.schedules import schedule
from tests.support.studio import assign, delegate, ending, ok, step, titles, workflow, write
from tests.workflows.language.helpers import errors, warnings
from tests.workflows.test_rehearsal import rehearse
from workflows.language import limits
from workflows.language.model import FIRST_VERSION
from workflows.language.parser import parse
from workflows.models import Revision, Run, State

pytestmark = pytest.mark.usefixtures("worker")

CONFLICT = ("failed", "WORKFLOW_STATE_CONFLICT")
PROMPT = step("prompt", "transform")
WAIT = step("wait", "wait_signal", signal_name="go")


def keep(name, value, **fields):
    return step(f"keep_{name}", "assign", fields, target=f"state.{name}", value=value)


COUNT = keep("count", "${add(default(state.count, 0), 1)}")


def outputs(*members):
    return [member.run()["finalOutput"] for member in members]


def waiting(member, prompt=""):
    run = member.start(prompt)
    run.questions()
    return run


def finish(run):
    ok(run.signal("go"))
    return run.until()


def states_of(member):
    return State.objects.filter(workflow__workflow_id=member.bound["workflowId"])


def test_a_value_lasts_encrypted_and_outlives_its_run_and_its_revision(studio):
    member = studio.bind(workflow(keep("word", "${default(state.word, '')}${input}")))
    first = member.run("mango")
    VaultEntry.objects.filter(name__startswith=f"run:{first['summary']['runId']}").delete()
    text = workflow(keep("word", "${state.word} ${input}"), assign("read", "${state.word}!"))

    studio.bind(text, workflowId=member.bound["workflowId"])

    assert member.run("lassi")["finalOutput"] == "mango lassi!"
    entry = VaultEntry.objects.get(name__startswith=f"state:{states_of(member).get().pk}")
    assert (entry.expires_at, "mango" in entry.ciphertext) == (None, False)


def test_only_a_completed_run_keeps_anything(studio):
    read = assign("read", "${state.count} ${isBlank(run.last_success_at)}")
    member = studio.bind(workflow(PROMPT, COUNT, assign("number", "${add(prompt, 0)}"), read))

    assert ending(member.run("no number"))[0] == "failed"
    assert rehearse(member, "1").until()["finalOutput"] == "1 true"
    assert member.run("1")["finalOutput"] == "1 true"
    assert rehearse(member, "1").until()["finalOutput"] == "2 false"
    assert member.run("1")["finalOutput"] == "2 false"


def test_each_workflow_person_and_agent_has_its_own(api, sandbox, owner, shared_studio, colleague):
    mine, other = (shared_studio.bind(workflow(COUNT, name=name)) for name in ("one", "other"))
    theirs, agents = mine.seen_by(colleague("runner").api), mine.seen_by(api(sandbox.key(owner)))

    assert outputs(mine, mine, other, theirs, agents, agents, mine) == list("1211123")


def test_a_schedule_shares_its_creators_and_keeps_it_under_a_new_key(studio):
    member = studio.bind(workflow(COUNT))
    nightly = schedule(member)

    assert nightly.fire().until()["finalOutput"] == "1"
    ok(nightly.do("renew-key"))
    assert nightly.fire().until()["finalOutput"] == "2"
    assert outputs(member) == ["3"]


def test_the_loser_of_an_overlap_fails_and_says_that_its_writes_were_sent(studio, tracker):
    steps = (COUNT, keep("by", "${input}"), write("file", tracker, "${state.count}"), WAIT)
    member = studio.bind(workflow(*steps), unattended=True)
    loser, winner = waiting(member), waiting(member)

    assert ending(finish(winner)) == ("completed", None)
    lost = finish(loser)

    assert ending(lost) == CONFLICT
    assert f"Run {winner.id} set" in lost["finalError"]
    assert "its writes were sent" in lost["finalError"]
    assert ending(finish(waiting(member))) == ("completed", None)
    assert titles(tracker) == ["1", "1", "2"]


def test_overlapping_runs_that_change_different_values_both_keep_theirs(studio):
    a, b = (
        keep(name, f"${{if(eq(prompt, '{name}'), 'set', default(state.{name}, '-'))}}")
        for name in "ab"
    )
    read = assign("read", "${state.a} ${state.b}")
    member = studio.bind(workflow(PROMPT, a, b, WAIT, read))
    finish(waiting(member, "nobody"))
    runs = [waiting(member, "a"), waiting(member, "b")]

    assert [finish(run)["finalOutput"] for run in runs] == ["set -", "- set"]
    assert finish(waiting(member, "nobody"))["finalOutput"] == "set set"


def test_the_last_success_is_the_latest_start_and_the_epoch_at_first(studio):
    read = assign(
        "read", "${run.started_at} ${run.last_success_at} ${default(run.last_success_at, 'never')}"
    )
    member = studio.bind(workflow(WAIT, read))
    older, newer = waiting(member), waiting(member)
    Run.objects.filter(pk=older.id).update(created_at=F("created_at") - timedelta(hours=1))

    detail = finish(newer)
    started, *last = detail["finalOutput"].split()
    assert started == detail["summary"]["startedAtUtc"][:19] + "Z"
    assert last == ["1970-01-01T00:00:00Z", "never"]
    assert finish(older)["finalOutput"].split()[1:] == last
    assert finish(waiting(member))["finalOutput"].split()[1:] == [started, started]


def test_a_revision_stored_before_there_was_state_keeps_its_meaning(studio):
    each = step("each", "foreach", sub_step_type="assign")
    each["parameters"]["sub_param_value"] = (
        "${input} ${default(item, 'a')} ${default(keep_count, 'b')}"
    )
    member = studio.bind(
        workflow(COUNT, each, assign("read", "${input} ${default(run.started_at, 'c')}"))
    )
    revisions = Revision.objects.filter(workflow__workflow_id=member.bound["workflowId"])
    revisions.update(language_version=FIRST_VERSION)

    assert outputs(member, member) == ["1 a b c"] * 2


@pytest.mark.past_limit("STATE_VALUE_BYTES")
def test_a_value_too_large_to_keep_fails_its_step_before_later_writes(studio, tracker):
    member = studio.bind(workflow(keep("it", "${input}"), write("file", tracker)), unattended=True)

    assert "larger than 256 KiB" in member.run("x" * (limits.STATE_VALUE_BYTES + 1))["finalError"]
    assert titles(tracker) == []
    assert ending(member.run("x" * limits.STATE_VALUE_BYTES)) == ("completed", None)


def test_a_called_workflow_that_sets_state_is_not_bound(studio):
    children = {"inner": workflow(COUNT, name="inner")}

    refused = studio.save_and_bind(workflow(delegate("call", "inner")), [], children)

    assert (refused.status_code, "workflow that was started" in refused.text) == (400, True)


@pytest.mark.past_limit("STATE_NAMES")
@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([keep("count", "${default(state.cont, 0)}")], "Did you mean 'state.count'?"),
        ([assign("read", "${default(state.seen, 0)}")], "No assign step"),
        ([keep("a.b", "1")], "cannot be kept"),
        ([keep("${input}", "1")], "cannot be kept"),
        ([step("a", "foreach", sub_step_type="assign", sub_param_target="state.a")], "cannot set"),
        ([keep(f"n{n}", "1") for n in range(limits.STATE_NAMES + 1)], "at most 32"),
    ],
)
def test_mistakes_are_found_before_a_run(steps, words):
    [error] = errors(parse(workflow(*steps)))
    assert words in str(error)


def test_a_read_that_the_first_run_would_fail_on_is_a_warning(studio):
    text = workflow(keep("count", "${add(state.count, 1)}"), assign("later", "${state.count}"))

    [warning] = warnings(parse(text))

    assert warning.fix == "Write default(state.count, ...)."
    assert "no completed run has set it" in studio.bind(text).run()["finalError"]
