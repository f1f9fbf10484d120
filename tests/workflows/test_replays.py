"""An invocation that is sent again under its Idempotency-Key."""

import base64

import pytest

from tests.support.client import refusal
from tests.support.studio import Run, Studio, events_of, ok, titles, workflow, write
from tests.support.timing import at_once

KEY = {"Idempotency-Key": "monday"}


@pytest.fixture
def member(studio, tracker):
    return studio.bind(workflow(write("file", tracker, "${input}")), unattended=True)


def post(member, route="invoke/chat", headers=KEY, **body):
    return member.api.post(f"{member.url}/{route}", json={"prompt": "a", **body}, headers=headers)


def with_file(content):
    file = {"name": "a.txt", "dataBase64": base64.b64encode(content).decode()}
    return {"inputParts": [{"type": "file", "inlineFile": file}]}


def runs_of(member):
    return ok(member.api.get(f"{member.url}/runs"))["runs"]


def test_racing_invocations_make_one_run_and_one_write(api, sandbox, owner, tracker, stack):
    studio = Studio(api(sandbox.token(owner), stack.url))
    member = studio.bind(workflow(write("file", tracker, "${input}")), unattended=True)

    answers = at_once(*[lambda: ok(post(member))] * 8)

    (run_id,) = {each["runId"] for each in answers}
    Run(member.api, member.url, run_id).until("completed")
    assert sorted(each["replayed"] for each in answers) == [False] + [True] * 7
    assert (len(runs_of(member)), titles(tracker)) == (1, ["a"])


@pytest.mark.parametrize(("verb", "writes"), [("invoke", 1), ("rehearse", 0)])
def test_a_stream_follows_the_first_run(member, tracker, verb, writes):
    first = ok(post(member, f"{verb}/chat"))

    context, *_, last = events_of(post(member, f"{verb}/chat:stream"))

    assert context["custom"]["payload"].items() >= (first | {"replayed": True}).items()
    assert ("runFinished" in last, len(tracker.requests())) == (True, writes)


@pytest.mark.parametrize(
    "other", [{"prompt": "b"}, {"route": "rehearse/chat"}, with_file(b"two"), {"inputParts": None}]
)
def test_another_request_under_the_key_is_refused(member, other):
    same = with_file(b"one")
    first = ok(post(member, **same))

    assert refusal(post(member, **same | other)) == (409, "IDEMPOTENCY_CONFLICT")
    assert ok(post(member, **same)) == first | {"replayed": True}
    assert len(runs_of(member)) == 1


def test_a_key_is_its_callers_own_and_outlasts_the_grant(member, agent):
    first = ok(post(member))
    assert ok(post(member.seen_by(agent)))["runId"] != first["runId"]

    ok(member.revoke("triage/file"))

    assert ok(post(member))["runId"] == first["runId"]


def test_a_refusal_leaves_the_key_unused(member):
    too_long = {"Idempotency-Key": "k" * 256}

    assert refusal(post(member, headers=too_long)) == (400, "invalid_arguments")
    assert refusal(post(member, revisionId="other")) == (409, "WORKFLOW_REVISION_MISMATCH")
    assert ok(post(member))["replayed"] is False
