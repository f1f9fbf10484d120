"""From a draft to a result in Chromium, as two people who share a scope."""

from playwright.sync_api import expect

from tests.support.studio import titles


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_one_drafts_another_binds_the_first_runs_it_and_an_outsider_sees_nothing(
    browse, visit, sandbox
):
    ada, bo = sandbox.user("Ada"), sandbox.user("Bo")
    organisation = sandbox.organisation({ada: "member", bo: "admin"})
    tracker = sandbox.service(organisation, "tracker", label="Team tracker")

    binder = browse(bo, "/admin/workflows/scope/add/")
    binder.get_by_label("Name").fill("Platform")
    click(binder, "Create it")
    binder.get_by_label("Their e-mail address or NyxID subject").fill(ada.id)
    binder.get_by_label("Their role").select_option("author")
    click(binder, "Add this person")
    expect(binder.locator("#people")).to_contain_text(ada.id)
    scope_url = binder.url

    author = browse(ada, "/admin/workflows/workflow/add/")
    author.get_by_label("Name").fill("File a bug")
    author.get_by_label("Scope and team").select_option(label="Platform / Default")
    click(author, "Open in Studio")
    expect(author.locator("#verdict")).to_have_text("No problems")
    click(author, "Insert a call")
    author.get_by_role("button", name="Create an issue").click()
    expect(author.locator("#readiness")).to_contain_text("POST /issues on Team tracker")
    click(author, "Ask for binding")
    expect(author.locator("#heading")).to_contain_text("Waiting for a binder")
    studio_url = author.url

    binder.goto("/admin/")
    click(binder, "File a bug", "link")
    site = binder.get_by_role("region", name="Create an issue")
    for fact in ("Team tracker", "Changes data", "body.title", "Filled at run time"):
        expect(site).to_contain_text(fact)
    expect(site.get_by_label("Ask each time")).to_be_checked()
    expect(site.get_by_label("I confirm")).not_to_be_checked()
    bind_url = binder.url
    site.get_by_label("I confirm").check()
    click(binder, "Bind version 2")
    expect(binder.locator("#heading")).to_contain_text("Bound")

    author.reload()
    author.get_by_label("Input").fill('The "Save" button is gone')
    click(author, "Run")
    expect(author.locator("#graph")).to_contain_text("Awaits approval")
    run_url = author.url
    binder.goto(run_url)
    expect(binder.locator("#outcome")).to_contain_text("Awaits approval")
    click(author, "Review the request", "link")
    expect(author.locator("#request")).to_contain_text('The "Save" button is gone')
    approval_url = author.url
    assert tracker.requests() == []
    click(author, "Approve")
    click(author, "See the run", "link")

    expect(author.locator("#outcome")).to_contain_text("button is gone")
    author.locator("#graph").get_by_role("link", name="create_issue").click()
    expect(author.locator("#steps")).to_contain_text("HTTP 201")
    assert titles(tracker) == ['The "Save" button is gone']

    # The binder's page was never reloaded.
    expect(binder.locator("#outcome")).to_contain_text("Completed")
    binder.locator("summary", has_text="create_issue").click()
    expect(binder.locator("#steps")).to_contain_text("applied")
    assert "button is gone" not in binder.content()

    outsider = visit(sandbox.user("Outsider"))
    for url in (scope_url, studio_url, bind_url, run_url, approval_url):
        assert outsider.get(url).status_code == 404
    assert "File a bug" not in outsider.read_page("/admin/workflows/run/")
