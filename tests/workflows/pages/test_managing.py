"""Renaming, deleting and sharing on the pages."""

from playwright.sync_api import expect

from tests.support.pages import PHONE, scrolls_sideways
from tests.support.schedules import schedule
from tests.support.studio import assign, ok, step, workflow
from tests.workflows.pages.visits import HOSTILE, Drafted, run_page, section, words
from workflows.models import Membership, Scope, Workflow

HELLO = workflow(assign("greet", "hello"))


def pages_of(studio, member):
    return Drafted(studio, Workflow.objects.get(member_id=member.bound["memberId"]))


def scope_page(studio, route="change"):
    return f"/admin/workflows/scope/{studio.scope_id}/{route}/"


def confirm(visitor, url):
    return visitor.submit(url, **visitor.hidden_fields(url))


def test_an_admin_shares_renames_and_deletes_everything(browse, sandbox, owner, shared_studio):
    bo = sandbox.user("Bo")
    member = shared_studio.bind(workflow(step("hold", "wait")))
    schedule(member, displayName="Nightly").fire()
    studio_url = pages_of(shared_studio, member).studio_url
    theirs, page = browse(bo), browse(owner, scope_page(shared_studio), **PHONE)

    page.get_by_label("Their e-mail address").fill(bo.email.upper())
    page.get_by_role("button", name="Add this person").click()
    expect(page.get_by_text("Bo is now viewer.")).to_be_visible()
    assert not scrolls_sideways(page)

    page.goto(studio_url)
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Name").fill("Sorting")
    page.get_by_role("button", name="Rename").click()
    expect(page.get_by_role("heading", name="Sorting")).to_be_visible()
    page.get_by_role("link", name="Delete…").click()
    expect(page.locator("#consequences")).to_contain_text("1 run under way will stop")
    expect(page.locator("#consequences")).to_contain_text("The schedule Nightly will be deleted")
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Yes, delete it").dblclick()
    expect(page.get_by_text("“Sorting” is deleted.")).to_be_visible()

    page.goto(scope_page(shared_studio))
    page.get_by_role("link", name="Rename or delete").first.click()
    page.get_by_role("link", name="Delete…").click()
    page.get_by_role("button", name="Yes, delete it").click()
    expect(page.get_by_text("The scope “Platform” is deleted.")).to_be_visible()

    theirs.goto(studio_url)
    expect(theirs.locator("#deleted")).to_contain_text("Owner deleted this workflow")
    theirs.get_by_role("link", name="Its past runs").click()
    expect(theirs.locator("#result_list")).to_contain_text("Stopped")


def test_old_links_say_that_it_was_deleted_but_only_to_its_scope(me, visit, sandbox, studio):
    member = studio.bind(HELLO, workflowId="nightly")
    old, run = pages_of(studio, member), member.start()
    confirm(me, old.url("delete"))
    studio.bind(HELLO, workflowId="nightly")
    stranger = visit(sandbox.user())

    for url in (old.studio_url, *map(old.url, ("change", "bind", "versions", "settings"))):
        page = me.get(url)
        assert (page.status_code, "deleted this workflow" in page.text) == (410, True)
        assert stranger.get(url).status_code == 404
    assert me.post(old.url("save"), json={"yaml": HELLO}).json()["code"] == "WORKFLOW_DELETED"
    assert f'{old.url("change")}">The workflow is deleted' in me.read_page(run_page(run))


def test_a_request_for_binding_goes_with_its_workflow(me, draft):
    asked = draft(HELLO)
    me.submit(asked.url("ask"))
    assert asked.url("bind") in me.read_page("/admin/")
    assert "The request to bind it will leave" in me.read_page(asked.url("delete"))

    confirm(me, asked.url("delete"))

    assert asked.url("bind") not in me.read_page("/admin/")


def test_a_schedule_that_the_page_did_not_show_is_not_deleted(me, studio):
    member = studio.bind(HELLO)
    url = pages_of(studio, member).url("delete")
    shown = me.hidden_fields(url)
    scheduled = schedule(member, displayName=HOSTILE)

    page = me.submit(url, **shown)

    assert (page.status_code, scheduled.rows.count()) == (409, 1)
    assert HOSTILE in section(page.text, "consequences")


def test_a_rename_left_open_does_not_undo_another(me, person, shared_studio):
    url = scope_page(shared_studio, "settings")
    shown = me.hidden_fields(url)
    ok(person.patch(shared_studio.url, json={"name": "Core"}))

    assert "Name is now “Core”" in me.submit(url, **shown, name="Mine").text
    me.submit(url, **me.hidden_fields(url), name="Mine")
    assert Scope.objects.get(pk=shared_studio.scope_id).name == "Mine"


def test_a_team_is_renamed_and_is_deleted_once_it_is_empty(me, visit, sandbox, shared_studio):
    me.submit(scope_page(shared_studio), name="Ops", team_id="ops")
    team = Scope.objects.get(pk=shared_studio.scope_id).teams.get(team_id="ops")
    saved = ok(shared_studio.drafts("POST", workflowName="Triage", yaml=HELLO, teamId="ops"))
    url, binder = scope_page(shared_studio, f"teams/{team.pk}/delete"), sandbox.user()
    ok(shared_studio.give_role(binder, "binder"))

    renamed = me.submit(url.replace("delete", "settings"), name="Operations")
    assert "Operations ops" in section(renamed.text, "teams")
    assert "Delete them first. Triage" in section(me.read_page(url), "obstacle")
    assert me.submit(url).status_code == 409
    shared_studio.drafts("DELETE", f"/{saved['workflowId']}").raise_for_status()
    assert visit(binder).submit(url).status_code == 403
    assert "Operations" not in section(confirm(me, url).text, "teams")


def test_an_unverified_address_finds_nobody(me, visit, sandbox, shared_studio):
    user = sandbox.user(email_verified=False)
    visit(user)

    page = me.submit(scope_page(shared_studio), person=user.email, role="binder")

    assert "Ask them to sign in once" in section(page.text, "people")
    assert f'value="{user.email}"' in page.text
    assert not Membership.objects.filter(subject__in=[user.id, user.email], role="binder").exists()


def test_no_form_undoes_another_admins_change(me, visit, sandbox, person, shared_studio):
    bo, url = sandbox.user("Bo"), scope_page(shared_studio)
    visit(bo)
    ok(shared_studio.give_role(bo, "binder"))
    stale = {"subject": bo.id, "previous_role": "viewer"}
    theirs = Membership.objects.filter(scope=shared_studio.scope_id, subject=bo.id)

    assert "Bo is already in the scope" in me.submit(url, person=bo.email, role="viewer").text
    for role in ("runner", "remove"):
        assert "Bo was made binder meanwhile" in words(me.submit(url, **stale, role=role).text)
    assert theirs.get().role == "binder"

    person.delete(f"{shared_studio.url}/roles/{bo.id}").raise_for_status()
    assert "Bo was removed from the scope" in me.submit(url, **stale, role="runner").text
    assert not theirs.exists()
