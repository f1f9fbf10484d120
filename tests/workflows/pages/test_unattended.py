"""Questions, rehearsals, files, code, schedules and drift, in Chromium."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.pages import PHONE, scrolls_sideways
from tests.support.schedules import keys_in_nyxid, schedule
from tests.support.studio import assign, call, ok, operation, step, titles, workflow, write
from tests.workflows.pages.visits import HOSTILE, confirming_all, words
from tests.workflows.test_code import changes, program
from tests.workflows.test_drift import changed_description


def test_a_question_is_found_in_the_inbox_and_what_is_typed_outlives_an_update(
    browse, owner, studio
):
    each = step("each", "foreach", sub_step_type="human_approval", sub_param_prompt="${input}?")
    run = studio.bind(workflow(each)).start(f"{HOSTILE}\n---\nOther")
    run.questions(2)
    page = browse(owner, **PHONE)

    page.get_by_role("link", name=f"{HOSTILE}?").click()
    page.get_by_label("Your text").first.fill("Typed")
    ok(run.resume(stepId="each_item_1", approved=True))
    expect(page.get_by_role("heading", name="Other?")).to_have_count(0)
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Approve").click()

    assert run.until()["finalOutput"] == "Typed\n---\nOther"


def test_a_rehearsal_from_studio_takes_a_file_and_shows_the_write(
    browse, me, owner, draft, tracker
):
    read = step("read", "tool_call", tool="document_extract")
    filing = write("file", tracker, "${json(steps.read.json.text)}")
    drafted = draft(workflow(read, filing, assign("say", "Issue ${steps.file.json.id}"))).bind(me)
    page = browse(owner, drafted.studio_url)

    page.get_by_text("Files and stand-ins").click()
    file = {"name": "note.txt", "mimeType": "text/plain", "buffer": HOSTILE.encode()}
    page.get_by_label("Files", exact=True).set_input_files(file)
    page.get_by_label("Stand-ins").fill('{"triage/file": {"id": 7}}')
    page.get_by_role("button", name="Rehearse").click()

    expect(page.locator("#outcome")).to_contain_text("Issue 7")
    expect(page.locator("#withheld")).to_contain_text("POST /issues")
    expect(page.locator("#withheld")).to_contain_text(HOSTILE)
    with page.expect_download() as download:
        page.get_by_role("link", name="note.txt").click()
    assert download.value.path().read_text() == HOSTILE
    assert tracker.proxy_requests() == []


def test_a_binder_sees_the_route_change_before_it_is_made(browse, me, sandbox, owner, draft):
    sandbox.service(owner, "code")
    url = draft(program()).url("bind")
    page = browse(owner, url)

    expect(page.locator("#route-change")).to_contain_text("hands the caller's token")
    expect(page.locator("#route-change")).to_contain_text("llm:proxy proxy:* sandbox:execute")
    unconfirmed = me.post(url, data=confirming_all(me.read_page(url)))
    assert (unconfirmed.status_code, changes(sandbox, owner)) == (409, [])
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Bind version 1").click()

    expect(page.get_by_text("Version 1 is bound")).to_be_visible()
    assert changes(sandbox, owner) == ["PUT"]


@pytest.mark.parametrize("was_bound", [False, True])
def test_a_draft_is_saved_and_rehearsed_on_stand_ins(browse, me, owner, draft, tracker, was_bound):
    drafted = draft(workflow(assign("say", "Hi")))
    page = browse(owner, (drafted.bind(me) if was_bound else drafted).studio_url, **PHONE)
    button = page.get_by_role("button", name="Rehearse the draft")
    expect(button).to_be_visible(visible=not was_bound)

    find = call("find", operation(tracker, "list_issues"))
    Editor(page).fill(workflow(find, write("file", tracker, "${find}")))
    page.get_by_text("Files and stand-ins").click()
    expect(page.locator("#stand-in-names")).to_contain_text('"triage/find", "triage/file"')
    page.get_by_label("Stand-ins").fill('{"triage/find": "Three bugs"}')
    assert not scrolls_sideways(page)
    page.set_viewport_size({"width": 1200, "height": 900})
    button.dblclick()

    expect(page.locator("#outcome")).to_contain_text("Completed")
    expect(page.locator("#withheld")).to_contain_text("Three bugs")
    expect(page.get_by_text("This is a rehearsal of a draft.")).to_be_visible()
    assert (drafted.workflow.runs.count(), tracker.proxy_requests()) == (1, [])


def test_a_schedule_is_made_run_and_deleted(browse, api, me, sandbox, owner, draft, tracker):
    drafted = draft(workflow(write("file", tracker, "${input}")))
    page = browse(owner, drafted.bind(me, **{"mode:triage/file": "unattended"}).studio_url)

    page.get_by_role("link", name="Its schedules").click()
    page.get_by_role("link", name="New schedule").click()
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_label("Repeat").fill("30 9 29 2")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    page.get_by_label("Input").fill("Daily")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("4 fields")
    page.get_by_label("Repeat").fill("30 9 29 2 *")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Save").click()

    expect(page.locator("#upcoming li", has_text="09:30 JST")).to_have_count(5)
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#outcome")).to_contain_text("Completed")
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.locator("#firings")).to_contain_text("Completed")
    page.get_by_text("Delete this schedule").click()
    page.get_by_role("button", name="Delete it").click()
    expect(page.get_by_text("its key is revoked")).to_be_visible()
    assert (titles(tracker), keys_in_nyxid(api, sandbox, owner)) == (["Daily"], [])


def test_a_schedule_is_made_once_and_a_stale_form_does_not_overwrite_it(me, draft, tracker):
    drafted = draft(workflow(assign("say", "hi"))).bind(me)
    new = me.hidden_fields(drafted.url("schedule")) | {"cron": "0 9 * * *", "time_zone": "UTC"}
    for _ in range(2):
        me.submit(drafted.url("schedule"), name="Daily", **new)
    (schedule,) = drafted.workflow.schedules.all()
    edit = f"/admin/workflows/schedule/{schedule.pk}/edit/"
    one_tab, other_tab = (new | me.hidden_fields(edit) for _ in range(2))

    me.submit(edit, **one_tab | {"name": "Daily", "cron": "0 7 * * *"})
    refused = me.submit(edit, **other_tab | {"name": "Renamed"})

    schedule.refresh_from_db()
    assert "is now “0 7 * * *”" in refused.text
    assert (schedule.display_name, schedule.cron) == ("Daily", "0 7 * * *")


def test_drift_leads_from_the_inbox_to_the_binders_page(browse, owner, studio, tracker):
    reading = call("list", operation(tracker, "list_issues"))
    studio.bind(workflow(reading, name="sibling"))
    nightly = schedule(studio.bind(workflow(reading)), displayName="Nightly")
    tracker.update(openapi=changed_description())
    nightly.advance()
    page = browse(owner)

    page.locator("#schedules").get_by_role("link", name="Nightly").click()
    page.get_by_role("link", name="See what changed").click()

    own, other = page.locator(".drift").all()
    expect(own).to_contain_text("query.state is now required.")
    expect(own.get_by_role("link", name="Nightly")).to_be_visible()
    expect(other).to_contain_text("sibling")
    own.get_by_role("link", name="Review and bind again").click()
    expect(page.locator("#changes")).to_contain_text("has changed the published contract")


def test_a_schedules_page_warns_of_expiry_and_keeps_its_input_to_its_creator(
    me, visit, sandbox, shared_studio, colleague
):
    row = schedule(shared_studio.bind(workflow(assign("say", "Hi"))), prompt="private").rows.get()
    row.keys.update(expires_at=timezone.now() + timedelta(days=3))
    user, url = sandbox.user("Viewer"), row.get_absolute_url()
    colleague("viewer", user)
    viewer, outsider = visit(user), visit(sandbox.user("Outsider"))

    assert "Its key expires on" in words(me.read_page(url))
    assert ("private" in me.read_page(url), "private" in viewer.read_page(url)) == (True, False)
    assert viewer.get(url.replace("change", "edit")).status_code == 404
    assert viewer.post(url.replace("change", "remove")).status_code == 403
    assert outsider.get(url).status_code == 404
    assert str(row.pk) not in outsider.read_page("/admin/workflows/schedule/")
    assert "private" in me.read_page(url.replace("change", "edit"))
