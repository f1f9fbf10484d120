import hashlib

import pytest

from tests.support.client import refusal
from tests.support.studio import (
    Run,
    assign,
    call,
    confirmations,
    delegate,
    ok,
    operation,
    titles,
    workflow,
    write,
)

BINDER_REQUIRED = (403, "NYXID_EXPLICIT_REQUEST_BINDER_REQUIRED")
BINDING_MISMATCH = (400, "NYXID_EXPLICIT_REQUEST_CONFIRMATION_BINDING_MISMATCH")
HELLO = workflow(assign("greet", "Hello, ${input}"))


def provision(studio, text, **fields):
    body = {"displayName": "Triage", "teamId": "default", "workflowYaml": text, **fields}
    return studio.api.post(f"{studio.url}/provision-workflow", json=body)


def test_provisioning_derives_its_ids_binds_and_runs(studio, person):
    key = hashlib.sha256(f"{studio.scope_id}\ndefault\nTriage".encode()).hexdigest()[:32]
    url, revision = f"{studio.url}/members/wf-{key}", f"revision-{key}"

    bound = ok(provision(studio, HELLO, prompt="Ada", caller={"platform": "cli"}))

    ids = [bound[name] for name in ("memberId", "workflowId", "revisionId")]
    assert ids == [f"wf-{key}", f"workflow-{key}", revision]
    assert key not in bound["publishedServiceId"]
    assert Run(person, url, bound["runId"]).until()["finalOutput"] == "Hello, Ada"
    binding = ok(person.get(f"{url}/binding"))
    assert binding["lastBinding"]["revisionId"] == revision
    attempt = ok(person.get(f"{url}/binding-runs/{binding['currentBindingRun']['bindingRunId']}"))
    assert (attempt["status"], attempt["result"]) == ("succeeded", {"revisionId": revision})
    assert ok(person.get(f"{url}/endpoints/chat/contract"))["invocationReadiness"]["canInvoke"]


def test_provisioning_again_rebinds_the_same_member(studio, tracker):
    first = ok(provision(studio, HELLO, runImmediately=False))
    text = workflow(write("file", tracker))
    (confirmed,) = confirmations(ok(studio.preview(text)))
    confirmed |= {"workflowId": "", "revisionId": ""}

    second = ok(
        provision(studio, text, runImmediately=False, explicitRequestConfirmations=[confirmed])
    )

    assert second | {"bindingRunId": ""} == first | {"bindingRunId": ""}
    assert second["runId"] is None


def test_provisioning_refuses_with_its_own_codes(studio, person):
    absent = person.get(f"{studio.url}/members/wf-absent/binding")

    assert refusal(provision(studio, "name: [")) == (400, "INVALID_PROVISION_WORKFLOW_REQUEST")
    assert refusal(provision(studio, HELLO, cron="daily")) == (400, "SCHEDULE_INVALID")
    assert refusal(absent) == (404, "STUDIO_MEMBER_NOT_FOUND")


def test_confirmations_must_fit_exactly_or_nothing_is_saved(studio, tracker):
    text = workflow(write("file", tracker))
    (right,) = confirmations(ok(studio.preview(text)))
    wrong = [
        ([], "GRANT_REQUIRED"),
        ([right, right], "CONFIRMATION_CALL_SITE_MISMATCH"),
        ([right | {"callSiteId": "triage/other"}], "CONFIRMATION_CALL_SITE_MISMATCH"),
        ([right | {"requestContractDigest": "0" * 64}], "CONFIRMATION_DIGEST_MISMATCH"),
        ([right | {"attestedRisk": "read_only"}], "CONFIRMATION_RISK_MISMATCH"),
        ([right | {"workflowId": "another"}], "CONFIRMATION_BINDING_MISMATCH"),
        ([right | {"revisionId": "another"}], "CONFIRMATION_BINDING_MISMATCH"),
        ([right | {"workflowId": "", "revisionId": ""}], "CONFIRMATION_BINDING_MISMATCH"),
    ]

    for confirmed, ending in wrong:
        response = studio.save_and_bind(text, confirmed)
        assert refusal(response) == (400, f"NYXID_EXPLICIT_REQUEST_{ending}")
        assert ending in response.json()["message"]
    assert refusal(studio.save_and_bind(text, [right | {"unattended": "false"}]))[0] == 400
    assert ok(studio.drafts("GET"))["workflows"] == []
    assert studio.save_and_bind(text, [right]).status_code == 202


def test_a_confirmation_is_not_for_other_arguments(studio, tracker):
    preview = ok(studio.preview(workflow(write("file", tracker, "harmless"))))
    ids = {name: preview[name] for name in ("workflowId", "revisionId")}

    changed = workflow(write("file", tracker, "harmful"))

    assert refusal(studio.save_and_bind(changed, confirmations(preview), **ids)) == BINDING_MISMATCH


@pytest.mark.parametrize(
    ("alias", "base", "expected"),
    [
        (None, None, BINDING_MISMATCH),
        ("release-2", None, BINDING_MISMATCH),
        ("release-2", 1, (409, "WORKFLOW_DRAFT_CONFLICT")),
    ],
)
def test_a_draft_that_changed_after_its_preview_is_not_bound(
    shared_studio, colleague, person, tracker, alias, base, expected
):
    author, text = colleague("author"), workflow(write("file", tracker, "harmless"))
    draft = ok(author.drafts("POST", workflowName="Triage", yaml=text))
    preview = ok(shared_studio.preview(text, workflowId=draft["workflowId"], revisionId=alias))
    url = f"{shared_studio.url}/members/{draft['memberId']}/binding"
    body = {"revisionId": preview["revisionId"], "baseVersion": base}
    body["explicitRequestConfirmations"] = confirmations(preview, unattended=True)

    ok(author.drafts("PUT", f"/{draft['workflowId']}", yaml=text.replace("harmless", "harmful")))

    assert refusal(person.put(url, json=body)) == expected
    ok(author.drafts("PUT", f"/{draft['workflowId']}", yaml=text))
    bound = ok(person.put(url, json=body | {"baseVersion": alias and 3}))
    assert bound["revisionId"] == preview["revisionId"]


def test_a_member_is_bound_to_a_list_of_texts(studio, person):
    member = studio.bind(HELLO)
    texts = [workflow(delegate("hand_over", "child")), workflow(assign("a", "inner"), name="child")]

    ok(person.put(f"{member.url}/binding", json={"workflow": {"workflowYamls": texts}}))

    assert member.run()["finalOutput"] == "inner"


def test_only_a_person_with_the_role_confirms(
    api, sandbox, owner, shared_studio, colleague, agent, tracker, settings
):
    text = workflow(write("file", tracker))
    confirmed = confirmations(ok(shared_studio.preview(text)))
    app = api(sandbox.token(owner, client_id="mcp-host"))

    for caller in (shared_studio.seen_by(agent), shared_studio.seen_by(app), colleague("author")):
        assert refusal(caller.save_and_bind(text, confirmed)) == BINDER_REQUIRED
    settings.TRUSTED_CLIENTS = set()
    assert refusal(shared_studio.save_and_bind(text, confirmed)) == BINDER_REQUIRED


def test_an_agent_binds_published_operations_but_never_as_unattended(studio, agent, tracker):
    text = workflow(call("file", operation(tracker, "create_issue"), {"body": {"title": "x"}}))
    theirs = studio.seen_by(agent)
    unattended = confirmations(ok(theirs.preview(text)), unattended=True)

    assert refusal(theirs.save_and_bind(text, unattended)) == BINDER_REQUIRED
    theirs.bind(text).start().paused_steps()
    assert tracker.proxy_requests() == []
    studio.bind(text, unattended=True).run()
    assert titles(tracker) == ["x"]


def test_saving_over_a_bound_workflow_does_not_change_what_runs(studio, tracker):
    member = studio.bind(workflow(write("file", tracker, "bound")), unattended=True)
    edited = workflow(write("file", tracker, "drafted"))

    draft = ok(studio.drafts("PUT", f"/{member.bound['workflowId']}", yaml=edited))
    member.run()

    assert draft["blockers"][0]["code"] == "WORKFLOW_BIND_REQUIRED"
    assert titles(tracker) == ["bound"]


def test_a_run_keeps_its_revision(studio, tracker):
    def bind(word):
        steps = write("first", tracker, word), assign("report", word)
        return studio.bind(workflow(*steps), workflowId="triage")

    old = bind("old")
    run = old.start()
    (paused,) = run.paused_steps()
    new = bind("new")

    ok(run.answer(paused))

    detail = run.until()
    assert (detail["finalOutput"], titles(tracker)) == ("old", ["old"])
    assert detail["summary"]["revisionId"] == old.bound["revisionId"] != new.bound["revisionId"]
    stale = new.invoke(revisionId=old.bound["revisionId"])
    assert refusal(stale) == (409, "WORKFLOW_REVISION_MISMATCH")


def test_a_child_bound_by_name_is_copied_and_confirmed_afresh(studio, tracker):
    def bind_child(title):
        child = workflow(write("file", tracker, title), name="child")
        studio.bind(child, unattended=True, workflowId="child")

    bind_child("as confirmed")
    text = workflow(delegate("hand_over", "child"))
    assert refusal(studio.save_and_bind(text, []))[1] == "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED"
    parent = studio.bind(text)
    bind_child("changed later")

    run = parent.start()
    ok(run.answer(*run.paused_steps()))

    run.until()
    assert titles(tracker) == ["as confirmed"]
