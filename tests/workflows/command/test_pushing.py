"""`pull`, `diff` and `push`, against a gateway."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.client import refusal
from tests.support.schedules import schedule
from tests.support.studio import assign, call, delegate, ok, operation, request, titles, workflow
from tests.workflows.command.samples import NIGHTLY, edit, put
from tests.workflows.pages.visits import Drafted
from workflows.models import Workflow


@pytest.fixture
def nightly(ci, tracker):
    return put("nightly.yaml", NIGHTLY.format(slug=tracker.slug))


@pytest.fixture
def pushed(ci, nightly, studio):
    assert ci("push", nightly).status == 0
    return Drafted(studio, Workflow.objects.get(scope=studio.scope_id))


def edit_in_studio(drafted, old="Résumé", new="Summary"):
    drafted.save(drafted.now().draft.yaml.replace(old, new))


def test_a_push_changes_only_the_names_and_asks_for_binding(ci, nightly, studio, tracker, site):
    printed = ci("push", nightly)

    saved = Workflow.objects.get(scope=studio.scope_id)
    assert saved.draft.yaml == (
        nightly.read_text()
        .replace(f"service: {tracker.slug}", f"user_service_id: {tracker.id}")
        .replace(
            "operation: 'create_issue'", f"endpoint_id: '{tracker.operation_id('create_issue')}'"
        )
    )
    assert (saved.name, saved.binding, bool(saved.binding_requested_at)) == ("nightly", None, True)
    assert printed.out == (
        "nightly.yaml: created 'nightly', version 1.\n"
        f"  It waits for a binder: {site}{saved.grants_url}\n"
    )


def test_an_unchanged_file_changes_nothing_even_from_windows(ci, nightly, pushed, visit, owner):
    before = pushed.bind(visit(owner)).now()
    put(nightly, "\ufeff" + nightly.read_text().replace("\n", "\r\n"))

    assert ci("push", ".").out == "nightly.yaml: unchanged 'nightly', version 1.\n  It is bound.\n"
    assert (ci("diff", ".").status, pushed.now().updated_at) == (0, before.updated_at)


def test_the_bound_version_runs_until_the_change_is_bound(
    ci, nightly, pushed, visit, owner, tracker
):
    unattended = {"mode:nightly/file": "unattended"}
    pushed.bind(visit(owner), **unattended)
    edit(nightly, "Résumé", "Digest")

    difference = ci("diff", nightly)
    assert difference.status == 1
    assert [line for line in difference.out.splitlines() if line[0] in "+-"] == [
        "--- gateway: nightly, version 1",
        "+++ nightly.yaml",
        "-          title: Résumé of ${input}",
        "+          title: Digest of ${input}",
    ]
    assert "Version 1 stays bound" in ci("push", nightly).out
    assert "Version 2 is not bound" in ci("run", "nightly", "--input", "Monday").err
    pushed.bind(visit(owner), **unattended)
    ci("run", "nightly", "--input", "Tuesday")

    assert titles(tracker) == ["Résumé of Monday", "Digest of Tuesday"]
    assert Workflow.objects.filter(scope=pushed.studio.scope_id).count() == 1


def test_a_schedule_runs_on_and_follows_the_pushed_workflow(ci, studio):
    member = studio.bind(workflow(assign("say", "old")))
    scheduled = schedule(member)
    ci("pull")

    assert "updated 'triage'" in ci("push", edit("triage.yaml", "old", "new")).out
    assert scheduled.fire().until()["finalOutput"] == "old"
    ok(studio.api.put(f"{member.url}/binding", json={"baseVersion": 2}))
    assert scheduled.fire().until()["finalOutput"] == "new"


def test_an_ambiguous_operation_is_refused_and_is_pulled_as_its_id(ci, sandbox, owner):
    paths = {path: {"get": {"operationId": id}} for path, id in [("/a", "do.it"), ("/b", "do it")]}
    service = sandbox.service(owner, "echo", openapi={"openapi": "3.0.3", "paths": paths})
    key = ("--token-file", put("key", sandbox.key(owner, services=[service])))
    put("a.yaml", NIGHTLY.format(slug=service.slug).replace("create_issue", "do_it"))

    refused = ci("push", "a.yaml", *key)

    assert refused.status == 1
    id, _ = re.findall(r"(\S+) \(GET '/[ab]'\)", refused.out)
    assert ci("push", edit("a.yaml", "operation: 'do_it'", f"endpoint_id: {id}"), *key).status == 0
    ci("pull", "--into", "again", *key)
    assert f"endpoint_id: {id}" in Path("again/nightly.yaml").read_text()


def test_pushing_the_bound_text_back_withdraws_the_request(ci, nightly, pushed, visit, owner):
    pushed.bind(visit(owner))
    ci("push", edit(nightly, "Résumé", "Digest"))

    assert "It is bound" in ci("push", edit(nightly, "Digest", "Résumé")).out
    assert pushed.now().binding_requested_at is None


def test_pull_then_push_changes_nothing(ci, studio, tracker, echo):
    reads = call("a", operation(tracker, "list_issues")), call("b", request(echo))
    child = workflow(call("c", request(tracker)), name="child")
    text = workflow(*reads, delegate("d", "my/child"), name="Bug digest").rstrip()
    drafted = Drafted.create(studio, text, {"my/child": child})

    assert ci("pull", "--into", "flows").status == 0

    pulled = Path("flows/Bug%20digest.yaml").read_text()
    assert f"service: {tracker.slug}\n      operation: list_issues\n" in pulled
    # The agent cannot see this service, so it has no name for it.
    assert f"user_service_id: {echo.id}" in pulled
    assert tracker.id not in Path("flows/Bug%20digest.children/my%2Fchild.yaml").read_text()
    assert [ci(action, "flows").status for action in ("check", "diff", "push")] == [0, 0, 0]
    assert (drafted.now().version, drafted.now().binding_requested_at) == (1, None)
    assert "unchanged" in ci("pull", "--into", "flows").out


def test_an_edit_in_studio_is_not_overwritten_until_the_file_has_seen_it(ci, nightly, pushed):
    stale = nightly.read_text()
    edit_in_studio(pushed)

    refused = ci("push", nightly)
    assert (refused.status, pushed.now().version) == (1, 2)
    assert "has not seen" in refused.out
    assert ci("pull").out == "nightly.yaml: updated to version 2.\n"
    for title in ("First", "Second"):
        assert ci("push", edit(nightly, "title: ", f"title: {title} ")).status == 0
    assert "title: Second First Summary" in pushed.now().draft.yaml
    assert "pulled from" not in pushed.now().draft.yaml

    # Another branch, or a revert, has still not seen it.
    assert ci("push", put(nightly, stale)).status == 1
    assert ci("push", "--force", nightly).status == 0
    assert ci("push", edit(nightly, "Résumé", "Last")).status == 0
    assert pushed.now().version == 6


def test_another_callers_push_is_not_overwritten_until_the_file_has_seen_it(
    ci, nightly, pushed, person, tracker
):
    as_other = ("--token-file", put("key", person.make_agent(tracker, name="Other")["token"]))
    ci("pull", "--into", "theirs", *as_other)
    theirs = edit("theirs/nightly.yaml", "Résumé", "Theirs")
    assert ci("push", theirs, *as_other).status == 0

    refused = ci("push", edit(nightly, "Résumé", "Mine"))

    assert (refused.status, "has not seen" in refused.out, pushed.now().version) == (1, True, 2)
    # They commit the mark with their change, and git brings both.
    assert "marked as version 2" in ci("pull", "--into", "theirs", *as_other).out
    put(nightly, theirs.read_text())
    for title in ("First", "Second"):
        assert ci("push", edit(nightly, "title: ", f"title: {title} ")).status == 0
    assert "Second First Theirs" in pushed.now().draft.yaml


def test_the_gateway_itself_refuses_a_file_that_has_not_seen_the_newest_edit(nightly, pushed):
    edit_in_studio(pushed)
    edit_in_studio(pushed, "Summary", "Later")
    body = {"yaml": nightly.read_text(), "baseVersion": 2}

    response = pushed.studio.api.post(f"{pushed.studio.url}/workflows:push", json=body)

    assert (refusal(response), pushed.now().version) == ((409, "WORKFLOW_DRAFT_CONFLICT"), 3)


def test_a_mark_from_another_workflow_counts_for_nothing(ci, nightly, pushed):
    edit_in_studio(pushed)

    marked = edit(nightly, "name: nightly", "name: nightly  # pulled from v2-0123456789")

    assert (ci("push", marked).status, pushed.now().version) == (1, 2)


@pytest.mark.parametrize("broken", ["name: [\n", "name: renamed\nsteps: []\n"])
def test_a_draft_that_lost_its_name_in_studio_gets_no_twin(ci, pushed, visit, owner, broken):
    pushed.bind(visit(owner)).save(broken)

    assert ci("push", ".").status == 1
    assert Workflow.objects.filter(scope=pushed.studio.scope_id).count() == 1


@pytest.mark.parametrize("mine", ["Mine of ${input}", "[unfinished"])
def test_pull_keeps_local_edits_unless_forced(ci, nightly, pushed, mine):
    edit_in_studio(pushed)
    before = edit(nightly, "Résumé of ${input}", mine).read_text()

    assert (ci("pull").status, nightly.read_text()) == (1, before)
    assert ci("pull", "--force").status == 0
    assert "Summary" in nightly.read_text()


def test_pull_follows_later_versions_and_keeps_the_files_name_and_line_ends(ci, nightly, pushed):
    mine = put("mine.yml", nightly.read_text().replace("\n", "\r\n"))
    nightly.unlink()
    for old, new in [("Résumé", "Second"), ("Second", "Third")]:
        edit_in_studio(pushed, old, new)
        assert ci("pull").status == 0

    assert b"Third of ${input}\r\n" in mine.read_bytes()
    assert list(Path().iterdir()) == [mine]


def test_pull_writes_nothing_outside_its_folder(ci, studio, tmp_path):
    only = assign("keep", "1")
    for name in ("../up", "/tmp/absolute", "..", "linked"):
        Drafted.create(studio, workflow(only, name=name), {"../../child": workflow(only)})
    outside = put("outside.txt", "mine")
    Path("flows").mkdir()
    Path("flows/linked.yaml").symlink_to(outside.absolute())

    printed = ci("pull", "--force", "--into", "flows")

    assert (printed.status, outside.read_text()) == (1, "mine")
    assert "linked.yaml is a link" in printed.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["flows", "outside.txt"]
    assert len(list(Path("flows").glob("*.children/*.yaml"))) == 3


def test_two_workflows_with_the_name_are_refused_and_listed(ci, nightly, pushed, studio):
    twin = Drafted.create(studio, workflow(assign("keep", "1"), name="nightly"))

    printed = ci("push", "--force", edit(nightly, "Résumé", "Digest"))

    assert (printed.status, pushed.now().version, twin.now().version) == (1, 1, 1)
    assert all(each.workflow.workflow_id in printed.out for each in (pushed, twin))
    assert ci("run", "nightly").status == 2


def test_pushes_of_a_new_name_at_once_make_one_workflow(nightly, studio):
    def push(_):
        return ok(studio.api.post(f"{studio.url}/workflows:push", json={"yaml": text}))["result"]

    text = nightly.read_text()
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(push, range(4))) == ["created", *["unchanged"] * 3]


def test_an_ambiguous_slug_is_refused_with_its_candidates(ci, person, sandbox, owner, tracker):
    twin = sandbox.service(owner, "tracker", catalog_slug="plain-tracker")
    put("token", person.make_agent(tracker, twin, name="Both")["token"] + "\r\n")
    put("a.yaml", NIGHTLY.format(slug="plain-tracker"))

    printed = ci("push", "a.yaml", "--token-file", "token")

    assert (printed.status, printed.err) == (1, "Nothing was pushed.\n")
    assert printed.out.startswith("a.yaml:8:18: error: 2 accounts match 'plain-tracker'")
    assert tracker.id in printed.out
    assert twin.id in printed.out


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("create_issue", "create_isue", ":9:20: error: .* Did you mean 'create_issue'?"),
        ("service: ", "service: no-", ":8:18: error: No service visible to this credential"),
        ("service: ", "user_service_id: ", "is a slug, and not an id"),
        ("${input}", "${inptu}", "is not defined"),
    ],
)
def test_one_bad_file_keeps_all_from_being_pushed(ci, nightly, studio, old, new, said):
    put("fine.yaml", workflow(assign("keep", "1"), name="fine"))
    edit(nightly, old, new)

    printed = ci("push", ".")

    assert printed.status == 1
    assert all(part in printed.out for part in said.split(".*"))
    assert not Workflow.objects.filter(scope=studio.scope_id).exists()


def test_a_name_cannot_be_bound(nightly, studio):
    response = studio.save_and_bind(nightly.read_text(), [])

    assert refusal(response) == (400, "INVALID_USER_WORKFLOW_REQUEST")
    assert "Write user_service_id" in response.json()["message"]


def test_an_outage_of_nyxid_is_no_verdict_on_the_file(ci, nightly, sandbox, owner, monkeypatch):
    monkeypatch.setattr("workflows.limits.COMMAND_TRIES", 1)
    sandbox.fault(owner, "/keys", times=9, status=503)

    printed = ci("push", nightly)

    assert (printed.status, printed.out) == (2, "")


def test_a_viewer_of_a_shared_scope_pulls_and_cannot_push(ci, nightly, shared_studio, sandbox):
    viewer = sandbox.user("Viewer")
    ok(shared_studio.give_role(viewer, "viewer"))
    assert ci("push", nightly, "--scope", "Platform").status == 0
    as_viewer = ("--scope", shared_studio.scope_id, "--token-file", put("key", sandbox.key(viewer)))

    assert ci("pull", "--into", "theirs", *as_viewer).status == 0
    refused = ci("push", edit("theirs/nightly.yaml", "Résumé", "Mine"), *as_viewer)
    assert refused.status == 1
    assert "ROLE_REQUIRED" in refused.out
