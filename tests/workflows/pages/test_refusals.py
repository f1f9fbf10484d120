"""A page words a refusal for a person, and the API words the same one for a program."""

import re

import pytest

from tests.support.studio import assign, call, ok, operation, workflow, write
from tests.workflows.pages.visits import confirming_all, section, values, words

# camelCase, snake_case, a code, a route, or a list in Markdown.
FOR_PROGRAMS = re.compile(r"\b[a-z]+[A-Z]\w+|\b[A-Za-z]+_\w+|/api/|`|\* ")


def assert_for_a_person(text, expected):
    assert expected in text
    assert FOR_PROGRAMS.findall(text) == []


@pytest.mark.parametrize(
    ("route", "fields", "expected"),
    [
        ("run", {"revision": "rev-older"}, "Version 1 was bound while this page was open"),
        ("run", {"revision": ""}, "Revision: This field is required"),
        ("rehearse", {"stand_ins": "["}, "Stand-ins: This is not usable JSON"),
        ("rehearse", {"stand_ins": '{"triage/fiel": 1}'}, "A stand-in names 'triage/fiel'"),
        ("revoke", {"call_site": "triage/other"}, "Choose one of its current grants"),
        ("versions/1/restore", {"base_version": 1}, "Version 2 was saved while this page was open"),
    ],
)
def test_a_refused_form_says_why_and_leads_on(me, draft, tracker, route, fields, expected):
    drafted = draft(workflow(write("file", tracker))).bind(me)
    drafted.save(workflow(assign("note", "1")))
    form = {"revision": values(me.read_page(drafted.studio_url), "revision")} | fields

    page = me.post(drafted.url(route), data=form, headers={"Referer": drafted.studio_url}).text

    assert_for_a_person(section(page, "refusal"), expected)
    assert f'href="{drafted.studio_url}">Go back' in page


def test_no_link_leads_back_to_another_site(me, draft):
    run = draft(workflow(assign("note", "1"))).url("run")

    page = me.post(run, data={"revision": "r"}, headers={"Referer": "https://other.test/"}).text

    assert_for_a_person(section(page, "refusal"), "has not been bound")
    assert "other.test" not in page


def test_a_missing_role_is_named_without_its_code(visit, sandbox, shared_studio, draft):
    drafted, user = draft(workflow(assign("note", "1")), studio=shared_studio), sandbox.user("Vi")
    ok(shared_studio.give_role(user, "viewer"))
    viewer = visit(user)

    page, saved = viewer.post(drafted.url("ask")), viewer.post(drafted.url("save"), json={})

    assert_for_a_person(section(page.text, "refusal"), "needs the author role")
    assert "See who has it" in page.text
    assert_for_a_person(saved.json()["message"], "needs the author role")


def test_the_editor_is_told_of_an_outage_and_a_bad_name(me, draft, sandbox, owner, tracker):
    drafted = draft(workflow(assign("note", "1")))
    sandbox.fault(owner, "/mcp/config", times=None, status=503, json={})

    found = me.get(drafted.url("operations"), params={"q": "issue"}).json()
    saved = me.post(drafted.url("save"), json={"yaml": "", "workflowName": "x" * 999}).json()

    assert_for_a_person(found["next_action"], "Try again shortly")
    assert_for_a_person(saved["message"], "Name: ")


def test_binding_and_scheduling_are_refused_without_codes(me, draft, tracker):
    drafted = draft(workflow(write("file", tracker), call("it", operation(tracker, "list_issues"))))
    form = confirming_all(me.read_page(drafted.url("bind")))
    drafted.bind(me)
    asking = words(me.read_page(drafted.url("schedule")))
    drafted.bind(me, **{"mode:triage/file": "unattended"})
    timed = me.hidden_fields(drafted.url("schedule"))
    timed |= {"name": "Nightly", "cron": "0 3 * * *", "time_zone": "UTC"}
    unconfirmed = me.post(drafted.url("schedule"), data=timed)
    tracker.update(is_active=False)

    blocked = me.post(drafted.url("bind"), data=form)

    assert "asks a person before each write" in asking
    assert "NYXID_" not in asking
    for response, expected in ((unconfirmed, "Tick each of them"), (blocked, "is switched off")):
        (notice,) = re.findall(r'<p class="notice bad" role="alert">.*', response.text)
        assert_for_a_person(words(notice).replace(tracker.slug, ""), expected)
