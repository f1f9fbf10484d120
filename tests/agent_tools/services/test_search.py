import pytest

from agent_tools.limits import CHECKED_WHOLE
from tests.support.client import refusal
from tests.support.contracts import codes, endpoint, names, parameter, search


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("create an issue", "create_issue"),
        ("closing issues", "update_issue"),
        ("remove issue", "delete_issue"),
        ("add a comment", "create_comment"),
        ("listComments", "list_comments"),
        ("List issues", "list_issues"),
    ],
)
def test_the_best_match_comes_first(agent, query, best):
    assert names(search(agent, query=query))[0] == best


def test_text_without_spaces_can_be_searched(agent, echo):
    echo.update(
        endpoints=[endpoint("a", description="获取用户列表"), endpoint("b", description="发送消息")]
    )

    assert names(search(agent, query="给同事发送一条消息")) == ["b"]


def test_operations_without_a_word_do_not_break_the_ranking(agent, echo):
    echo.update(label="?", endpoints=[endpoint("-", "HEAD", "/")])

    assert codes(search(agent, query="x", user_service_id=echo.id)) == ["NO_MATCHING_OPERATION"]


@pytest.mark.parametrize("query", [None, "issues"])
def test_pages_keep_the_order_of_the_whole_list(agent, query):
    first = search(agent, query=query, limit=4)
    second = search(agent, query=query, limit=4, cursor=first["next_cursor"])

    assert (len(names(first)), second["next_cursor"]) == (4, None)
    assert names(first) + names(second) == names(search(agent, query=query, limit=10))


@pytest.mark.past_limit("CHECKED_WHOLE")
def test_pages_of_a_wide_catalog_skip_what_cannot_be_called_and_nothing_else(agent, echo):
    size = CHECKED_WHOLE // 2
    sound = [endpoint(f"op{n}", path=f"/crates/{n}") for n in range(3 * size)]
    broken = [endpoint(f"bad{n}", path=f"/crates/{n}", response=None) for n in range(len(sound))]
    echo.update(endpoints=[each for pair in zip(broken, sound, strict=True) for each in pair])

    seen, cursor = [], None
    for _ in range(3):
        page = search(agent, query="crates", limit=size, cursor=cursor)
        seen, cursor = seen + names(page), page["next_cursor"]

    assert (sorted(seen), cursor) == (sorted(each["name"] for each in sound), None)


def test_among_thousands_a_match_that_cannot_be_called_is_explained(agent, echo):
    def upload(name):
        return endpoint(name, "POST", f"/{name}", body={}, request_content_type="picture")

    filler = [endpoint(f"op{n}", path=f"/crates/{n}") for n in range(3000)]
    echo.update(endpoints=[*filler, upload("banner"), upload("avatar"), endpoint("get_avatar")])

    page = search(agent, query="upload an avatar", user_service_id=echo.id)
    (everything,) = search(agent, user_service_id=echo.id)["diagnostics"]

    assert names(page) == ["get_avatar"]
    assert [each["operation_id"] for each in page["diagnostics"]] == ["op-avatar"]
    assert everything["count"] == 2


def test_a_small_catalog_explains_every_dropped_operation_whatever_the_query(agent, echo):
    echo.update(endpoints=[endpoint("broken", response=None), endpoint("sound")])

    page = search(agent, query="sound", user_service_id=echo.id)

    assert (names(page), codes(page)) == (["sound"], ["UNSUPPORTED_RESPONSE"])


def test_each_search_reads_the_catalog_afresh(sandbox, owner, agent, echo):
    for name in ("ship", "boat"):
        echo.update(endpoints=[endpoint(name, endpoint_id="same")])

        assert names(search(agent, query="ship or boat", user_service_id=echo.id)) == [name]
    assert len(sandbox.nyxid_requests(owner, "/mcp/config")) == 2


def test_parameters_that_only_compare_equal_are_checked_apart(agent, echo):
    def bounded(name, minimum):
        return endpoint(name, parameters=[parameter("n", schema={"minimum": minimum})])

    echo.update(endpoints=[bounded("one", 1), bounded("true", True), bounded("again", 1)])

    assert names(search(agent, user_service_id=echo.id)) == ["one", "again"]


def test_two_accounts_offer_their_operations_separately(sandbox, owner, person, tracker):
    other = sandbox.service(owner, label="Side project")

    def accounts(**arguments):
        page = search(person, query="create an issue", limit=2, **arguments)
        return {operation["user_service_id"] for operation in page["operations"]}

    assert accounts() == {tracker.id, other.id}
    assert accounts(user_service_id=other.id) == {other.id}


def test_an_empty_result_says_why(agent, outsider, tracker):
    assert codes(search(outsider)) == ["SERVICE_NOT_CONNECTED"]
    assert codes(search(agent, query="zebra"))[0] == "NO_MATCHING_OPERATION"

    tracker.update(status="expired")
    assert "SERVICE_CREDENTIAL_EXPIRED" in codes(search(agent))
    tracker.update(key_entry={"id": None})
    assert "INVALID_SERVICE_IDENTITY" in codes(search(agent))


@pytest.mark.parametrize("arguments", [{"cursor": "2"}, {"limit": 0}, {"limit": "x"}, {"q": "x"}])
def test_a_bad_argument_is_named(agent, arguments):
    response = agent.tool("search_operations", arguments)

    assert refusal(response) == (400, "invalid_arguments")
    assert [response.json()["details"]["argument"]] == list(arguments)
