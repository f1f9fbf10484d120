"""The draft that `serve --sandbox` starts with."""

from django.core.management import call_command

from aevatar_site.serving import banner, example
from tests.support.studio import Studio
from tests.workflows.pages.visits import Drafted, approval_page, section
from workflows.models import Workflow


def test_it_is_added_once_waits_for_a_binder_and_runs(site, sandbox, visit, api, tmp_path):
    call_command("demo_agent", token_file := tmp_path / "token")
    tour = banner.sandbox_tour(site, token_file, example.add_workflow(site, token_file))
    url = example.add_workflow(site, token_file)
    owner = sandbox.demo_user()
    me = visit(owner)
    workflow, *others = Workflow.objects.filter(scope__personal_for=owner.id).order_by("name")

    assert url == site + workflow.studio_url
    assert url in tour
    assert workflow.draft.author_agent.startswith("agent:")
    assert "Bug digest" in section(me.read_page("/admin/"), "bindings")
    drafted = Drafted(Studio(api(sandbox.token(owner))), workflow)
    for each in (workflow, *others):
        checked = me.post(drafted.url("check"), json={"yaml": each.draft.yaml})
        assert checked.json()["problems"] == []

    run = drafted.bind(me).start(me)
    me.submit(approval_page(*run.paused_steps()), decision="approve")

    result = run.until("completed")["finalOutput"]
    digest = sandbox.demo_service("tracker").records()[-1]
    assert result == f"Filed the digest as issue {digest['id']}."
    assert "- #3 Search is slow on large projects\n" in digest["body"]


def test_the_banner_is_printed_even_if_it_cannot_be_added(site, caplog, tmp_path):
    missing = tmp_path / "token"

    tour = banner.sandbox_tour(site, missing, example.add_workflow(site, missing))

    assert "curl" in tour
    assert "Bug digest" not in tour
    assert "The example workflow was not added" in caplog.text
