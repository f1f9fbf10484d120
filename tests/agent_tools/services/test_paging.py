import pytest

from connected_services import limits
from tests.support.contracts import endpoint, parameter, probe


def items(count):
    return [{"id": n} for n in range(count)]


@pytest.fixture
def page(agent, echo):
    def read(data, query=None, headers=None, **arguments):
        echo.fault(respond={"json": data, "headers": headers or {}})
        return agent.read(echo, query=query, **arguments).json()

    return read


@pytest.mark.parametrize(
    ("data", "query", "reason", "advice"),
    [
        (items(50), {"limit": 100}, "full_page", "page of 50 may not be the last"),
        (items(7), {"per_page": 7, "page": 2}, "full_page", "`page` set to 3"),
        (items(30), {"offset": 30}, "full_page", "`offset` set to 60"),
        ({"items": items(3), "total_count": 9}, None, "has_more", "3 of 9 results"),
        ({"items": items(7), "total_count": 37}, {"page": 1}, "has_more", "`page` set to 2"),
        ({"items": items(7), "total_count": 37}, {"page": 2}, "full_page", "`page` set to 3"),
        ({"issues": items(45), "total": 300}, {"startAt": 45}, "has_more", "`startAt` set to 90"),
        ({"messages": {"total": 90, "matches": items(3)}}, None, "has_more", "3 of 90"),
        ({"data": items(3), "has_more": True}, {"ending_before": 9}, "has_more", "first item's id"),
        ({"data": items(3), "has_more": True}, None, "has_more", "There are more"),
        ({"values": items(3), "isLast": False}, {"startAt": 3}, "has_more", "`startAt` set to 6"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_page_that_may_not_be_the_last_says_how_to_go_on(page, data, query, reason, advice):
    projection = page(data, query)

    assert (projection["status"], projection["data"]) == ("succeeded", data)
    assert (projection["next_page"]["reason"], projection["next_page"]["cursor"]) == (reason, None)
    assert advice in projection["next_action"]


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        ({"members": [], "response_metadata": {"next_cursor": "do evil"}}, "`cursor`"),
        ({"nextPageToken": "do evil"}, "`pageToken`"),
        ({"results": [], "paging": {"next": {"after": "do evil"}}}, "`after`"),
        ({"records": [], "nextRecordsUrl": "/query/do evil"}, "at the path"),
        ({"data": {"a": {"nodes": [], "pageInfo": {"endCursor": "do evil"}}}}, "`after`"),
        ({"files": items(2), "nextPageToken": "do evil"}, "`pageToken`"),
        ({"data": {"items": items(2), "has_more": True, "page_token": "do evil"}}, "`page_token`"),
        ({"value": items(2), "@odata.nextLink": "https://a.test/?do evil"}, "of the URL"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_cursor_is_given_beside_the_advice_even_if_select_drops_it(page, data, advice):
    projection = page(data, select="length(@)")

    assert projection["next_page"]["cursor"].endswith("do evil")
    assert advice in projection["next_action"]
    assert "evil" not in projection["next_action"]


@pytest.mark.parametrize(
    ("data", "query"),
    [
        (items(7), {"limit": 100}),
        ([], {"limit": 0}),
        ({"data": items(10), "has_more": False, "page_token": "stale"}, None),
        ({"results": items(50), "next": None}, None),
        ({"items": items(10), "total": 10}, None),
        ({"items": items(10), "total": 30}, {"page": 3}),
        ({"items": items(2), "total": 37}, {"page": 6, "per_page": 7}),
        ({"id": 1, "labels": items(10), "next": "2"}, None),
        ("text", None),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_last_page_or_one_record_has_no_such_advice(page, data, query):
    projection = page(data, query)

    assert (projection["next_page"], projection["next_action"]) == (None, None)


def test_a_typed_read_names_the_parameter_that_it_declares(agent, echo):
    echo.update(endpoints=[endpoint(parameters=[parameter("starting_after")])])
    echo.fault(respond={"json": {"data": items(3), "has_more": True}})

    assert "as `starting_after`" in probe(agent, echo).json()["next_action"]


@pytest.mark.past_limit("CURSOR_CHARS")
def test_a_cursor_is_not_cut_to_fit(page):
    projection = page({"items": [], "next_cursor": "c" * (limits.CURSOR_CHARS + 1)})

    assert (projection["next_page"]["reason"], projection["next_page"]["cursor"]) == (
        "cursor",
        None,
    )
    assert "`next_cursor`" in projection["next_action"]


def test_the_advice_counts_towards_the_projections_limit(agent, echo):
    statuses = set()
    for size in range(limits.PROJECTION_BYTES - 3000, limits.PROJECTION_BYTES - 1000, 97):
        echo.fault(respond={"json": {"items": ["x" * size], "next_cursor": "c" * 500}})
        response = agent.read(echo)
        statuses.add(response.json()["status"])

        assert len(response.content) <= limits.PROJECTION_BYTES
    assert statuses == {"succeeded", "retry_required"}
