"""One case of each kind of fault that the fuzzers have found. A short run might miss them."""

import pytest

from tests.hostile import spoiling
from tests.support.client import refusal
from tests.support.studio import assign, workflow
from workflows.models import Workflow

CALLS = "/admin/connected_services/call/"


@pytest.mark.parametrize("cursor", spoiling.CURSORS)
def test_a_forged_cursor_is_refused_or_harmless(person, studio, cursor):
    for url in ("/api/approvals", "/api/workspace/workflow-drafts"):
        response = person.get(url, params={"cursor": cursor, "scopeId": studio.scope_id})

        assert response.is_success or "`cursor`" in response.json()["message"]


def test_an_id_with_a_brace_is_no_outage(person):
    asked = {"action": "show", "id": "{id}"}

    response = person.post("/api/tools/assistant/nyxid_services", json=asked)

    assert refusal(response) == (404, "NYXID_RECORD_NOT_FOUND")


def test_a_list_takes_only_its_own_filters(visit, owner):
    me = visit(owner)
    offered = ["status__exact=error", "status__in=error,denied", "service_slug=a", "q=a+b&o=1"]
    others = ["status__regex=(a|a)%2B$", "path=/", "id__range=1", "q=" + "a+" * 2000, "q=%00"]

    assert [me.get(f"{CALLS}?{query}").status_code for query in offered] == [200] * len(offered)
    assert [me.get(f"{CALLS}?{query}").status_code for query in others] == [400] * len(others)


@pytest.mark.parametrize("stand_ins", ["[" * 5000, '{"a": NaN}', '{"a": "\\ud800"}'])
def test_stand_ins_are_held_to_the_rules_for_json(visit, owner, studio, stand_ins):
    bound = studio.bind(workflow(assign("say", "Hello"))).bound
    url = f"/admin/workflows/workflow/{Workflow.objects.get(scope=studio.scope_id).pk}/rehearse/"

    page = visit(owner).post(url, data={"revision": bound["revisionId"], "stand_ins": stand_ins})

    assert (page.status_code, "not usable JSON" in page.text) == (400, True)


@pytest.mark.capped
@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("explicitRequestConfirmations", [0] * 300_000, "no more than 200"),
        ("inlineWorkflowYamls", dict.fromkeys(map(str, range(100_000))), "[0]`"),
    ],
    ids=["list", "object"],
)
def test_a_huge_collection_gets_one_short_complaint(studio, field, value, words):
    body = {"workflowYaml": "name: a", field: value}

    message = studio.api.post(f"{studio.url}/workflows:save-and-bind", json=body).json()["message"]

    assert (words in message, message.count(field)) == (True, 1)


def test_a_refusal_does_not_send_the_request_back(person):
    for rule in ({"decision": "x" * 100_000}, dict.fromkeys(map(str, range(5000)), 0)):
        assert len(person.post("/api/policy-rules", json=rule).json()["message"]) < 2000


@pytest.mark.capped
def test_the_room_for_files_cannot_be_filled_with_lists(studio):
    member = studio.bind(workflow(assign("say", "Hello")))

    response = studio.api.post(f"{member.url}/invoke/chat", content=b"[" + b"[]," * 20_000_000)

    assert refusal(response) == (413, "REQUEST_TOO_LARGE")
