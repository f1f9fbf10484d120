import re

import pytest
from playwright.sync_api import expect

from connected_services.models import AuditEvent, OperationProfile
from tests.support.client import outcome

PROFILES = "/admin/connected_services/operationprofile/"


def test_a_person_writes_a_profile_that_takes_effect(browse, owner, agent, echo):
    page = browse(owner, f"{PROFILES}add/")
    page.get_by_label("Name").fill("Search")
    page.get_by_label("Account").select_option(echo.id)
    page.get_by_label("Only reads").check()
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator(".errorlist")).to_have_text("Only for method POST.")
    page.get_by_label("Method").select_option("POST")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".errorlist")).to_contain_text("Name the path that only reads")
    page.get_by_label("Path:", exact=True).fill("/search")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator(".messagelist")).to_contain_text("added successfully")
    assert agent.write(echo, path="/search").json()["kind"] == "connected_service_read_projection"
    profile = OperationProfile.objects.get(owner=owner.id)
    assert AuditEvent.objects.get(actor=owner.id).target == f"operation profile {profile.pk}"


def test_a_stored_profile_that_reads_everything_is_ignored_and_its_owner_told(
    browse, visit, sandbox, owner, agent, tracker
):
    OperationProfile.objects.create(owner=owner.id, name="Broad", method="POST", only_reads=True)
    OperationProfile.objects.create(owner=owner.id, name="Misnamed", catalog_slug=tracker.slug)

    assert outcome(agent.write(tracker)) == ("success", "applied")
    assert "Profiles to mend" not in visit(sandbox.user()).read_page("/admin/")
    page = browse(owner, PROFILES)
    expect(page.locator(".notice")).to_contain_text(["Name the service", "an account's name"])
    page.goto("/admin/")
    page.locator("#profiles").get_by_role("link", name="Broad").click()
    expect(page.locator(".notice")).to_have_count(2)


def test_no_profile_of_a_new_site_is_marked(visit, sandbox, owner, settings):
    settings.OPERATORS = {owner.id}
    sandbox.fault(owner, "/catalog", times=None, status=200, json={"entries": []})

    marked = re.findall(r">(\w+)[^<]*</a> does not apply", visit(owner).read_page(PROFILES))

    assert not {"Demo", "Lark", "Feishu", "Slack", "GraphQL"} & set(marked)


def test_an_edit_keeps_the_owner_and_reads_parameters_by_line(visit, owner, settings):
    settings.OPERATORS = {owner.id}
    profile = OperationProfile.objects.create(owner=owner.id, name="A", read_back_query={"n": True})
    visitor, page = visit(owner), f"{PROFILES}{profile.pk}/change/"
    assert "n=true" in visitor.read_page(page)

    visitor.submit(page, name="B", path="*", whose="site", read_back_query="limit=5\r\nq=a=b")

    profile.refresh_from_db()
    assert (profile.owner, profile.read_back_query) == (owner.id, {"limit": "5", "q": "a=b"})


@pytest.mark.parametrize(
    "mistake",
    [
        {"whose": "site"},
        {"identifiers": "a b"},
        {"read_back_query": "limit"},
        {"succeeded_when": "ok =="},
        {"path": "x"},
    ],
)
def test_a_mistake_is_shown_on_the_form(visit, owner, mistake):
    fields = {"name": owner.id, "whose": "mine", "path": "*"} | mistake

    page = visit(owner).submit(f"{PROFILES}add/", **fields)

    assert (page.status_code, "errorlist" in page.text) == (200, True)
    assert not OperationProfile.objects.filter(name=owner.id).exists()


def test_everyone_sees_the_sites_profiles_and_operators_edit_them(visit, sandbox, owner, settings):
    user = sandbox.user("Operator")
    settings.OPERATORS = {user.id}
    operator, visitor = visit(user), visit(owner)
    fields = {"name": user.id, "path": "*", "catalog_slug": "api-slack"}
    operator.submit(f"{PROFILES}add/", whose="site", **fields)
    page = f"{PROFILES}{OperationProfile.objects.get(name=user.id, owner='').pk}"

    assert user.id in visitor.read_page(f"{page}/change/")
    assert visitor.submit(f"{page}/change/", **fields).status_code == 403
    assert visitor.submit(f"{page}/delete/", post="yes").status_code == 403
    operator.submit(f"{page}/delete/", post="yes")

    assert not OperationProfile.objects.filter(name=user.id).exists()
    assert AuditEvent.objects.filter(actor=user.id).count() == 2


def test_risk_identifiers_and_brackets_are_saved_and_can_be_cleared(browse, owner):
    page = browse(owner, f"{PROFILES}add/")
    page.get_by_label("Name").fill("Purge")
    page.get_by_label("Least risk").select_option(label="Deletes data")
    page.get_by_label("Lists in a form").select_option(label="name=a&name=b")
    page.get_by_label("Identifiers").fill("key\n/data/message_id\n")

    def save():
        with page.expect_navigation():
            page.get_by_role("button", name="Save and continue editing").click()
        profile = OperationProfile.objects.get(owner=owner.id)
        return profile.risk, profile.brackets_lists, profile.identifiers

    assert save() == save() == ("destructive", False, ["key", "/data/message_id"])
    page.get_by_label("Least risk").select_option("")
    page.get_by_label("Lists in a form").select_option(label="Not stated")
    page.get_by_label("Identifiers").fill("")
    assert save() == ("", None, [])


def test_the_list_leads_to_the_shipped_profiles(browse, owner):
    page = browse(owner, PROFILES)

    page.get_by_role("link", name="Shipped profiles").click()

    expect(page.locator(".card", has_text="api-notion")).to_contain_text("POST /v1/search")


def test_pressing_save_twice_adds_one_profile(visit, owner):
    visitor, fields = visit(owner), {"name": "Purge", "whose": "mine", "identifiers": "key"}
    fields |= visitor.hidden_fields(f"{PROFILES}add/")

    for path in ("/purge", "/purge", "/wipe"):
        visitor.submit(f"{PROFILES}add/", path=path, **fields)

    paths = OperationProfile.objects.filter(owner=owner.id).values_list("path", flat=True)
    assert list(paths) == ["/purge", "/wipe"]


def test_a_profile_without_a_read_back_is_shown_without_one(visit, owner):
    slack = OperationProfile.objects.get(owner="", name="Slack")

    page = visit(owner).read_page(f"{PROFILES}{slack.pk}/change/")

    assert ("Succeeded when" in page, "Read-back" in page) == (True, False)
