from playwright.sync_api import expect

from connected_services import vault
from connected_services.models import AuditEvent
from tests.support.client import outcome
from tests.support.pages import approval_page, call_page

CALLS = "/admin/connected_services/call/"


def test_a_person_resolves_an_uncertain_write(browse, owner, agent, lose_answer):
    receipt = lose_answer("Ship it")
    page = browse(owner)

    page.get_by_role("link", name="Needs attention 1").click()
    expect(page.locator("main")).to_contain_text("Ship it")
    page.get_by_label("It happened").check()
    page.get_by_label("Id of the record").fill("17")
    page.get_by_role("button", name="Record what I found").click()

    expect(page.locator("#timeline")).to_contain_text("Resolved by Owner")
    call = agent.call(receipt)
    assert (*outcome(call), call["resource_id"]) == ("success", "applied", "17")
    assert AuditEvent.objects.get(call_id=call["call_id"], event="resolved").actor == owner.id


def test_a_write_is_resolved_once_and_never_by_a_muddled_answer(visit, owner, agent, lose_answer):
    receipt, visitor = lose_answer(), visit(owner)

    for muddled in ({}, {"effect": "not_applied", "resource_id": "17"}):
        assert visitor.submit(call_page(receipt), **muddled).status_code == 400
    visitor.submit(call_page(receipt), effect="not_applied")
    late = visitor.submit(call_page(receipt), effect="applied")

    assert "Your answer was not recorded" in late.text
    assert outcome(agent.call(receipt)) == ("error", "not_applied")
    assert "Nothing needs your attention" in visitor.read_page(f"{CALLS}attention/")


def test_cancelling_takes_a_post_and_withdraws_the_approval(visit, owner, agent, ask):
    receipt, visitor = ask(), visit(owner)
    cancel = f"{CALLS}{receipt['call_id']}/cancel/"

    assert cancel in visitor.read_page(call_page(receipt))
    assert visitor.get(cancel).status_code == 405
    visitor.submit(cancel)

    assert outcome(agent.call(receipt)) == ("cancelled", "not_applied")
    assert "Withdrawn by" in visitor.read_page(approval_page(receipt))


def test_a_parked_call_waits_in_the_inbox(visit, owner, person, agent, ask):
    receipt = ask()
    vault.drop(f"call:{receipt['call_id']}:credential")
    person.decide(receipt)
    agent.until(receipt, "authorization_required")

    inbox = visit(owner).read_page("/admin/")

    assert call_page(receipt) in inbox.partition("Parked calls")[2]


def test_a_providers_words_are_marked_and_escaped(visit, owner, agent, tracker):
    tracker.fault("POST", respond={"status": 422, "json": {"message": "<script>x</script>"}})

    page = visit(owner).read_page(call_page(agent.until(agent.write(tracker).json())))

    assert "in its own words" in page
    assert ("&lt;script&gt;x" in page, "<script>x" in page) == (True, False)


def test_calls_and_audit_events_cannot_be_added_or_deleted(visit, owner, agent, tracker, settings):
    settings.OPERATORS = {owner.id}
    call_id, visitor = agent.read(tracker).json()["call_id"], visit(owner)
    event = AuditEvent.objects.filter(call_id=call_id).first()

    for pages, pk in ((CALLS, call_id), ("/admin/connected_services/auditevent/", event.pk)):
        assert call_id in visitor.read_page(f"{pages}{pk}/change/")
        assert "/change/" in visitor.read_page(pages, q=call_id)
        assert visitor.submit(f"{pages}add/").status_code == 403
        assert visitor.submit(f"{pages}{pk}/delete/", post="yes").status_code == 403


def test_a_refusal_is_shown_as_the_services_for_as_long_as_it_is_kept(
    browse, owner, agent, tracker
):
    tracker.fault("POST", respond={"status": 404, "json": {"message": "No such <b>page</b>"}})
    receipt, page = agent.write(tracker).json(), browse(owner)
    page.set_viewport_size({"width": 390, "height": 800})

    page.goto(call_page(receipt))
    expect(page.locator(".outcome")).to_have_text("Failed The service refused it.")
    expect(page.locator("main")).to_contain_text("in its own words: No such <b>page</b>")

    vault.drop(f"call:{receipt['call_id']}:message")
    page.reload()
    expect(page.locator("main")).to_contain_text(
        "answered 404. Its message is no longer available."
    )
