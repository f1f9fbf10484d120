"""Seeing and resetting a workflow's state."""

from playwright.sync_api import expect

from connected_services.models import VaultEntry
from tests.support.studio import ending, workflow
from tests.workflows.pages.visits import HOSTILE, section, words
from tests.workflows.test_state import CONFLICT, COUNT, WAIT, finish, keep, states_of, waiting
from workflows.models import Workflow


def page_of(member, route="state"):
    pk = Workflow.objects.get(workflow_id=member.bound["workflowId"]).pk
    return f"/admin/workflows/workflow/{pk}/{route}/"


def test_it_is_shown_as_text_and_reset(api, sandbox, owner, studio, browse):
    member = studio.bind(workflow(keep("said", "${input}"), COUNT))
    agents = member.seen_by(api(sandbox.key(owner)))
    member.run(HOSTILE)
    agents.run()
    page = browse(owner, page_of(member))

    expect(page.locator("#state-1 pre")).to_have_text(["1", HOSTILE])
    expect(page.locator("#state-2 h2")).to_contain_text("For your agent")
    page.locator("#state-1 summary").click()
    page.get_by_role("button", name="Yes, reset it").click()

    expect(page.get_by_text("The state is reset")).to_be_visible()
    assert [each.run()["finalOutput"] for each in (member, agents)] == ["1", "2"]


def test_nobody_else_sees_or_resets_it(sandbox, owner, shared_studio, colleague, visit):
    member = shared_studio.bind(workflow(COUNT))
    member.run()
    colleague("admin", other := sandbox.user("Other"))
    form, them = visit(owner).hidden_fields(page_of(member)), visit(other)

    answer = them.submit(page_of(member), state=form["state"], version=form["version"])

    assert "Nothing is remembered" in section(answer.text, "state-none")
    assert member.run()["finalOutput"] == "2"


def test_a_stale_page_resets_nothing_and_a_run_under_way_cannot_undo_a_reset(owner, studio, visit):
    member, me = studio.bind(workflow(WAIT, COUNT)), visit(owner)
    finish(waiting(member))
    stale = me.hidden_fields(page_of(member))
    finish(waiting(member))
    under_way = waiting(member)

    assert "it was not reset" in words(me.submit(page_of(member), **stale).text)
    me.submit(page_of(member), **me.hidden_fields(page_of(member)))

    assert ending(finish(under_way)) == CONFLICT
    assert finish(waiting(member))["finalOutput"] == "1"


def test_it_is_deleted_with_its_workflow(owner, studio, visit):
    member, me = studio.bind(workflow(COUNT)), visit(owner)
    member.run()
    kept = VaultEntry.objects.filter(name__startswith=f"state:{states_of(member).get().pk}")
    assert kept.count() == 1

    me.submit(url := page_of(member, "delete"), **me.hidden_fields(url))

    assert (states_of(member).count(), kept.count()) == (0, 0)
