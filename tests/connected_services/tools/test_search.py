import pytest

from tests.support.client import refusal
from tests.support.contracts import codes, endpoint, names, search


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("create an issue", "create_issue"),
        ("closing issues", "update_issue"),
        ("remove issue", "delete_issue"),
        ("add a comment", "create_comment"),
        ("listComments", "list_comments"),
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
    assert names(first) + names(second) == names(search(agent, query=query))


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


@pytest.mark.parametrize("arguments", [{"cursor": "2"}, {"limit": 0}, {"limit": "5"}, {"q": "x"}])
def test_a_bad_argument_is_named(agent, arguments):
    response = agent.tool("search_operations", arguments)

    assert refusal(response) == (400, "invalid_arguments")
    assert [response.json()["details"]["argument"]] == list(arguments)
