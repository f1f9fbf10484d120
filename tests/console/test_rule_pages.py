from playwright.sync_api import expect

from approvals import limits
from approvals.models import Rule
from connected_services.models import AuditEvent
from connected_services.models.agent import default_name
from tests.support.client import refusal
from tests.support.factories import RuleFactory
from tests.support.transactions import watch_nyxid_requests
from tests.workflows.pages.visits import words

RULES = "/admin/approvals/rule/"


def stored(owner, decision, **conditions):
    """A rule that was saved without being checked."""
    position = Rule.objects.filter(holder=owner.id).count() + 1
    return RuleFactory(holder=owner.id, position=position, decision=decision, **conditions)


def test_a_person_adds_edits_and_deletes_a_rule(browse, owner, agent, tracker):
    page = browse(owner, RULES)

    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Deny").check()
    page.get_by_label("Account").select_option(tracker.id)
    page.get_by_label("POST").check()
    page.get_by_role("button", name="Save", exact=True).click()
    listed = page.locator("[data-level=owner]").get_by_role("link", name=tracker.label)
    expect(listed).to_be_visible()
    assert refusal(agent.write(tracker)) == (403, "POLICY_DENIED")

    listed.click()
    page.get_by_label("Ask first").check()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("[data-level=owner] .badge")).to_have_text("Ask first")
    assert agent.write(tracker, wait=0).json()["status"] == "approval_required"

    listed.click()
    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Yes, delete it").click()
    expect(page.locator("[data-level=owner]")).to_contain_text("No rules yet")
    changes = AuditEvent.objects.filter(actor=owner.id).order_by("id")
    assert [each.outcome for each in changes] == ["saved", "saved", "deleted"]


def test_the_form_says_that_changing_is_not_deleting_and_offers_both(browse, owner, agent, echo):
    page = browse(owner, f"{RULES}add/")
    expect(page.get_by_text("“Changes data” does not cover DELETE")).to_be_visible()
    page.get_by_label("Deny").check()
    page.get_by_label("DELETE", exact=True).check()
    page.get_by_label("Risk").select_option(label="Changes data")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator(".errorlist")).to_contain_text("or choose any change")
    page.get_by_label("DELETE", exact=True).uncheck()
    page.get_by_label("Risk").select_option(label="Any change")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator("[data-level=owner]")).to_contain_text("write or destructive calls")
    for method in ("POST", "DELETE"):
        assert refusal(agent.write(echo, method=method)) == (403, "POLICY_DENIED")
    assert agent.read(echo).is_success


def test_any_change_overrides_only_the_rules_that_it_covers(visit, owner):
    stored(owner, "allow", risk="any_change")
    stored(owner, "deny", methods=["DELETE"])
    stored(owner, "deny", risk="write")
    # A GET reads, and so may a POST.
    stored(owner, "deny", methods=["POST"])
    stored(owner, "deny", methods=["GET"])

    assert visit(owner).read_page(RULES).count("Rule 1 matches") == 2


def test_a_rule_names_its_account_and_agent_even_once_the_account_is_gone(
    visit, owner, agent, person, tracker
):
    caller = agent.get("/api/me").json()["caller"]
    rule = person.add_rule("deny", user_service_id=tracker.id, caller=caller)
    visitor = visit(owner)
    tracker.update(is_active=False)

    for path in (RULES, f"{RULES}{rule['id']}/change/", f"{RULES}{rule['id']}/delete/"):
        shown = words(visitor.read_page(path))
        assert f"{tracker.label} ({tracker.slug}) from {default_name(caller)}" in shown
        assert tracker.id not in shown


def test_the_form_takes_an_agents_name_and_explains_a_mistaken_service(
    browse, owner, agent, tracker
):
    agent.read(tracker)
    page = browse(owner, f"{RULES}add/")
    page.get_by_label("Deny").check()
    page.get_by_label("Agent").fill(default_name(agent.get("/api/me").json()["caller"]))
    page.get_by_label("Service").fill(tracker.slug)
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator(".errorlist")).to_contain_text("write plain-tracker for every account")
    page.get_by_label("Service").fill("plain-tracker")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator("[data-level=owner] .badge")).to_have_text("Deny")
    expect(page.locator(".notice")).to_have_count(0)
    assert refusal(agent.write(tracker)) == (403, "POLICY_DENIED")


def test_stored_rules_that_cannot_match_are_marked_and_mended(browse, owner, agent, tracker):
    agent.read(tracker)
    name = default_name(agent.get("/api/me").json()["caller"])
    stored(owner, "deny", caller=name)
    stored(owner, "deny", catalog_slug=tracker.slug)
    stored(owner, "deny", methods=["DELETE"], risk="write")
    stored(owner, "allow", methods=["PUT", "PATCH"])
    stored(owner, "deny", methods=["PUT"], path_pattern="/issues/*")
    stored(owner, "deny", methods=["PUT", "DELETE"])
    page = browse(owner, RULES)
    page.set_viewport_size({"width": 375, "height": 800})
    marks = page.locator("[data-level=owner] .notice")

    expect(marks).to_contain_text(
        ["Agent: Calls carry", "Service: This is an account", "Risk: A DELETE", "Rule 4 matches"]
    )
    expect(marks).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("link", name=name).click()
    expect(page.locator(".notice")).to_contain_text("Save this again")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(marks).to_have_count(3)
    assert refusal(agent.write(tracker)) == (403, "POLICY_DENIED")


def test_an_outage_marks_no_rule_and_saves_no_unchecked_name(visit, sandbox, owner, tracker):
    stored(owner, "deny", user_service_id=tracker.id)
    visitor = visit(owner)
    sandbox.fault(owner, "/keys", times=None, status=503, text="Down")

    fields = {"rule_list": f"owner:{owner.id}", "decision": "deny", "catalog_slug": "tracker"}

    assert "cannot be checked" in visitor.submit(f"{RULES}add/", **fields).text
    assert "apply as written" not in visitor.read_page(RULES)
    assert Rule.objects.filter(holder=owner.id).count() == 1


def test_a_rule_moves_up_its_list(visit, owner, person):
    first, second, third = (person.add_rule("ask", path_pattern=f"/{n}")["id"] for n in range(3))

    visit(owner).submit(f"{RULES}{third}/up/", past=second)

    assert [rule.pk for rule in Rule.objects.filter(holder=owner.id)] == [first, third, second]


def test_only_an_operator_changes_the_sites_rules(visit, owner, settings):
    shipped, visitor = Rule.objects.filter(level="site").first(), visit(owner)
    page = f"{RULES}{shipped.pk}"

    assert "Only an operator can change it" in visitor.read_page(f"{page}/change/")
    for action in ("change", "delete", "up"):
        assert visitor.submit(f"{page}/{action}/", decision="allow", post="yes").status_code == 403
    added = visitor.submit(f"{RULES}add/", rule_list="site:", decision="allow")
    assert "Select a valid choice" in added.text

    settings.OPERATORS = {owner.id}
    assert 'name="_save"' in visitor.read_page(f"{page}/change/")


def test_an_organisations_list_is_its_admins_alone(visit, sandbox, owner):
    member = sandbox.user("Member")
    organisation = sandbox.organisation({owner: "admin", member: "member"})
    sandbox.service(organisation)
    fields = {"rule_list": f"organisation:{organisation.id}", "decision": "deny"}

    visit(member).submit(f"{RULES}add/", **fields)
    visit(owner).submit(f"{RULES}add/", **fields)

    rule = Rule.objects.get(level="organisation", holder=organisation.id)
    assert visit(member).get(f"{RULES}{rule.pk}/change/").status_code == 404
    rule.delete()


def test_an_account_that_is_no_longer_listed_stays_chosen(visit, owner):
    rule = stored(owner, "allow", user_service_id="gone")

    assert 'value="gone" selected' in visit(owner).read_page(f"{RULES}{rule.pk}/change/")


def test_a_full_list_is_reported_on_the_form(visit, owner, person, monkeypatch):
    person.add_rule("ask")
    monkeypatch.setattr(limits, "RULES_PER_LIST", 1)
    fields = {"rule_list": f"owner:{owner.id}", "decision": "ask", "path_pattern": "/typed"}

    page = visit(owner).submit(f"{RULES}add/", **fields).text

    assert ("A list holds at most 1" in page, 'value="/typed"' in page) == (True, True)


def test_nyxid_is_never_asked_inside_a_transaction(visit, sandbox, owner, monkeypatch):
    visitor, in_transaction = visit(owner), watch_nyxid_requests(monkeypatch)
    visitor.submit(f"{RULES}add/", rule_list=f"owner:{owner.id}", decision="ask", catalog_slug="x")
    sandbox.fault(owner, "/keys", status=503, text="Down")
    visitor.submit(f"{RULES}add/", rule_list=f"owner:{owner.id}", decision="ask")
    visitor.submit(f"{RULES}{Rule.objects.get(holder=owner.id).pk}/delete/", post="yes")

    assert set(in_transaction) == {False}
