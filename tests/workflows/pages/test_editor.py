"""Studio's editor, in Chromium."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.pages import PHONE, scrolls_sideways
from tests.support.studio import assign, call, delegate, operation, request, workflow
from tests.workflows.pages.visits import HOSTILE, Drafted, run_page


@pytest.fixture
def edit(browse, owner):
    def open_editor(drafted, user=owner, **device):
        page = browse(user, drafted.studio_url, **device)
        expect(page.locator("#verdict")).not_to_have_text("Checking…")
        return page, Editor(page)

    return open_editor


def test_typing_indents_marks_a_problem_on_its_line_and_a_step_is_inserted(edit, draft, echo):
    drafted = draft(workflow(assign("first", "1"), assign("last", "2")))
    page, text = edit(drafted)

    page.locator("#graph").get_by_role("link", name="first").click()
    page.keyboard.press("End")
    page.keyboard.type("\nnext: lasst")
    expect(page.locator(".cm-line.error .problem-mark")).to_have_text("lasst")
    expect(page.locator(".cm-line.error + .problem-note")).to_contain_text("Did you mean 'last'?")
    expect(page.locator("#problems")).to_contain_text("Line 4")

    # The editor undoes edits together if they are under half a second apart.
    page.wait_for_timeout(600)
    page.keyboard.press("Shift+Tab")
    assert "\nnext: lasst\n" in text.text
    page.keyboard.press("Control+z")
    assert "\n  next: lasst\n" in text.text
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(text.content).not_to_be_focused()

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
    assert (text.text, drafted.now().version) == (mine, 2)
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

    assert area.text == text
    shows_it("h1", ".cm-content", ".id-name", "#graph", "#readiness")
    page.goto(drafted.url("bind"))
    shows_it("#changes", ".values", ".confirm")
    run = drafted.bind(me).start(me, HOSTILE)
    page.goto(run_page(run))
    page.locator("#steps summary").first.click()
    shows_it("h1", "#graph", "#steps summary", ".inside", "#outcome")
    run.until()
    page.goto(drafted.studio_url)
    page.locator(".run-value").last.click()
    expect(page.locator(".run-value").first).to_contain_text("<img src=x")
    shows_it("#step-body")


def test_fields_types_and_parameters_are_completed(edit, draft):
    _, text = edit(draft(workflow(assign("first", "1"))))
    text.fill("name: a\nsteps:\n  - id: each\n    ")

    for typed, label in [("ty", "type"), ("fore", "foreach"), ("\npar", "parameters")]:
        text.pick(typed, label)
    for typed, label in [("\nsub_st", "sub_step_type"), ("transf", "transform")]:
        text.pick(typed, label)
    text.pick("\nsub_param_op", "sub_param_op")
    text.pick("jme", "jmespath")

    assert text.text.endswith(
        "    type: foreach\n    parameters: \n      sub_step_type: transform\n"
        "      sub_param_op: jmespath"
    )


@pytest.mark.parametrize(
    ("ending", "offered"),
    [
        ("  type: checkpoint\n  parameters:\n    ", ["name"]),
        ("  retry:\n    backoff: fixed\n    ", ["delay_ms", "max_attempts"]),
        ("  retry:\n    backoff: ", ["exponential", "fixed"]),
        ("  capability:\n    nyxid_operation:\n      ", ["endpoint_id", "user_service_id"]),
        ("  next: ", ["first", "second"]),
    ],
)
def test_only_what_belongs_at_the_caret_is_offered(edit, draft, ending, offered):
    page, text = edit(draft(workflow(assign("first", "1"))))
    text.fill(workflow(assign("first", "1")) + "- id: second\n" + ending)

    page.keyboard.press("Control+Space")

    expect(text.offered).to_have_text(offered)
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(text.content).not_to_be_focused()


def test_names_in_an_expression_are_completed(edit, draft):
    loop = "- id: each\n  type: foreach\n  parameters:\n    sub_param_value: |\n      Say "
    _, text = edit(draft(workflow(assign("first", "1")) + loop))
    text.content.press("Control+End")

    text.pick("${steps.first.out", "steps.first.output")
    text.pick(" ${ite", "item")
    text.pick(" ${upp", "upper")
    text.pick("run.sta", "run.started_at")

    assert text.text.endswith("Say ${steps.first.output} ${item} ${upper(run.started_at")


def test_a_picked_operation_is_a_whole_step_whose_ids_show_their_names(edit, draft, tracker):
    page, text = edit(draft(workflow(assign("first", "1"))))

    page.get_by_role("button", name="Insert a call").click()
    page.get_by_label("Search your operations").fill("create an issue")
    page.locator("#found .choices button[data-step*='id: create_issue']").click()

    names = [f"{tracker.label} ({tracker.slug})", "create_issue (POST /issues)"]
    expect(page.locator(".id-name")).to_have_text(names)
    expect(text.content).to_be_focused()
    inserted = yaml.safe_load(text.text)["steps"][1]
    assert inserted["capability"] == operation(tracker, "create_issue")
    assert inserted["parameters"]["arguments"] == {"body": {"title": "${input}"}}
    page.keyboard.press("Control+z")
    expect(page.locator(".id-name")).to_have_count(0)
    expect(page.locator("#saved")).to_have_text("Saved")


def test_a_finished_runs_values_are_beside_its_steps_on_a_phone(edit, draft, me):
    drafted = draft(workflow(assign("first", '{"who": {"name": "${input}"}}'), assign("last", "2")))
    drafted.bind(me).start(me, "Zoë " * 40).until()
    page, text = edit(drafted, **PHONE)
    values = page.locator(".run-value")

    expect(page.locator(".cm-line", has_text="id: first")).to_contain_text('Done {"who"')
    assert not scrolls_sideways(page)
    assert page.locator(".cm-scroller").evaluate("(it) => it.scrollWidth <= it.clientWidth")
    values.first.click()
    expect(page.locator("#step .value").last).to_contain_text('"name": "Zoë')
    page.keyboard.press("Escape")
    text.fill(drafted.workflow.draft.yaml.replace("'2'\n", ""))
    text.pick("${steps.first.json.who.n", "steps.first.json.who.name")
    expect(values.locator("b")).to_have_text(["Done", "Done, before it was edited"])
    page.get_by_label("Beside the steps").select_option(label="Nothing")
    expect(values).to_have_count(0)


def test_a_viewer_cannot_type_and_sees_no_value_of_anothers_run(
    edit, draft, me, shared_studio, sandbox
):
    drafted = draft(workflow(assign("first", "${input}")), studio=shared_studio).bind(me)
    run = drafted.start(me, "mine alone")
    run.until()
    shared_studio.give_role(viewer := sandbox.user("Viewer"), "viewer")
    page, text = edit(drafted, viewer)

    text.content.press("x")
    page.keyboard.press("Tab")

    expect(text.content).not_to_be_focused()
    assert text.text == drafted.workflow.draft.yaml
    assert page.get_by_label("Beside the steps").count() == 0
    assert page.request.get(drafted.url(f"values/{run.id}")).status == 404
    assert "mine alone" in me.read_page(drafted.url(f"values/{run.id}"))


def test_a_long_text_is_saved_whole_and_leaving_unsaved_edits_asks(edit, draft):
    drafted = draft(workflow(*(assign(f"step_{number}", "1") for number in range(400))))
    page, text = edit(drafted)
    text.content.press("Control+End")
    page.keyboard.type("# last")

    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    asked.value.dismiss()
    page.keyboard.press("Control+s")

    expect(page.locator("#saved")).to_have_text("Saved")
    assert asked.value.type == "beforeunload"
    assert drafted.now().draft.yaml == drafted.workflow.draft.yaml + "# last"
