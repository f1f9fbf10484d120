import pytest

from tests.support.client import refusal
from tests.support.studio import assign, call, ok, workflow, write
from tests.support.timing import at_once
from workflows import limits
from workflows.language.limits import YAML_BYTES

FIRST, SECOND, THIRD = (workflow(assign("greet", word)) for word in ("one", "two", "three"))
BOMB = "name: bomb\nsteps:\n- id: a\n  parameters:\n    v0: &v0 [x, x]\n" + "".join(
    f"    v{n + 1}: &v{n + 1} [*v{n}, *v{n}, *v{n}]\n" for n in range(40)
)


def create(studio, text=FIRST, **fields):
    return studio.drafts("POST", workflowName="Triage", yaml=text, **fields)


def test_every_save_is_kept(studio):
    path = f"/{ok(create(studio, layout={'zoom': 2}))['workflowId']}"
    for text in (SECOND, SECOND, THIRD):
        saved = ok(studio.drafts("PUT", path, yaml=text))

    history = ok(studio.drafts("GET", f"{path}/versions"))["versions"]
    assert [version["version"] for version in history] == [3, 2, 1]
    assert (saved["yaml"], saved["layout"]) == (THIRD, {"zoom": 2})
    assert ok(studio.drafts("GET", f"{path}/versions/1"))["yaml"] == FIRST
    assert refusal(studio.drafts("GET", f"{path}/versions/{10**30}")) == (404, "NOT_FOUND")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (FIRST, "WORKFLOW_BIND_REQUIRED"),
        (workflow(call("look", None)), "NYXID_OPERATION_SELECTION_REQUIRED"),
        (workflow({"id": "think", "type": "reflect"}), "WORKFLOW_STEP_UNSUPPORTED"),
    ],
)
def test_a_draft_that_cannot_run_is_saved_with_the_reason(studio, text, code):
    draft = ok(create(studio, text))

    assert [blocker["code"] for blocker in draft["blockers"]] == [code]
    assert ok(studio.drafts("GET", f"/{draft['workflowId']}"))["yaml"] == text


def test_a_mistake_is_saved_and_given_its_line_and_a_fix(studio):
    draft = ok(create(studio, "name: triage\nsteps:\n  - id: greet\n    type: asign\n"))

    (blocker,) = draft["blockers"]
    assert (blocker["line"], blocker["column"]) == (4, 11)
    assert "assign" in blocker["fix"]


def test_saving_asks_nyxid_nothing_and_grants_nothing(sandbox, owner, studio, person, tracker):
    draft = ok(create(studio, workflow(write("file", tracker))))
    url = f"{studio.url}/members/{draft['memberId']}"

    assert refusal(person.post(f"{url}/invoke/chat")) == (409, "WORKFLOW_BIND_REQUIRED")
    assert not ok(person.get(f"{url}/endpoints/chat/contract"))["invocationReadiness"]["canInvoke"]
    assert ok(person.get(f"{url}/binding"))["lastBinding"] is None
    assert sandbox.nyxid_requests(owner) == []


def test_a_save_over_someone_elses_newer_edit_is_refused(shared_studio, colleague):
    path = f"/{ok(create(shared_studio))['workflowId']}"
    ok(colleague("author").drafts("PUT", path, yaml=SECOND, baseVersion=1))

    for base in (1, None):
        late = shared_studio.drafts("PUT", path, yaml=THIRD, baseVersion=base)
        assert refusal(late) == (409, "WORKFLOW_DRAFT_CONFLICT")
    assert late.json()["details"] == {"version": 2}
    assert ok(shared_studio.drafts("GET", path))["yaml"] == SECOND


def test_of_two_saves_at_once_one_wins(studio):
    path = f"/{ok(create(studio))['workflowId']}"

    saves = at_once(
        lambda: studio.drafts("PUT", path, yaml=SECOND, baseVersion=1),
        lambda: studio.drafts("PUT", path, yaml=THIRD, baseVersion=1),
    )

    assert sorted(save.status_code for save in saves) == [200, 409]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("name: export\nnodes: []\nconnections: {}\n", "workflow YAML root field 'nodes'"),
        (BOMB, "10,000"),
        (FIRST + "#" * YAML_BYTES, "MiB"),
    ],
    ids=["another product's export", "alias bomb", "oversize"],
)
def test_what_is_no_workflow_at_all_is_refused(studio, text, said):
    response = create(studio, text)

    assert refusal(response) == (400, "INVALID_USER_WORKFLOW_REQUEST")
    assert said in response.json()["message"]
    assert ok(studio.drafts("GET"))["workflows"] == []


def test_a_request_for_binding_lasts_until_the_draft_is_bound(studio, person):
    draft = ok(create(studio))
    path = f"/{draft['workflowId']}"

    assert ok(studio.drafts("POST", f"{path}:request-binding"))["bindingRequested"]
    ok(person.put(f"{studio.url}/members/{draft['memberId']}/binding"))

    draft = ok(studio.drafts("GET", path))
    assert (draft["bindingRequested"], draft["blockers"]) == (False, [])


@pytest.mark.past_limit("CHILD_WORKFLOWS", "workflows.NAME_CHARS", "LAYOUT_BYTES")
def test_fields_that_could_not_be_stored_are_refused(studio):
    too_many = {f"child{n}": FIRST for n in range(limits.CHILD_WORKFLOWS + 1)}
    bodies = [
        {"yaml": "a\0"},
        {"yaml": ["name"]},
        {"workflowName": "two\nlines"},
        {"workflowName": "n" * (limits.NAME_CHARS + 1)},
        {"teamId": "../x"},
        {"layout": {"note": "\0"}},
        {"layout": "x" * limits.LAYOUT_BYTES},
        {"inlineWorkflowYamls": {"\0": FIRST}},
        {"inlineWorkflowYamls": too_many},
    ]

    for body in bodies:
        response = studio.drafts("POST", **{"workflowName": "Triage", "yaml": FIRST} | body)
        assert refusal(response)[0] == 400, body
