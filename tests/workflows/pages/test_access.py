"""Who sees and does what, on every route."""

from uuid import uuid4

import pytest

from tests.support.studio import assign, ok, workflow, write
from tests.workflows.pages.visits import Drafted, confirming_all, run_page, section
from workflows.models import Run

NAME, SECRET = "Quarterly close", "the-invokers-own-data"


@pytest.fixture
def shared(me, shared_studio, tracker):
    """A workflow in a shared scope, and a run of it that waits for approval."""
    text = workflow(assign("note", "${input}"), write("file", tracker, "${input}"))
    drafted = Drafted.create(shared_studio, text, name=NAME).bind(me)
    run = drafted.start(me, SECRET)
    run.paused_steps()
    me.submit(drafted.url("ask"))
    return drafted, run


@pytest.fixture
def member(visit, sandbox, shared_studio):
    def join(role):
        user = sandbox.user("Colleague")
        ok(shared_studio.give_role(user, role))
        return visit(user)

    return join


def scope_page(studio):
    return f"/admin/workflows/scope/{studio.scope_id}/change/"


def test_an_outsider_finds_nothing(me, visit, sandbox, shared):
    drafted, run = shared
    outsider, row = visit(sandbox.user("Outsider")), Run.objects.get(pk=run.id)
    reads = [drafted.studio_url, scope_page(drafted.studio)]
    reads += map(drafted.url, ["change", "bind", "versions", "versions/1", "operations"])
    details = ["change", "state", f"steps/{row.steps.first().pk}", f"values/{row.input_ref}"]
    reads += [run_page(run, route) for route in details]
    actions = ["check", "readiness", "save", "ask", "run", "bind", "revoke", "versions/1/restore"]
    posts = [*map(drafted.url, actions), run_page(run, "stop"), run_page(run, "resume")]
    lists = {
        "/admin/": NAME,
        "/admin/workflows/workflow/?q=Quarterly+close": NAME,
        f"/admin/workflows/workflow/?scope__id__exact={drafted.studio.scope_id}": NAME,
        f"/admin/workflows/run/?workflow__id__exact={drafted.workflow.pk}": NAME,
        f"/admin/workflows/run/?q={run.id}": NAME,
        "/admin/workflows/workflow/add/": "Platform",
        "/admin/workflows/scope/": "Platform",
    }

    for url in reads:
        assert me.get(url).status_code in (200, 302), url
        assert outsider.get(url).status_code == 404, url
    for url in [*posts, scope_page(drafted.studio)]:
        assert outsider.post(url).status_code == 404, url
    for url, name in lists.items():
        assert f">{name}" in me.read_page(url), url
        assert f">{name}" not in outsider.read_page(url), url
    into_theirs = {"name": "Mine", "team": drafted.workflow.team_id}
    assert outsider.submit("/admin/workflows/workflow/add/", **into_theirs).status_code == 400


def test_the_scope_sees_a_runs_state_and_none_of_its_data(me, member, shared):
    _, run = shared
    admin, row = member("admin"), Run.objects.get(pk=run.id)
    steps = [run_page(run, f"steps/{step.pk}") for step in row.steps.all()]

    for url in (run_page(run), *steps):
        assert SECRET in me.read_page(url)
        assert SECRET not in admin.read_page(url)
    assert "Awaits approval" in section(admin.read_page(run_page(run)), "outcome")
    assert admin.get(run_page(run, f"values/{row.input_ref}")).status_code == 404


def test_each_role_stops_where_it_should(me, member, shared):
    drafted, run = shared
    viewer, author = member("viewer"), member("author")
    form = confirming_all(me.read_page(drafted.url("bind")))

    assert "data-read-only" in viewer.read_page(drafted.studio_url)
    assert viewer.post(drafted.url("save"), json={"yaml": ""}).status_code == 403
    assert viewer.submit(drafted.url("run"), revision=form["revision"]).status_code == 403
    assert confirming_all(author.read_page(drafted.url("bind")))["confirm"] == []
    assert author.submit(drafted.url("bind"), **form).status_code == 403
    assert author.submit(drafted.url("revoke"), call_site="triage/file").status_code == 403
    assert author.submit(scope_page(drafted.studio), name="Team").status_code == 403
    assert NAME not in author.read_page("/admin/")
    author.submit(run_page(run, "stop"))
    assert Run.objects.get(pk=run.id).status == "running"


def test_an_admin_manages_people_and_teams_but_cannot_leave_none(me, owner, shared_studio):
    url = scope_page(shared_studio)

    assert "Billing billing" in section(
        me.submit(url, name="Billing", team_id="billing").text, "teams"
    )
    assert me.submit(url, name="Again", team_id="billing").status_code == 409
    assert me.submit(url, name="Odd", team_id="a/b").status_code == 400
    leave = {"subject": owner.id, "previous_role": "admin", "role": "remove"}
    assert "A scope needs an admin" in me.submit(url, **leave).text
    successor = str(uuid4())
    me.submit(url, person=successor, role="admin")
    assert f"Not signed in here yet {successor}" in section(me.read_page(url), "people")
    assert "Platform" not in me.submit(url, **leave).text
