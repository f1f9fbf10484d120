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
