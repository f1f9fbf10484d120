"""Search ranks by what the person asked, as well as by the model's query."""

import pytest

from agent_tools import limits
from tests.support.contracts import endpoint, parameter, refused_unsent, search

CREATE_THEN_CLOSE = "Create an issue titled 'Order toner', and then close it."


def best(page, count=1):
    return [each["name"] for each in page["operations"][:count]]


@pytest.mark.parametrize("query", [None, "tracker", "toner", "tracker.create_issue"])
def test_the_request_stands_in_for_a_query_without_a_verb(agent, query):
    page = search(agent, user_request=CREATE_THEN_CLOSE, query=query)

    assert best(page, 2) == ["create_issue", "update_issue"]
    assert "operation_arguments" in page["operations"][1]


@pytest.mark.parametrize("query", ["list comments", "close an issue", "delete an issue"])
def test_a_query_with_a_verb_keeps_its_best_match(agent, query):
    with_request = search(agent, user_request=CREATE_THEN_CLOSE, query=query)

    assert best(with_request) == best(search(agent, query=query))


@pytest.mark.parametrize("label", ["Forge", "Demo board"])
def test_a_whole_name_in_the_request_outweighs_part_of_one_in_the_query(
    person, sandbox, owner, label
):
    accounts = {name: sandbox.service(owner, label=name) for name in ("Forge", "Demo board")}
    asked = f"Add a comment to issue 1 of the {label} repository demo/website."

    page = search(person, user_request=asked, query="add a comment in demo/website")

    assert best(page) == ["create_comment"]
    assert page["operations"][0]["user_service_id"] == accounts[label].id


def test_an_exact_name_in_another_service_does_not_lead(person, sandbox, owner, tracker):
    forge = sandbox.service(owner, "echo", label="Forge")
    forge.update(endpoints=[endpoint("issuecreate", "POST", "/issues", description="Add an issue")])

    def first(asked):
        return best(search(person, user_request=asked, query="create_issue"))

    assert first("Create an issue in Forge.") == ["issuecreate"]
    assert first("Create an issue.") == ["create_issue"]


def test_the_named_service_fills_the_first_page(person, sandbox, owner):
    forge, _ = (sandbox.service(owner, label=label) for label in ("Forge", "Board"))

    page = search(person, user_request="Create an issue in Forge.")

    assert [each["user_service_id"] for each in page["operations"]] == [forge.id] * 5


@pytest.mark.parametrize(
    "arguments",
    [
        {"user_request": "Create an issue in Work titled 'Home page is down'."},
        {"user_request": "Create an issue titled Home page down in Work."},
        {"user_request": 'Create an issue in "Acme Work".', "query": "create an issue"},
        {"user_request": "Create an issue in Acme Work.", "query": "add an issue in Demo tracker"},
        {"query": "create an issue", "user_service_id": "work"},
        {"query": "create an issue", "user_service_id": "zulu"},
    ],
)
def test_the_account_that_is_named_leads_its_twin(person, sandbox, owner, arguments):
    home = sandbox.service(owner, label="Home", slug="alpha")
    work = sandbox.service(owner, label="Acme Work", slug="zulu", catalog_slug=home.catalog_slug)

    assert search(person, **arguments)["operations"][0]["user_service_id"] == work.id


def test_an_account_without_operations_is_not_passed_over(person, sandbox, owner, tracker):
    sandbox.service(owner, "echo", label="Notes")
    sandbox.service(owner, label="Old", catalog_slug=tracker.catalog_slug).update(is_active=False)
    tracker.update(label="Board")

    def is_warned(asked):
        return "Call no other account" in search(person, user_request=asked)["next_action"]

    assert is_warned("Delete note 1")
    assert not is_warned("Delete issue 1 in Board")


def test_limit_works_though_no_model_is_shown_it(agent):
    tools = agent.get("/api/tools/services").json()["tools"]

    assert list(tools[0]["input_schema"]["properties"]) == [
        "user_request",
        "query",
        "user_service_id",
        "cursor",
    ]
    assert len(search(agent, query="issues", limit=1)["operations"]) == 1


@pytest.mark.past_limit("USER_REQUEST_CHARS")
def test_a_request_that_is_too_long_is_refused(agent, tracker):
    longest = ("list issues " * limits.USER_REQUEST_CHARS)[: limits.USER_REQUEST_CHARS]

    response = agent.tool("search_operations", {"user_request": f"{longest}s"})

    assert refused_unsent(response, tracker) == (400, "invalid_arguments")
    assert best(search(agent, user_request=longest)) == ["list_issues"]


@pytest.mark.parametrize("query", ["create", "create_issue", "add Autumn"])
def test_a_service_that_the_request_rules_out_never_leads(person, sandbox, owner, tracker, query):
    forge = sandbox.service(owner, "echo", label="Forge")
    forge.update(endpoints=[endpoint("a", "POST", "/goals", description="Create a long-term goal")])

    page = search(person, user_request="Add a goal named Autumn in Forge", query=query)

    assert page["operations"][0]["user_service_id"] == forge.id


def test_a_second_step_comes_second_though_it_has_no_verb(agent, echo):
    routes = ("POST /goals", "PATCH /goals/all", "GET /goals", "POST /cards")
    echo.update(endpoints=[endpoint(f"op{n}", *each.split()) for n, each in enumerate(routes)])

    page = search(agent, user_request="Create a goal, and then a card in that goal.")

    assert best(page, 2) == ["op0", "op3"]


def test_a_slug_narrows_a_search_and_any_other_name_is_a_hint(agent, tracker, echo):
    echo.update(endpoints=[endpoint("issues", path="/issues")])

    def accounts(**arguments):
        page = search(agent, query="list issues", limit=20, **arguments)
        return {each["user_service_id"] for each in page["operations"]}

    assert accounts(service_slug=echo.slug) == {echo.id}
    assert accounts(user_service_id="demo", service_slug="website") == {echo.id, tracker.id}
    disagreeing = {"user_service_id": tracker.id, "service_slug": echo.slug}
    assert agent.tool("search_operations", disagreeing).status_code == 409


@pytest.mark.past_limit("QUOTATION_CHARS")
@pytest.mark.parametrize(("more", "label"), [(0, "Home"), (1, "Work board")])
def test_a_very_long_quotation_is_read_as_words(person, sandbox, owner, more, label):
    sandbox.service(owner, label="Home"), sandbox.service(owner, label="Work board")
    quoted = "Work board ".ljust(limits.QUOTATION_CHARS + more, "x")

    page = search(person, user_request=f"Create an issue '{quoted}' in Home")

    assert page["operations"][0]["service_label"] == label


@pytest.mark.parametrize("query", [None, "close issue"])
def test_an_address_picks_the_service_that_can_take_it(agent, tracker, echo, query):
    path, state = "/repos/{owner}/{repo}/issues/{id}", {"properties": {"state": {}}}
    ids = [parameter(name, "path", required=True) for name in ("owner", "repo", "id")]
    echo.update(
        endpoints=[endpoint("edit", "PATCH", path, ids, state, description="Edit an issue")]
    )

    assert best(search(agent, user_request="Close issue 2 in acme/site", query=query)) == ["edit"]


@pytest.mark.parametrize(
    ("asked", "is_shown"),
    [("Close issue 9", False), ("Remove issue 9", True), ("Scrap the issue permanently", True)],
)
def test_a_delete_that_nobody_asked_for_comes_last(agent, asked, is_shown):
    assert ("delete_issue" in best(search(agent, user_request=asked), 5)) == is_shown


def test_a_command_of_the_catalogs_is_a_verb(person, sandbox, owner):
    sandbox.service(owner, "quota-ledger", label="Quota ledger")
    asked = "Reserve 2 days for the subject erin in the quota ledger. Then release them."

    assert best(search(person, user_request=asked), 2) == ["reservequota", "releasereservedquota"]
