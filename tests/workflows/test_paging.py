"""`paginate`: every page is a call of its own, and a list is whole or the step fails."""

import pytest

from connected_services.limits import RESPONSE_BYTES
from tests.support.studio import (
    call,
    call_each,
    ending,
    ok,
    operation,
    request,
    step,
    steps_of,
    workflow,
)
from tests.support.waiting import wait_until
from tests.workflows.language.helpers import errors, refusal
from tests.workflows.test_rehearsal import rehearse
from workflows.language import limits
from workflows.language.parser import parse

pytestmark = pytest.mark.usefixtures("worker")

BY_CURSOR = {"items": "items", "parameter": "cursor", "next": "next_cursor"}
BY_NUMBER = {"items": "@", "parameter": "page"}
INCOMPLETE = ("failed", "WORKFLOW_LIST_INCOMPLETE")
RETRY = {"max_attempts": 2, "delay_ms": 0}


def listing(service, paginate=BY_CURSOR, query=None, **fields):
    capability = request(service, query_parameters=["cursor", "page", "limit"])
    return call("list", capability, {"query": query or {}}, paginate=paginate, **fields)


def answer(service, *pages):
    """A number is a status, and anything else a page."""
    for page in pages:
        is_status = isinstance(page, int)
        service.fault(
            "GET", respond={"status": page if is_status else 200, "json": {} if is_status else page}
        )


def page(cursor, *items):
    return {"items": items, "next_cursor": cursor}


def queries(service):
    return [each["query"] for each in service.requests("GET")]


def test_a_published_operation_is_read_by_its_cursor_in_recorded_calls(studio, person, tracker):
    for number in range(5):
        person.until(person.write(tracker, f"Issue {number}").json(), "success")
    paginate = BY_CURSOR | {"items": "items[].id", "max_pages": 3}
    read = call(
        "list", operation(tracker, "list_issues"), {"query": {"limit": 2}}, paginate=paginate
    )

    detail = studio.bind(workflow(read)).run()

    assert detail["finalOutput"] == "[5,4,3,2,1]"
    assert queries(tracker) == ["limit=2", "cursor=4&limit=2", "cursor=2&limit=2"]
    calls = [steps_of(detail)[f"list_page_{n}"]["callId"] for n in (1, 2, 3)]
    assert {ok(person.get(f"/api/calls/{each}"))["status"] for each in calls} == {"succeeded"}
    assert len(set(calls)) == 3


def test_pages_count_from_one_until_one_is_empty(studio, tracker):
    answer(tracker, [9007199254740993, None], ["a]"], [])

    detail = studio.bind(workflow(listing(tracker, BY_NUMBER))).run()

    assert detail["finalOutput"] == '[9007199254740993,null,"a]"]'
    assert queries(tracker) == ["page=1", "page=2", "page=3"]


def test_a_record_that_moves_to_the_next_page_is_given_once(studio, tracker):
    answer(tracker, [{"id": 3}, {"n": 1}, {"id": 2}], [{"id": 2}, {"n": 1}, {"id": 1}], [])

    detail = studio.bind(workflow(listing(tracker, BY_NUMBER))).run()

    assert detail["finalOutput"] == '[{"id":3},{"n":1},{"id":2},{"n":1},{"id":1}]'


def test_a_cursor_may_start_from_a_value_and_passes_over_an_empty_page(studio, tracker):
    answer(tracker, page("b&limit=9"), page(0, 1), {"items": [2]})

    detail = studio.bind(workflow(listing(tracker, query={"cursor": "${input}"}))).run("a")

    assert detail["finalOutput"] == "[1,2]"
    assert queries(tracker) == ["cursor=a", "cursor=b%26limit%3D9", "cursor=0"]


def test_a_rule_is_asked_about_each_page(studio, person, tracker):
    answer(tracker, page("a", 1), page(None, 2))
    person.add_rule("ask", methods=["GET"])
    run = studio.bind(workflow(listing(tracker, retry=RETRY))).start()

    ok(run.answer(*run.paused_steps()))
    wait_until(lambda: run.paused_steps()[0]["stepId"] == "list_page_2")
    ok(run.answer(*run.paused_steps(), approved=False))

    assert (ending(run.until())[0], queries(tracker)) == ("failed", [""])


def test_each_page_has_the_steps_attempts_and_no_earlier_page_is_read_again(
    studio, tracker, sweeping
):
    member = studio.bind(workflow(listing(tracker, retry=RETRY)))
    answer(tracker, 404, page("a", 1), {"error": "busy"}, page(None, 2))
    assert member.run()["finalOutput"] == "[1,2]"
    assert queries(tracker) == ["", "", "cursor=a", "cursor=a"]

    answer(tracker, page("b", 1), 404, 404)
    assert member.run()["finalError"].startswith("page 2: ")
    assert queries(tracker)[4:] == ["", "cursor=b", "cursor=b"]


def test_a_loops_children_page_and_its_retry_goes_on_from_the_failed_page(
    studio, tracker, sweeping
):
    capability = request(tracker, query_parameters=["cursor", "q"])
    each = call_each(
        "each", capability, {"query": {"q": "${item}"}}, 1, paginate=BY_CURSOR, retry=RETRY
    )
    answer(tracker, page("x", 1), 404, page(None, 3), page(None, 2))

    detail = studio.bind(workflow(each, step("all", "assign", value="${steps.each.results}"))).run(
        '["a", "b"]'
    )

    assert detail["finalOutput"] == "[[1,2],[3]]"
    assert queries(tracker) == ["q=a", "cursor=x&q=a", "q=b", "cursor=x&q=a"]


@pytest.mark.parametrize(
    ("paginate", "pages", "words"),
    [
        (BY_CURSOR | {"max_pages": 2}, [page("a", 1), page("b", 2)], "max_pages is 2"),
        (BY_NUMBER | {"max_pages": 2}, [[1], [2]], "max_pages is 2"),
        (BY_CURSOR, [page("7", 1), page("b", 2), page(7, 3)], "a second time"),
        (BY_NUMBER, [[1], [1]], "does not page by 'page'"),
        (BY_CURSOR, [page("a", 1), {"message": "busy"}], "gives 'null' and not a list"),
        (BY_CURSOR, [page({"a": 1}, 1)], "not a string or a number"),
        (BY_CURSOR | {"next": "nextCursr"}, [page("a", 1)], "'next_cursor' is set"),
        (BY_CURSOR, [{"items": [], "meta": {"next_cursor": 2}}], "'meta.next_cursor' is set"),
        (BY_CURSOR, [{"items": [1], "has_more": True, "after": "a"}], "'has_more' is set"),
        (BY_CURSOR, [page("a", 1), page(None, 2) | {"has_more": True}], "'has_more' is set"),
        (BY_NUMBER | {"next": "next_page"}, [[1, 2]], "the page is a list"),
    ],
)
def test_a_list_that_cannot_be_whole_fails(studio, tracker, paginate, pages, words):
    answer(tracker, *pages)

    detail = studio.bind(workflow(listing(tracker, paginate))).run()

    assert (ending(detail), words in detail["finalError"]) == (INCOMPLETE, True), detail
    assert (steps_of(detail)["list"]["outputPreview"], len(queries(tracker))) == ("", len(pages))


def test_a_last_page_may_have_other_tokens(studio, tracker):
    answer(tracker, {"items": [1], "nextSyncToken": "s", "prevPageToken": "p", "has_more": False})
    member = studio.bind(workflow(listing(tracker, BY_CURSOR | {"next": "nextPageToken"})))

    assert member.run()["finalOutput"] == "[1]"


def test_a_list_or_a_page_that_is_too_large_fails_at_once(studio, tracker):
    member, half = studio.bind(workflow(listing(tracker))), "x" * (limits.VALUE_BYTES // 2)
    answer(tracker, page("a", half), page("b", half))
    assert "page 2: the list is larger than 4 MiB" in member.run()["finalError"]

    answer(tracker, page("a", 1), page(None, "x" * RESPONSE_BYTES))
    detail = member.run()
    assert (ending(detail)[0], "TOO_LARGE" in ending(detail)[1]) == ("failed", True)
    assert len(queries(tracker)) == 4


@pytest.mark.past_limit("DEFAULT_PAGES", "PAGES")
def test_the_pages_are_limited(studio, tracker):
    answer(tracker, *([number] for number in range(limits.DEFAULT_PAGES)))

    assert ending(studio.bind(workflow(listing(tracker, BY_NUMBER))).run()) == INCOMPLETE
    assert len(queries(tracker)) == limits.DEFAULT_PAGES
    many = parse(workflow(listing(tracker, BY_NUMBER | {"max_pages": limits.PAGES + 1})))
    assert (many.first.paginate.max_pages, len(many.warnings)) == (limits.PAGES, 1)


def test_a_timeout_covers_all_the_pages(studio, tracker, sweeping):
    answer(tracker, page("a", 1))
    tracker.fault("GET", delay_before=3)

    detail = studio.bind(workflow(listing(tracker, timeout_ms=1000))).run()

    assert ending(detail) == ("failed", "WORKFLOW_STEP_TIMEOUT")


def test_a_drafts_stand_in_is_its_only_page(studio, tracker):
    member = studio.bind(workflow(listing(tracker)))

    run = rehearse(member, draft=True, standIns={"triage/list": page("a", 1)})

    assert (run.until()["finalOutput"], tracker.requests()) == ("[1]", [])


@pytest.mark.parametrize(
    ("name", "paginate", "words"),
    [
        ("create_issue", BY_CURSOR, "only for a call that reads"),
        ("list_issues", BY_NUMBER, "no query parameter 'page'"),
    ],
)
def test_a_published_operation_that_cannot_page_is_not_bound(
    studio, tracker, name, paginate, words
):
    refused = studio.save_and_bind(
        workflow(call("it", operation(tracker, name), paginate=paginate)), []
    )

    assert (refused.status_code, words in refused.text) == (400, True)


def test_mistakes_are_found_before_a_run(tracker):
    mistaken = {
        "only for a call that reads": call("it", request(tracker, "POST"), paginate=BY_CURSOR),
        "Put it on a tool_call": step("it", "foreach", {"paginate": BY_CURSOR}),
        "Add it to query_parameters": call("it", request(tracker), paginate=BY_CURSOR),
        "gives a file": call(
            "it", request(tracker, response_mode="file_artifact"), paginate=BY_CURSOR
        ),
        "JMESPath is invalid": listing(tracker, BY_CURSOR | {"next": "a["}),
        "fixed text": listing(tracker, BY_CURSOR | {"items": "${input}"}),
        "leave a page empty": listing(tracker, BY_NUMBER | {"items": "[?open]"}),
        "Filter the list": listing(tracker, BY_NUMBER | {"items": "[].assignee"}),
        "leave it out of query": listing(tracker, BY_NUMBER, {"page": 3}),
    }
    for words, each in mistaken.items():
        [error] = errors(parse(workflow(each)))
        assert words in str(error)
    assert (
        errors(parse(workflow(listing(tracker, BY_NUMBER | {"items": "a[].{n: n} || `[]`"})))) == []
    )
    assert len(refusal(workflow(listing(tracker, {"max_page": 2}))).problems) == 3


def test_a_read_that_a_profile_has_since_called_a_write_sends_no_page(studio, person, tracker):
    member = studio.bind(workflow(listing(tracker)))
    profile = {"name": "marks as seen", "method": "GET", "path": "/issues", "risk": "write"}
    ok(person.post("/api/profiles", json=profile | {"user_service_id": tracker.id}))

    assert "only for a call that reads" in member.run()["finalError"]
    assert tracker.proxy_requests() == []
