"""Studio's editor, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.studio import assign, call, delegate, request, workflow
from tests.workflows.pages.visits import HOSTILE, Drafted, run_page


@pytest.fixture
def edit(browse, owner):
    def open_editor(drafted):
        page = browse(owner, drafted.studio_url)
        expect(page.locator("#verdict")).not_to_have_text("Checking…")
        return page, page.get_by_label("Workflow YAML")

    return open_editor


def test_typing_indents_marks_a_problem_on_its_line_and_a_step_is_inserted(edit, draft, echo):
    drafted = draft(workflow(assign("first", "1"), assign("last", "2")))
    page, text = edit(drafted)

    page.locator("#graph").get_by_role("link", name="first").click()
    page.keyboard.press("End")
    page.keyboard.type("\nnext: lasst")
    marked = page.locator(".lines > .error")
    expect(marked).to_have_text("  next: lasst")
    expect(marked).to_have_attribute("data-problem", "Did you mean 'last'?")
    expect(page.locator("#problems")).to_contain_text("Line 4")

    page.keyboard.press("Shift+Tab")
    assert "\nnext: lasst\n" in text.input_value()
    page.keyboard.press("Control+z")
    assert "\n  next: lasst\n" in text.input_value()
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(text).not_to_be_focused()

    text.fill(drafted.workflow.draft.yaml)
    page.locator("#graph").get_by_role("link", name="first").click()
    for _ in range(2):
        page.get_by_role("button", name="Insert a call").click()
        page.locator("#found .chips").get_by_role("button", name=echo.label).click()
    names = page.locator("#graph .name")
    expect(names).to_have_count(4)
    first, inserted, again, last = names.all_text_contents()
    assert (first, again, last) == ("first", f"{inserted}_2", "last")
    expect(page.locator("#verdict")).to_have_text("No problems")
    assert page.locator(".lines > div").all_text_contents() == text.input_value().split("\n")


def test_a_save_over_a_newer_edit_keeps_the_text_and_shows_the_difference(edit, draft):
    drafted = draft(workflow(assign("first", "1")))
    page, text = edit(drafted)
    mine = workflow(assign("first", "mine"), delegate("then", "helper"))
    text.fill(mine)
    expect(page.locator("#problems")).to_contain_text("helper")
    page.get_by_text("Name and child workflows").click()
    page.get_by_label("New child").fill("helper")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_have_text("No problems")
    drafted.save(workflow(assign("first", "theirs")))

    page.keyboard.press("Control+s")

    expect(page.locator("#conflict ins").first).to_contain_text("value: theirs")
    assert (text.input_value(), drafted.now().version) == (mine, 2)
    page.get_by_role("button", name="Save mine over version 2").click()
    expect(page.locator("#saved")).to_have_text("Saved")
    saved = drafted.now().draft
    assert (saved.version, saved.yaml, list(saved.inline_yamls)) == (3, mine, ["helper"])


def test_a_save_keeps_a_name_that_someone_else_gave_meanwhile(edit, draft):
    drafted = draft(workflow(assign("first", "1")))
    page, text = edit(drafted)
    drafted.save(drafted.workflow.draft.yaml, workflowName="Theirs")

    text.fill(workflow(assign("first", "2")))
    page.keyboard.press("Control+s")

    expect(page.locator("#saved")).to_have_text("Saved")
    assert (drafted.now().version, drafted.now().name) == (2, "Theirs")
    page.get_by_text("Name and child workflows").click()
    page.get_by_label("Name", exact=True).fill("Mine")
    page.keyboard.press("Control+s")
    expect(page.locator("h1")).to_have_text("Mine")


def test_hostile_text_stays_text_in_the_editor_the_graph_the_binders_page_and_the_run(
    edit, studio, sandbox, owner, me
):
    echo = sandbox.service(owner, "echo", label=HOSTILE)
    step = call(HOSTILE, request(echo, "POST", risk="read_only"), {"body": {HOSTILE: HOSTILE}})
    text = workflow(step, assign("last", "${input}" + HOSTILE), description=HOSTILE)
    drafted = Drafted.create(studio, text, name=HOSTILE)
    page, area = edit(drafted)

    def shows_it(*selectors):
        for selector in selectors:
            expect(page.locator(selector).first).to_contain_text(HOSTILE)
        assert page.locator("img[src=x]").count() == 0

    assert area.input_value() == text
    shows_it("h1", ".lines", "#graph", "#readiness")
    page.goto(drafted.url("bind"))
    shows_it("#changes", ".values", ".confirm")
    run = drafted.bind(me).start(me, HOSTILE)
    page.goto(run_page(run))
    page.locator("#steps summary").first.click()
    shows_it("h1", "#graph", "#steps summary", ".inside", "#outcome")
