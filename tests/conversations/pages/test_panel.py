"""The chat beside Studio's editor."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from conversations.turns import steps
from tests.conversations.pages.visits import expect_reply, message_box, press, say
from tests.support.chat import Chat, asked, calls, in_order, says, shown_results, tool
from tests.support.editor import Editor
from tests.support.studio import Studio, assign, ok, workflow
from tests.workflows.pages.visits import Drafted
from workflows.models import Workflow

SAVE = "aevatar_create_member_workflow_draft"
FIRST, MINE, AGENTS, TYPED = (workflow(assign(name, "1")) for name in ("a", "mine", "its", "typed"))


@pytest.fixture
def drafted(person):
    return Drafted.create(Studio(person), FIRST)


def saves(drafted, text, over=None):
    place = {"team_id": "default", "member_id": drafted.workflow.member_id}
    place |= {"base_version": over} if over else {}
    return calls(tool(SAVE, display_name="Triage", workflow_yaml=text, **place))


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
    editor = Editor(page)
    page.get_by_text("Ask the agent").click()

    editor.fill(MINE)
    say(page, "Improve it")
    expect_reply(page, "Saved.")
    editor.expect_text(AGENTS)
    expect(page.locator("#heading")).to_contain_text("Version 3")
    expect(message_box(page)).to_be_focused()
    assert "id: mine" in asked(owner)[0]["messages"][0]["content"]
    assert page.locator("#editors").bounding_box()["width"] > 700

    page.route("**/api/chat", type_meanwhile, times=1)
    say(page, "Undo that")
    expect(page.locator("#conflict")).to_contain_text("saved version 4 while you were editing")
    expect_reply(page, "Undone.")
    say(page, "And now?")
    expect(page.locator("#chat-failure")).to_contain_text("Your edits are not saved")
    editor.expect_text(TYPED)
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


def test_the_agent_cannot_save_over_a_version_that_it_has_not_seen(me, owner, drafted, monkeypatch):
    def edit_then_save(*arguments):
        me.post(drafted.url("save"), json={"yaml": MINE, "baseVersion": 1}).raise_for_status()
        return run(*arguments)

    run = steps.run
    monkeypatch.setattr(steps, "run", edit_then_save)
    tries = (saves(drafted, AGENTS, over) for over in (1, 2, None))
    in_order(owner, *tries, says("Not saved."), saves(drafted, AGENTS), says("Saved."))

    (chat := Chat(me, **about(drafted))).say().end()

    codes = [result["code"] for result in shown_results(asked(owner)[-1])]
    assert (codes, drafted.now().draft.yaml) == (["WORKFLOW_DRAFT_CONFLICT"] * 3, MINE)
    monkeypatch.setattr(steps, "run", run)
    chat.say("Again").end()
    assert "id: mine" in asked(owner)[4]["messages"][0]["content"]
    assert drafted.now().draft.yaml == AGENTS


def test_the_agent_saves_only_the_open_draft_and_leaves_its_name(me, owner, drafted):
    other = Drafted.create(drafted.studio, FIRST)
    renamed = {"yaml": FIRST, "baseVersion": 1, "workflowName": "My name"}
    me.post(drafted.url("save"), json=renamed).raise_for_status()
    unplaced = tool(SAVE, team_id="default", display_name="Old name", workflow_yaml=AGENTS)
    twice = calls(unplaced, tool(SAVE, workflow_yaml=TYPED))
    in_order(owner, saves(other, AGENTS), twice, says("Saved."))

    (events := Chat(me, **about(drafted)).say()).end()

    assert events.results[0]["code"] == "STUDIO_SAVES_OPEN_DRAFT_ONLY"
    found = Workflow.objects.filter(scope=drafted.workflow.scope_id).order_by("pk")
    assert [each.draft.yaml for each in found] == [TYPED, FIRST]
    assert (found[0].name, found[0].version) == ("My name", 3)
    assert me.read_page(drafted.url("versions")).count("the Studio agent") == 2


def test_with_no_draft_open_the_agent_saves_only_over_its_own(me, owner, drafted):
    def save(text, name="Its name", **place):
        place = place or {"workflow_id": "made"}
        given = tool(SAVE, team_id="default", display_name=name, workflow_yaml=text, **place)
        in_order(owner, calls(given), says("Done."))
        (events := chat.say()).end()
        return events.results[0].get("code")

    def made():
        return Workflow.objects.get(scope=drafted.workflow.scope_id, workflow_id="made")

    chat = Chat(me, profile="studio")
    me.post(drafted.url("save"), json={"yaml": MINE, "baseVersion": 1}).raise_for_status()
    assert save(AGENTS, member_id=drafted.workflow.member_id) == "WORKFLOW_DRAFT_CONFLICT"

    assert (save(FIRST, "Untitled"), save(AGENTS), made().name) == (None, None, "Its name")
    url = reverse("admin:workflows_workflow_save", args=[made().pk])
    me.post(url, json={"yaml": AGENTS, "baseVersion": 2, "workflowName": "My name"})
    assert (save(TYPED), made().name, made().version) == (None, "My name", 3)

    me.post(url, json={"yaml": MINE, "baseVersion": 3}).raise_for_status()
    assert save(AGENTS) == "WORKFLOW_DRAFT_CONFLICT"
    assert made().draft.yaml == drafted.now().draft.yaml == MINE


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
