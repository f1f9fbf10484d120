"""The chat beside Studio's editor."""

import pytest
from playwright.sync_api import expect

from tests.conversations.pages.visits import expect_reply, message_box, press, say
from tests.support.chat import Chat, asked, calls, in_order, says, shown_results, tool
from tests.support.studio import Studio, assign, ok, workflow
from tests.workflows.pages.visits import Drafted

FIRST, MINE, AGENTS, TYPED = (workflow(assign(name, "1")) for name in ("a", "mine", "its", "typed"))


@pytest.fixture
def drafted(person):
    return Drafted.create(Studio(person), FIRST)


def saves(drafted, text, over=None):
    place = {"team_id": "default", "member_id": drafted.workflow.member_id}
    place |= {"base_version": over} if over else {}
    name = "aevatar_create_member_workflow_draft"
    return calls(tool(name, display_name="Triage", workflow_yaml=text, **place))


def about(drafted):
    ids = {"workflowId": drafted.workflow.workflow_id, "scopeId": drafted.workflow.scope_id}
    return {"profile": "studio", **ids}


def test_the_agent_works_on_what_the_author_sees_and_never_over_their_typing(
    browse, owner, drafted
):
    def type_meanwhile(route):
        editor.fill(TYPED)
        route.continue_()

    in_order(
        owner, saves(drafted, AGENTS, 2), says("Saved."), saves(drafted, FIRST, 3), says("Undone.")
    )
    page = browse(owner, drafted.studio_url, viewport={"width": 1280, "height": 800})
    editor = page.get_by_label("Workflow YAML")
    page.get_by_text("Ask the agent").click()

    editor.fill(MINE)
    say(page, "Improve it")
    expect_reply(page, "Saved.")
    expect(editor).to_have_value(AGENTS)
    expect(page.locator("#heading")).to_contain_text("Version 3")
    expect(message_box(page)).to_be_focused()
    assert "id: mine" in asked(owner)[0]["messages"][0]["content"]
    assert editor.bounding_box()["width"] > 700

    page.route("**/api/chat", type_meanwhile, times=1)
    say(page, "Undo that")
    expect(page.locator("#conflict")).to_contain_text("saved version 4 while you were editing")
    expect_reply(page, "Undone.")
    say(page, "And now?")
    expect(page.locator("#chat-failure")).to_contain_text("Your edits are not saved")
    expect(editor).to_have_value(TYPED)
    expect(message_box(page)).to_have_value("And now?")
    assert (drafted.now().draft.yaml, len(asked(owner))) == (FIRST, 4)

    press(page, "Save mine over version 4")
    expect(page.locator("#heading")).to_contain_text("Version 5")
    press(page, "Start anew")
    page.reload()
    press(page, "Start anew")
    message_box(page).press("Enter")
    expect_reply(page, "Undone.")
    assert [each["content"] for each in asked(owner)[-1]["messages"][1:]] == ["And now?"]


def test_the_agent_cannot_save_over_a_version_that_it_has_not_seen(me, owner, drafted):
    me.post(drafted.url("save"), json={"yaml": MINE, "baseVersion": 1}).raise_for_status()
    in_order(owner, saves(drafted, AGENTS), saves(drafted, AGENTS, 1), says("Not saved."))

    Chat(me, **about(drafted)).say().end()

    codes = [result["code"] for result in shown_results(asked(owner)[-1])]
    assert codes == ["invalid_arguments", "WORKFLOW_DRAFT_CONFLICT"]
    assert drafted.now().draft.yaml == MINE


def test_it_goes_back_to_the_authors_latest_conversation_about_that_workflow(
    me, owner, person, drafted
):
    owner.script_model(says("Yes."))
    another = Drafted.create(drafted.studio, FIRST)
    Chat(me, **about(drafted)).say("Older").end()
    Chat(me, **about(drafted)).say("Latest").end()
    Chat(me, **about(another)).say("Elsewhere").end()
    Chat(person, **about(drafted)).say("By token").end()

    page = me.read_page(drafted.studio_url)

    said = ("Older", "Latest", "Elsewhere", "By token")
    assert [text for text in said if f">{text}</p>" in page] == ["Latest"]


def test_only_an_author_has_it_and_only_with_their_own_words(visit, sandbox, me, owner, person):
    owner.script_model(says("Yes."))
    studio = Studio(person, ok(person.post("/api/scopes", json={"name": "Platform"}))["scope_id"])
    drafted, colleague = Drafted.create(studio, FIRST), sandbox.user("Colleague")
    Chat(me, **about(drafted)).say("Between us").end()
    theirs = visit(colleague)

    ok(studio.give_role(colleague, "viewer"))
    assert "Ask the agent" not in theirs.read_page(drafted.studio_url)
    assert theirs.post(drafted.url("newest"), json={"yaml": FIRST}).status_code == 403
    ok(studio.give_role(colleague, "author"))
    assert "Ask the agent" in theirs.read_page(drafted.studio_url)
    assert "Between us" not in theirs.read_page(drafted.studio_url)
