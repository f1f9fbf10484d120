"""Lists are searched and filtered by the words that their rows show."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from connected_services.models import Call
from connected_services.models.agent import default_name
from console import limits
from tests.support.factories import ApproverFactory
from tests.support.overview import count_everything
from tests.support.pages import PHONE, call_page, scrolls_sideways
from tests.workflows.pages.visits import section, words

CALLS = "/admin/connected_services/call/"
AUDIT = "/admin/connected_services/auditevent/"
APPROVALS = "/admin/approvals/approval/"
OVERVIEW = "/admin/overview/"
RULE = "The owner's rule 1: Deny DELETE calls"


def name_of(agent):
    return default_name(agent.get("/api/me").json()["caller"])


def rows(page):
    table = re.search(r'id="result_list".*?<tbody>(.*?)</tbody>', page, re.DOTALL)
    return (
        [words(row.replace("</t", " </t")) for row in table[1].split("</tr>")[:-1]] if table else []
    )


def requests(page):
    return {found for row in rows(page) for found in re.findall(r"[A-Z]+ /\S+", row)}


@pytest.fixture
def second(api, sandbox, owner, echo):
    return api(sandbox.key(owner, services=[echo]))


@pytest.fixture
def day(agent, second, person, tracker, echo):
    person.add_rule("deny", methods=["DELETE"])
    agent.read(tracker)
    agent.write(echo, path="/notes")
    second.read(echo, "/notes")
    second.invoke(echo, method="DELETE", relative_path="/notes/4")


@pytest.mark.parametrize("path", [CALLS, AUDIT])
def test_a_search_finds_what_the_rows_show(day, visit, owner, second, tracker, path):
    visitor = visit(owner)

    for search, found in {
        "DELETE": {"DELETE /notes/4"},
        "POST /notes": {"POST /notes"},
        '"get /notes"': {"GET /notes"},
        name_of(second): {"GET /notes", "DELETE /notes/4"},
        f"{name_of(second).upper()} blocked": {"DELETE /notes/4"},
        f"{tracker.label} ({tracker.slug})": {"GET /issues"},
        "PUT /notes": set(),
        "%": set(),
    }.items():
        assert requests(visitor.read_page(path, q=search)) == found, search


@pytest.mark.parametrize("path", [CALLS, AUDIT, APPROVALS])
def test_every_row_is_found_by_its_own_words(day, ask, person, visit, owner, path):
    person.decide(ask(), approved=False)
    visitor = visit(owner)

    def without_times(page):
        return rows(re.sub(r"<time.*?</time>", "", page))

    shown = without_times(visitor.read_page(path))
    assert shown
    for row in shown:
        for search in {" ".join(row.split()[:8]), " ".join(row.split()[-8:])}:
            assert row in without_times(visitor.read_page(path, q=search)), search


@pytest.mark.parametrize("path", [CALLS, AUDIT])
def test_on_a_phone_the_filters_come_first(day, browse, owner, second, echo, path):
    page = browse(owner, path, **PHONE)
    filters, listed = page.get_by_role("search"), page.locator("#result_list tbody tr")
    assert filters.bounding_box()["y"] < listed.first.bounding_box()["y"]

    filters.get_by_label("Agent").select_option(label=name_of(second))
    filters.get_by_label("Account").select_option(label=f"{echo.label} ({echo.slug})")
    filters.get_by_role("button", name="Show").click()
    expect(listed).to_have_count(2)
    filters.get_by_label("State" if path == CALLS else "Outcome").select_option(label="Blocked")
    filters.get_by_role("button", name="Show").click()

    expect(listed).to_have_count(1)
    expect(listed).to_contain_text("DELETE /notes/4")
    assert not scrolls_sideways(page)


def test_a_day_is_the_persons_own(browse, owner, agent, echo):
    # New York's 8 March 2026 has 23 hours, from 05:00 UTC.
    times = {"eve": (8, 4, 59), "first": (8, 5, 0), "last": (9, 3, 59), "next": (9, 4, 0)}
    for name, time in times.items():
        made = Call.objects.filter(pk=agent.read(echo, f"/{name}").json()["call_id"])
        made.update(created_at=datetime(2026, 3, *time, tzinfo=UTC))
    agent.read(echo, "/today")
    page = browse(owner, CALLS, timezone_id="America/New_York")
    listed = page.locator("#result_list tbody th")

    page.get_by_label("Day").fill("2026-03-08")
    page.get_by_role("button", name="Show").click()
    expect(listed).to_have_text(["GET /last", "GET /first"])
    expect(page.get_by_role("search")).to_contain_text("Times are in America/New_York")
    page.get_by_role("link", name="Today").click()

    expect(listed).to_have_text(["GET /today"])


@pytest.mark.parametrize("path", [CALLS, AUDIT, APPROVALS])
def test_filters_that_cannot_be_used_fail_nothing(day, visit, owner, path):
    visitor = visit(owner)

    for bad_day in ("soon", "2026-02-30", "0001-01-01", "9999-12-31"):
        assert "Give the date as YYYY-MM-DD" in visitor.read_page(path, day=bad_day)
    for query in ({"agent": "nobody"}, {"on": "\x1f"}, {"q": "nothing \" '"}):
        assert rows(visitor.read_page(path, **query)) == []
    visitor.read_page(path, q='"')
    visitor.read_page(path, q=" ".join(chr(0x4E00 + n) for n in range(500)))


@pytest.mark.parametrize("path", [CALLS, AUDIT, APPROVALS, OVERVIEW])
def test_lists_do_not_ask_nyxid(day, ask, visit, sandbox, owner, path):
    ask()
    visitor = visit(owner)
    asked = len(sandbox.nyxid_requests(owner))

    visitor.read_page(path, q="notes")

    assert len(sandbox.nyxid_requests(owner)) == asked


@pytest.mark.parametrize("path", [CALLS, AUDIT, OVERVIEW])
def test_someone_else_is_offered_and_finds_none_of_it(day, visit, sandbox, second, echo, path):
    visitor = visit(sandbox.user("Stranger"))

    assert rows(visitor.read_page(path, agent=second.get("/api/me").json()["caller"])) == []
    page = visitor.read_page(path)
    assert not [each for each in (name_of(second), echo.slug, "/notes") if each in page]


def test_a_blocked_call_is_shown_with_the_rule_as_it_was(day, browse, owner, person, second):
    (rule,) = (r for r in person.get("/api/policy-rules").json()["rules"] if r["level"] == "owner")
    person.delete(f"/api/policy-rules/{rule['id']}").raise_for_status()
    count_everything()
    page = browse(owner, OVERVIEW, **PHONE)

    expect(page.get_by_text("Blocked 1", exact=True)).to_be_visible()
    expect(page.locator("#blocked-calls li")).to_contain_text([RULE])
    assert not scrolls_sideways(page)
    page.get_by_role("link", name="See them under Calls").click()
    expect(page.locator("#result_list .field-state")).to_have_text([f"Blocked {RULE}"])
    page.get_by_role("link", name="DELETE /notes/4").click()

    expect(page.locator("#receipt")).to_contain_text(RULE)
    expect(page.locator("#receipt")).to_contain_text(name_of(second))


@pytest.mark.past_limit("SHOWN_BLOCKED_CALLS")
def test_the_overview_lists_the_latest_blocked_calls(visit, owner, agent, person, echo):
    person.add_rule("deny")
    for n in range(limits.SHOWN_BLOCKED_CALLS + 1):
        agent.read(echo, f"/{n}")

    listed = re.findall(r"GET /(\d+)", section(visit(owner).read_page(OVERVIEW), "blocked-calls"))

    assert listed == [str(n) for n in range(limits.SHOWN_BLOCKED_CALLS, 0, -1)]


def test_no_page_shows_an_account_or_an_owner_by_id(api, visit, sandbox, owner):
    organisation = sandbox.organisation()
    service = sandbox.service(organisation, "echo")
    ApproverFactory(account=organisation.id, account_name="Acme", person=owner.id)
    visitor = visit(owner)
    theirs = api(sandbox.key(organisation, services=[service]))
    receipt = theirs.invoke(service, method="DELETE", relative_path="/1", wait=0).json()
    event = re.search(rf'href="({AUDIT}\d+/change/)', visitor.read_page(AUDIT))[1]
    approval = f"{APPROVALS}{receipt['approval_request_id']}/change/"

    for path in (CALLS, AUDIT, APPROVALS, call_page(receipt), approval, event):
        shown = words(visitor.read_page(path))
        assert service.label in shown
        assert service.id not in shown
        assert organisation.id not in shown
        assert "Acme" in shown or path in (CALLS, AUDIT, APPROVALS)


def test_an_agents_given_name_is_shown_and_found(named, agent, person, tracker, visit, owner):
    rule = person.add_rule("deny", methods=["DELETE"], caller="triage BOT")
    named.invoke(tracker, method="DELETE", relative_path="/issues/4")
    agent.read(tracker)
    visitor = visit(owner)

    assert rule["caller"] == named.caller
    for address in (CALLS, AUDIT):
        found = rows(visitor.read_page(address, q="Triage"))
        assert any("DELETE /issues/4" in row for row in found)
        assert all("Triage bot" in row and "GET" not in row for row in found)
    assert "DELETE calls from Triage bot" in words(visitor.read_page("/admin/approvals/rule/"))
