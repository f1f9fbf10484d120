from playwright.sync_api import expect

from connected_services.models import Call
from tests.support.pages import PHONE, approval_page, call_page, scrolls_sideways

MARKUP = "<b id=injected>"


def test_the_page_says_what_will_change_and_approving_changes_it(
    browse, manage, sandbox, owner, nyxid
):
    shared = sandbox.service(sandbox.organisation({owner: "admin"}, "Acme"), label=MARKUP)
    manage("update", id=shared.id, label="Bugs", endpoint_url="https://eu.example.test/v2")
    page = browse(owner, **PHONE)

    page.get_by_role("link", name="Change a service").click()

    for sentence in (
        f"“{MARKUP}” will be renamed “Bugs”.",
        "and its credential, will go to https://eu.example.test/v2 instead of",
        "This affects everyone in Acme who uses it.",
    ):
        expect(page.get_by_text(sentence)).to_be_visible()
    assert page.locator("#injected").count() == 0
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#result")).to_contain_text("NyxID made the change.")
    assert nyxid.ok("GET", f"/keys/{shared.id}")["label"] == "Bugs"


def test_a_rotation_is_not_called_a_deletion(visit, manage, owner, tracker, echo):
    for service in (tracker, echo):
        service.update(api_key_id="shared")
    receipt = manage("rotate_credential", id=tracker.id, credential="token").json()
    browser = visit(owner)

    pages = [browser.read_page(p) for p in ("/admin/", approval_page(receipt), call_page(receipt))]

    assert [("Sensitive change" in p, "Deletes data" in p) for p in pages] == [(True, False)] * 3
    assert "“Echo” shares that credential" in pages[1]


def test_a_request_from_a_skill_is_marked_as_unchecked(visit, agent, owner, tracker):
    receipt = agent.write(tracker, method="DELETE").json()
    browser, note = visit(owner), "It was not checked against a schema."
    assert note not in browser.read_page(approval_page(receipt))

    Call.objects.filter(pk=receipt["call_id"]).update(mode="document")

    assert note in browser.read_page(approval_page(receipt))
    assert note in browser.read_page(call_page(receipt))
