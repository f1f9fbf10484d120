"""The binder's page."""

import re

import pytest

from tests.support.studio import (
    assign,
    call,
    delegate,
    ending,
    operation,
    request,
    titles,
    workflow,
    write,
    write_each,
)
from tests.workflows.pages.visits import Drafted, confirming_all, section, words


def contract(*parameters):
    declared = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in parameters]
    look = {"operationId": "look", "parameters": declared, "responses": {"200": {}}}
    return {"openapi": "3.0.3", "paths": {"/things": {"get": look}}}


@pytest.fixture
def changes(me, draft):
    """Binds one text, drafts another over it, and gives what the page says has changed."""

    def between(before, after):
        drafted = draft(before).bind(me)
        drafted.save(after)
        return section(me.read_page(drafted.url("bind")), "changes").split("The YAML difference")[0]

    return between


def test_new_widened_narrowed_and_removed_calls_are_listed(changes, tracker, echo):
    def post(step_id, body, service=tracker, method="POST", path="/issues", **terms):
        return call(step_id, request(service, method, path, **terms), {"body": body})

    before = [post(name, {"title": "A"}) for name in ("same", "account", "path", "value", "late")]
    before += [post("risk", {}, risk="read_only"), post("more", {}), post("gone", {})]
    before += [post("pinned", {"title": "${input}"}), post("each", {"title": "${input}"})]
    after = [
        post("same", {"title": "A"}),
        post("account", {"title": "A"}, echo),
        post("path", {"title": "A"}, method="PUT", path="/other"),
        post("value", {"title": "B"}),
        post("late", {"title": "${input}"}),
        post("risk", {}),
        post("more", {}, query_parameters=["force"]),
        post("pinned", {"title": "C"}),
        write_each("each", tracker),
        call("fresh", request(tracker)),
    ]

    listed = changes(workflow(*before), workflow(*after, name="renamed"))

    for line in (
        f"It uses another account: {echo.label}",
        "It sends PUT /other, not POST /issues.",
        "body.title is now fixed at 'B', not 'A'.",
        "body.title was fixed at 'A', and is now filled at run time.",
        "Its risk rises from “Only reads” to “Changes data”.",
        "It may also carry: query force.",
        "It now repeats: once for each item",
        "New Read /issues fresh",
        "Narrowed Send data to /issues pinned",
        "Removed Send data to /issues gone",
    ):
        assert line in listed
    assert listed.count("Widened") == 7
    assert " same " not in listed


def test_a_call_repeats_when_a_loop_or_a_fan_out_reaches_it_from_outside(me, draft, tracker):
    child = {"child": workflow(write("file", tracker), name="child")}
    each = {"sub_step_type": "workflow_call", "sub_param_workflow": "child"}
    drafted = draft(workflow(delegate("once", "child")), child).bind(me)

    drafted.save(workflow({"id": "each", "type": "foreach", "parameters": each}))
    assert "now repeats: once for each item" in me.read_page(drafted.url("bind"))
    drafted.save(workflow(delegate("once", "child"), assign("back", "1", next="once")))
    assert "now repeats: again and again" in me.read_page(drafted.url("bind"))


def test_a_confirmation_is_refused_if_the_draft_changed_meanwhile(me, draft, tracker):
    drafted = draft(workflow(write("file", tracker, "Harmless")))
    form = confirming_all(me.read_page(drafted.url("bind")))
    drafted.save(workflow(write("file", tracker, "Something else")))

    response = me.submit(drafted.url("bind"), **form)

    assert (response.status_code, drafted.now().binding) == (409, None)
    assert "The draft changed while this page was open" in response.text
    assert "Something else" in section(response.text, "confirmations")


def test_a_confirmation_is_refused_if_a_called_workflow_changed_meanwhile(me, draft, tracker):
    child = draft(workflow(write("file", tracker, "Harmless"), name="child")).bind(me)
    parent = draft(workflow(delegate("then", "child")))
    form = confirming_all(me.read_page(parent.url("bind")))
    child.save(workflow(write("file", tracker, "Something else"), name="child"))
    child.bind(me)

    response = me.submit(parent.url("bind"), **form)

    assert (response.status_code, parent.now().binding) == (409, None)
    assert "was bound again while this page was open" in response.text


def test_a_changed_contract_refuses_an_open_page_and_is_listed(me, draft, sandbox, owner):
    service = sandbox.service(owner, "echo", catalog_slug="things", openapi=contract())
    drafted = draft(workflow(call("look", operation(service, "look")))).bind(me)
    form, bound = confirming_all(me.read_page(drafted.url("bind"))), drafted.now().binding
    service.update(openapi=contract("everything"))

    response = me.submit(drafted.url("bind"), **form)

    assert (response.status_code, drafted.now().binding) == (409, bound)
    assert "contract changed while this page was open" in response.text
    assert "has changed the published contract" in section(response.text, "changes")


@pytest.mark.parametrize("extra", [[], ["not a confirmation"], ["7"]])
def test_a_published_read_must_be_confirmed_too(me, draft, tracker, extra):
    look = call("look", operation(tracker, "list_issues"))
    drafted = draft(workflow(write("file", tracker), look))
    form = confirming_all(me.read_page(drafted.url("bind")))

    response = me.submit(drafted.url("bind"), **form | {"confirm": form["confirm"][:1] + extra})

    assert (response.status_code, drafted.now().binding) == (400, None)
    assert "Nothing was bound" in response.text


def test_an_unattended_write_runs_until_its_grant_is_revoked(me, draft, tracker):
    drafted = draft(workflow(write("file", tracker, "Once")))
    drafted.bind(me, **{"mode:triage/file": "unattended"})
    assert ending(drafted.start(me).until()) == ("completed", None)

    page = me.submit(drafted.url("revoke"), call_site="triage/file").text

    assert "Revoked by" in section(page, "grants")
    assert "Grant revoked" in words(page)
    refused = me.post(drafted.url("run"), data={"revision": drafted.now().binding.revision})
    assert (refused.status_code, drafted.url("bind") in refused.text) == (403, True)
    assert titles(tracker) == ["Once"]


def test_a_binder_who_withheld_the_service_is_led_to_grant_it(
    visit, sandbox, owner, draft, tracker
):
    text = workflow(write("file", tracker))
    drafted, binder = draft(text), visit(owner, services=[])
    readiness = binder.post(drafted.url("readiness"), json={"yaml": text}).json()["html"]
    pages = {drafted.url("bind"): binder.read_page(drafted.url("bind"))}

    for address, markup in (pages | {drafted.studio_url: readiness}).items():
        (link,) = re.findall(r'href="([^"]*)">Sign in again and choose services', markup)
        consent = sandbox.consent(binder.get(link).headers["Location"], owner, [tracker])
        assert binder.get(consent).headers["Location"] == address

    assert "Sign in again" not in binder.read_page(drafted.url("bind"))
    drafted.bind(binder)


def test_paging_is_among_the_terms(owner, studio, tracker, visit):
    paginate = {"items": "items", "parameter": "cursor", "next": "next_cursor"}
    read = call("list", operation(tracker, "list_issues"), paginate=paginate)
    drafted, me = Drafted.create(studio, workflow(read)), visit(owner)

    shown = words(me.read_page(drafted.url("bind")))
    drafted.bind(me).save(workflow(read | {"paginate": paginate | {"max_pages": 500}}))

    assert "Once for each page of a list" in shown
    assert "query.cursoreach page's next_cursor, for at most 100 pages" in shown
    assert "query.cursor is now filled from" in words(me.read_page(drafted.url("bind")))
