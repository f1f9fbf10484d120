"""Runs and schedules in a person's words and time zone."""

from playwright.sync_api import expect

from connected_services.models.agent import default_name
from tests.support.studio import assign, step, workflow, write
from tests.workflows.pages.visits import HOSTILE, run_page, section
from workflows.admin.wording import RUN_STATES

RUNS = "/admin/workflows/run/"


def test_runs_are_found_by_the_words_of_their_rows(me, studio, agent):
    done = studio.bind(workflow(assign("a", "1"), name="quick")).seen_by(agent).start()
    asking = studio.bind(workflow(step("ask", "human_approval", prompt="Go?"))).start()
    done.until()
    asking.questions()
    caller = agent.get("/api/me").json()["caller"]

    def found(**query):
        page = me.read_page(RUNS, **query)
        return [run for run in (done, asking) if f"{run.id}/change" in page]

    assert found(q=default_name(caller)) == found(agent=caller) == [done]
    assert found(q="completed") == found(state="Completed") == [done]
    assert found(q=RUN_STATES[asking.get().json()["summary"]["status"]].label) == [asking]
    assert found(q="Owner") == [done, asking]
    assert found(day="2020-01-01") == []


def test_a_services_error_is_marked_as_its_own(browse, me, owner, draft, tracker):
    drafted = draft(workflow(write("file", tracker))).bind(me, **{"mode:triage/file": "unattended"})
    tracker.fault("POST", respond={"status": 422, "json": {"message": HOSTILE}})
    run = drafted.start(me)
    run.until("failed")

    page = browse(owner, run_page(run))

    expect(page.locator("#outcome .service-text q")).to_contain_text(HOSTILE)
    expect(page.locator("#outcome .service-text")).not_to_contain_text("execution failed")


def test_a_rules_denial_is_ours_and_names_the_account(me, person, draft, tracker):
    drafted = draft(workflow(write("file", tracker))).bind(me)
    person.add_rule("deny", user_service_id=tracker.id)
    run = drafted.start(me)
    run.until("failed")

    outcome = section(me.read_page(run_page(run)), "outcome")

    assert f"on account {tracker.label} ({tracker.slug})" in outcome
    assert "own words" not in outcome


def test_a_new_schedule_starts_in_the_persons_zone(browse, me, owner, draft):
    drafted = draft(workflow(assign("say", "hi"))).bind(me)
    page = browse(owner, drafted.studio_url, timezone_id="Asia/Kolkata")

    page.get_by_role("link", name="Its schedules").click()
    page.get_by_role("link", name="New schedule").click()
    page.get_by_label("Repeat").fill("30 9 29 2 *")
    page.get_by_role("button", name="Save").click()

    expect(page.locator("#upcoming li", has_text="09:30 IST")).to_have_count(5)
