"""Studio's address, and what its script asks of the server."""

import html
import re

import pytest
import yaml

from tests.support.studio import assign, call, ok, operation, request, titles, workflow
from tests.workflows.pages.visits import values, words

SIMPLE = workflow(assign("only", "1"))


def readiness(visitor, drafted, text):
    return ok(visitor.post(drafted.url("readiness"), json={"yaml": text}))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("teams/default", "teams/other"), ("Id=workflow", "Id=%00workflow"), ("workflowId=", "x=")],
)
def test_the_address_must_name_the_right_team_and_workflow(me, draft, right, wrong):
    url = draft(SIMPLE).studio_url

    assert me.get(url).status_code == 200
    assert me.get(url.replace(right, wrong)).status_code == 404


def test_signing_in_leads_back_to_studio(visit, sandbox, owner, draft):
    url, visitor = draft(SIMPLE).studio_url, visit()

    destination = visitor.get(url, follow_redirects=True).url.params["next"]

    assert visitor.sign_in(sandbox, owner, destination=destination).headers["Location"] == url


def test_problems_and_warnings_name_their_document_and_line(me, draft):
    body = {
        "yaml": workflow(assign("only", "${default(steps.onyl.output, 1)}")),
        "inlineWorkflowYamls": {"key": "name: child\nsteps:\n  - id: wait\n    type: lease\n"},
    }

    problems = ok(me.post(draft(SIMPLE).url("check"), json=body))["problems"]

    found = {(each["severity"], each["document"], each["line"]) for each in problems}
    assert found == {("error", "key", 4), ("warning", "", 7)}


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"yaml": "a\\u0000"}', b'{"yaml": "nodes: []"}'])
def test_what_cannot_be_a_draft_is_refused_in_json(me, draft, body):
    drafted = draft(SIMPLE)

    response = me.post(drafted.url("save"), content=body)

    assert (response.status_code, drafted.now().version) == (400, 1)
    assert response.json()["message"]


def test_every_offered_step_binds_and_the_inserted_arguments_are_accepted(me, draft, tracker):
    drafted = draft(SIMPLE)
    offered = ok(me.get(drafted.url("operations")))["html"]
    steps = [html.unescape(each) for each in re.findall(r'data-step="([^"]*)"', offered)]
    assert len(steps) == len(tracker.operation_ids) + 1

    drafted.save("name: all\nsteps:\n" + "".join(steps))
    drafted.bind(me)
    by_id = {step.split()[2]: step for step in steps}
    its_id = yaml.safe_dump([assign("its_id", "${steps.create_issue.json.id}")])
    drafted.save(f"name: two\nsteps:\n{by_id['create_issue']}{its_id}{by_id['get_issue']}")
    drafted.bind(me, **{"mode:two/create_issue": "unattended"}).start(me, 'A "title"').until()

    assert titles(tracker) == ['A "title"']
    assert len(tracker.requests("GET")) == 1


def test_readiness_marks_a_blocked_call_and_says_what_to_do(me, draft, tracker):
    text = workflow(call("look", request(tracker, user_service_id="no-such-service")))

    answer = readiness(me, draft(text), text)

    assert [each["site"] for each in answer["problems"]] == ["triage/look"]
    assert "Next: clear what is blocked" in words(answer["html"])


@pytest.mark.parametrize(
    ("name", "arguments", "warning"),
    [
        ("list_issues", {"query": {"stat": "${input}"}}, "query.stat` is not declared"),
        ("list_issues", {"query": {"state": "opened"}}, "query.state` must be one of"),
        ("get_issue", {}, "must be given"),
        ("create_issue", {"body": {"titel": "${json(input)}"}}, "body.tit"),
        ("create_issue", {"body": {"title": 7, "body": "${input}"}}, "body.title` must be of"),
        ("update_issue", {"path_params": {"id": "${input}"}}, "`body` must be given"),
        ("list_issues", {"query": {"state": "${input}", "limit": "${input}"}}, None),
        ("list_issues", {"query": {"${input}": "open"}}, None),
        ("create_issue", {"body": {"title": "${json(input)}", "labels": ["${input}"]}}, None),
    ],
)
def test_author_and_binder_are_warned_of_arguments_that_no_run_could_send(
    me, draft, tracker, name, arguments, warning
):
    text = workflow(call("step", operation(tracker, name), arguments))
    drafted = draft(text)

    for markup in (readiness(me, drafted, text)["html"], me.read_page(drafted.url("bind"))):
        assert ("A run will fail here" in markup) == bool(warning)
        assert warning is None or warning in words(markup)
    drafted.bind(me)


def test_readiness_warns_of_a_personal_service_only_in_a_shared_scope(
    me, draft, shared_studio, tracker
):
    text = workflow(call("look", request(tracker)))

    assert "personal service" in readiness(me, draft(text, studio=shared_studio), text)["html"]
    assert "personal service" not in readiness(me, draft(text), text)["html"]


def test_an_outage_is_reported_as_an_outage(me, draft, sandbox, owner, tracker):
    text = workflow(call("look", operation(tracker, "list_issues")))
    drafted = draft(text)
    sandbox.fault(owner, "/keys", times=9, status=503)

    answer, binders_page = readiness(me, drafted, text), me.read_page(drafted.url("bind"))

    assert answer["problems"] == []
    assert "NyxID cannot be asked" in answer["html"]
    assert "NyxID cannot be asked" in binders_page
    assert values(binders_page, "confirm") == []


def test_history_shows_a_difference_and_restores_over_the_version_that_was_seen(me, draft):
    drafted = draft(SIMPLE)
    drafted.save(workflow(assign("only", "second")))
    restore = drafted.url("versions/1/restore")

    assert re.search(r"<ins>.*value: second", me.read_page(drafted.url("versions")))
    assert me.submit(restore, base_version=1).status_code == 409
    seen = values(me.read_page(drafted.url("versions/1")), "base_version")
    assert me.submit(restore, base_version=seen).status_code == 200
    assert (drafted.now().version, drafted.now().draft.yaml) == (3, SIMPLE)


@pytest.mark.past_limit("OFFERED_RUNS", "PREVIEWED_RUN_CHARS", "OFFERED_FIELDS")
def test_only_so_many_runs_values_and_fields_are_offered(me, draft, monkeypatch):
    for name, limit in {"OFFERED_RUNS": 1, "PREVIEWED_RUN_CHARS": 5, "OFFERED_FIELDS": 2}.items():
        monkeypatch.setattr(f"workflows.limits.{name}", limit)
    drafted = draft(workflow(assign("first", "${input}"), assign("last", "2"))).bind(me)
    for _ in range(2):
        (run := drafted.start(me, '{"a}: b": 1, "c": [{"d": 1}, 2]}')).until()

    first, last = ok(me.get(drafted.url(f"values/{run.id}")))["steps"]

    assert re.findall(r"/values/([\w-]+)/", me.read_page(drafted.studio_url)) == [run.id]
    assert first["names"] == ["steps.first.json.c", "steps.first.json.c.0"]
    assert (last["state"], last["preview"]) == ("Done", "")
