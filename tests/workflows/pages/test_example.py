"""The draft that `serve --sandbox` starts with."""

from aevatar_site.serving import banner, example
from tests.support.studio import Studio
from tests.workflows.pages.visits import Drafted, approval_page, section
from workflows.models import Workflow


def test_it_is_added_once_waits_for_a_binder_and_runs(site, sandbox, visit, api):
    tour = banner.sandbox_tour(site, sandbox.url, example.add(site, sandbox.url))
    url = example.add(site, sandbox.url)
    owner = sandbox.demo_user()
    me = visit(owner)
    workflow, other = Workflow.objects.filter(scope__personal_for=owner.id).order_by("name")

    assert url == site + workflow.studio_url
    assert url in tour
    assert workflow.draft.author_agent.startswith("key:")
    assert "Bug digest" in section(me.read_page("/admin/"), "bindings")
    drafted = Drafted(Studio(api(sandbox.token(owner))), workflow)
    for each in (workflow, other):
        checked = me.post(drafted.url("check"), json={"yaml": each.draft.yaml})
        assert checked.json()["problems"] == []

    run = drafted.bind(me).start(me)
    me.submit(approval_page(*run.paused_steps()), decision="approve")

    result = run.until("completed")["finalOutput"]
    digest = sandbox.demo_service("tracker").records()[-1]
    assert result == f"Filed the digest as issue {digest['id']}."
    assert "- #3 Search is slow on large projects\n" in digest["body"]


def test_the_banner_is_printed_even_if_it_cannot_be_added(site, caplog):
    # The gateway hands out no demo key, so it stands in for a sandbox that fails.
    tour = banner.sandbox_tour(site, site, example.add(site, site))

    assert "curl" in tour
    assert "Bug digest" not in tour
    assert "The example workflow was not added" in caplog.text
