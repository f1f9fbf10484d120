"""The pages of triggers and their deliveries, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, scrolls_sideways
from tests.support.studio import assign, ok, titles, workflow, write
from tests.support.timing import at_once
from tests.support.triggers import OPENED, Hook, trigger
from tests.workflows.pages.visits import HOSTILE, section
from workflows import limits
from workflows.models import Workflow

HELLO = workflow(assign("say", "Hello"))


def workflow_page(member, route):
    pk = Workflow.objects.get(member_id=member.bound["memberId"]).pk
    return f"/admin/workflows/workflow/{pk}/{route}/"


def test_a_person_makes_one_follows_a_delivery_and_replays_it(browse, owner, studio, tracker):
    member = studio.bind(workflow(write("file", tracker, "${trigger.event}")), unattended=True)
    page = browse(owner, workflow_page(member, "bind"))
    page.get_by_role("link", name="Its triggers").click()
    page.get_by_role("link", name="New trigger").click()
    page.get_by_label("Filter").fill("action == 'opened'")
    page.locator("#writes").get_by_role("checkbox").check()
    page.get_by_role("button", name="Save the trigger").click()
    expect(page.locator(".errorlist")).to_contain_text("Start with event, delivery_id or body")
    page.get_by_label("Filter").fill(OPENED)
    page.locator("#writes").get_by_role("checkbox").check()
    page.get_by_role("button", name="Save the trigger").click()

    secret = page.locator("#secret .id").inner_text()
    hook = Hook(member, page.locator("#terms .id").inner_text().split("/")[-1], secret, "github")
    hook.run({"action": "opened", "title": HOSTILE})
    ok(hook.send(id=HOSTILE, event=HOSTILE))
    hook.post(b"{}", {})
    page.reload()
    assert secret not in page.content()
    expect(page.locator("#deliveries .badge")).to_have_text(["Filtered out", "Completed"])
    expect(page.locator("#incidents")).to_contain_text("X-Hub-Signature-256 header is missing")

    page.get_by_role("link", name="Its run").click()
    page.get_by_role("link", name="a delivery").click()
    expect(page.locator("#body")).to_contain_text(HOSTILE)
    page.get_by_label("I understand that this may repeat writes").check()
    page.get_by_role("button", name="Replay").dblclick()

    expect(page.get_by_role("heading", name="Replay", exact=True)).to_be_visible()
    hook.until("completed", "filtered", "completed")
    assert titles(tracker) == ["issues", "issues"]


def test_on_a_phone_it_is_disabled_emptied_given_a_secret_and_deleted(browse, owner, studio):
    hook = trigger(studio.bind(HELLO), "stripe")
    page = browse(owner, hook.page, **PHONE)
    page.get_by_role("button", name="Disable").click()
    expect(page.locator("#waiting")).to_contain_text("deliveries are accepted and wait")
    ok(hook.send())
    page.reload()
    ok(hook.send())
    assert not scrolls_sideways(page)

    page.get_by_role("button", name="Discard it").click()
    page.get_by_role("button", name="Enable").click()
    hook.until("discarded", "completed")

    hook.secret = "whsec_the_one_that_stripe_made"
    page.get_by_text("Replace the secret").click()
    page.get_by_label("New secret").fill(hook.secret)
    page.get_by_role("button", name="Replace it").click()
    expect(page.get_by_text("The secret is replaced.")).to_be_visible()
    assert (hook.send().status_code, hook.secret in page.content()) == (202, False)

    page.get_by_text("Delete this trigger").click()
    page.get_by_role("button", name="Delete it").click()
    expect(page.get_by_text("The trigger is deleted, and its key is revoked.")).to_be_visible()


def test_two_tabs_replay_once_and_not_without_the_tick(me, studio):
    hook = trigger(studio.bind(HELLO))
    receipt = ok(hook.send())
    hook.until("completed")
    url = hook.page.replace("change", f"deliveries/{receipt['id']}")

    assert "Nothing was replayed" in me.submit(url).text
    tabs = [me.hidden_fields(url) | {"may_repeat_writes": "on"} for _ in range(2)]
    first, second = at_once(*(lambda form=form: me.post(url, data=form) for form in tabs))

    assert first.headers["Location"] == second.headers["Location"] != url
    hook.until("completed", "completed")
    assert "It has been replayed" in section(me.read_page(url), "replay")


def test_a_colleague_sees_outcomes_and_no_data(visit, sandbox, me, shared_studio, colleague):
    user = sandbox.user()
    colleague("binder", user)
    hook, binder = trigger(shared_studio.bind(HELLO), when="contains(body.a, 'x')"), visit(user)
    url = hook.page.replace("change", f"deliveries/{ok(hook.send({'b': 'private'}))['id']}")
    me.post(hook.page.replace("change", "secret"))

    seen = binder.read_page(hook.page) + binder.read_page(url)

    assert "Filter failed" in seen
    assert [
        text for text in ("private", "wrong arguments", "whsec_", "Replay it") if text in seen
    ] == []
    assert "only they change it" in binder.submit(url, may_repeat_writes="on").text
    assert visit(sandbox.user()).get(url).status_code == 404
    assert "whsec_" in section(me.read_page(hook.page), "secret")
    assert "Missed a delivery" in section(me.read_page("/admin/"), "triggers")


def test_binding_again_and_deleting_say_what_happens_to_it(me, studio, tracker):
    member = studio.bind(HELLO)
    hook = trigger(member, displayName="Issues", enabled=False)
    ok(hook.send())
    path = f"/{member.bound['workflowId']}"
    version = ok(studio.drafts("GET", path))["version"]
    ok(studio.drafts("PUT", path, yaml=workflow(write("file", tracker)), baseVersion=version))

    forecast = section(me.read_page(workflow_page(member, "bind")), "schedules")
    deletion = section(me.read_page(workflow_page(member, "delete")), "consequences")

    assert "The trigger Issues runs as Owner" in forecast
    assert "with a new or changed write: triage/file" in forecast
    assert "The trigger Issues will be deleted, with 1 delivery that waits." in deletion


@pytest.mark.past_limit("SHOWN_DELIVERIES")
def test_older_deliveries_are_a_page_away(browse, owner, studio):
    hook = trigger(studio.bind(HELLO), when="event == 'never'")
    ok(hook.send(event="ping"))
    for _ in range(limits.SHOWN_DELIVERIES):
        ok(hook.send())
    page = browse(owner, hook.page)
    badges = page.locator("#deliveries .badge")
    expect(badges).to_have_count(limits.SHOWN_DELIVERIES)

    page.get_by_role("link", name="Older").click()
    expect(badges).to_have_text(["Ping"])
    page.get_by_label("What became of them").select_option("filtered")
    page.get_by_role("button", name="Show").click()
    expect(badges).to_have_text(["Filtered out"] * limits.SHOWN_DELIVERIES)
