"""The audit trail says what a rule, a profile or an approver said on either side of an edit."""

import io
import json

from django.core.management import call_command
from playwright.sync_api import expect

from connected_services.audit_chain import verify_command
from connected_services.models import AuditEvent
from connected_services.models.agent import default_name
from tests.support.pages import PHONE, scrolls_sideways
from tests.support.studio import Studio
from tests.workflows.pages.visits import HOSTILE, section, words

AUDIT = "/admin/connected_services/auditevent/"


def edits(visitor, user):
    events = AuditEvent.objects.filter(actor=user.id, event="policy_changed").order_by("id")
    return [section(visitor.read_page(f"{AUDIT}{event.pk}/change/"), "edit") for event in events]


def test_a_rule_is_shown_before_and_after(browse, owner, agent, person, tracker):
    caller = agent.get("/api/me").json()["caller"]
    rule = person.add_rule("ask", user_service_id=tracker.id, caller=caller, methods=["POST"])
    person.patch(f"/api/policy-rules/{rule['id']}", json={"decision": "deny", "methods": None})
    page = browse(owner, f"{AUDIT}?q=deny", **PHONE)
    calls = f"calls on account {tracker.label} ({tracker.slug}) from {default_name(caller)}"

    expect(page.locator("#result_list .field-about")).to_have_text([f"Rule “Deny: {calls}”"])
    page.locator("#result_list tbody th a").click()

    expect(page.locator("#edit dd")).to_have_text([f"Ask: POST {calls}", f"Deny: {calls}"])
    expect(page.locator("#edit th:has(.badge)")).to_contain_text(["Decision", "Methods"])
    expect(page.locator("#edit .badge")).to_have_count(2)
    expect(page.locator("#content")).not_to_contain_text(tracker.id)
    assert not scrolls_sideways(page)


def test_a_rule_that_was_made_moved_and_deleted(visit, owner, person):
    person.add_rule("allow")
    path = f"/api/policy-rules/{person.add_rule('deny', path_pattern='/' + HOSTILE)['id']}"
    person.patch(path, json={"position": 1})
    person.delete(path)
    visitor = visit(owner)

    _, made, moved, deleted = edits(visitor, owner)

    assert f"BeforeIt did not exist. AfterDeny: calls to /{HOSTILE}" in made
    assert "Position Changed21" in moved
    assert f"BeforeDeny: calls to /{HOSTILE} AfterIt was deleted." in deleted
    assert HOSTILE not in visitor.read_page(AUDIT)


def test_profiles_and_approvers_are_shown_too(visit, sandbox, owner, person, tracker, settings):
    settings.OPERATORS, visitor = {owner.id}, visit(owner)
    profile = {"name": "Search", "user_service_id": tracker.id, "method": "POST", "path": "/find"}
    made = person.post("/api/profiles", json=profile | {"only_reads": True}).json()
    person.patch(f"/api/profiles/{made['id']}", json={"path": "/search"}).raise_for_status()
    approver = {"account": sandbox.organisation().id, "account_name": "Acme", "person": owner.id}
    visitor.submit("/admin/approvals/approver/add/", **approver)

    _, changed, approves = edits(visitor, owner)

    assert "Path Changed/find/search" in changed
    assert tracker.label in changed
    assert "AfterOwner approves for Acme" in approves


def test_a_role_names_its_person(visit, sandbox, owner, person):
    colleague = sandbox.user("Colleague")
    visit(colleague)
    scope_id = person.post("/api/scopes", json={"name": "Shared"}).json()["scope_id"]
    Studio(person, scope_id).give_role(colleague, "viewer")

    shown = words(visit(owner).read_page(AUDIT, q="colleague"))

    assert f"Colleague in {scope_id}" in shown
    assert colleague.id not in shown


def test_an_edit_from_before_they_were_kept_still_opens(visit, owner):
    event = AuditEvent.objects.create(
        event="policy_changed", owner=owner.id, actor=owner.id, target="rule 22", outcome="saved"
    )

    for path in (AUDIT, f"{AUDIT}{event.pk}/change/"):
        assert "rule 22" in words(visit(owner).read_page(path))


def test_the_chain_covers_both_sides(owner, person, tmp_path):
    def printed(*arguments):
        call_command("audit", *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    def verifies(export):
        (tmp_path / "export").write_text(export)
        (tmp_path / "key").write_text(printed("public-key"))
        return verify_command.main([str(tmp_path / "export"), "--key", str(tmp_path / "key")]) == 0

    rule = person.add_rule("ask", path_pattern="/zoë/before-the-edit")
    person.patch(f"/api/policy-rules/{rule['id']}", json={"path_pattern": "/after-the-edit"})
    export = printed("export")

    header, *lines = map(json.loads, export.splitlines())
    made, changed = (line for line in lines if line.get("owner") == owner.id)
    assert header["format"] == "aevatar.audit.v1"
    assert "before" not in made
    assert changed["before"] == made["after"]
    assert verifies(export)
    assert not verifies(export.replace("/after-the-edit", "/something-else"))
