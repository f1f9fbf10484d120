import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_tools.services.ranking import rank
from connected_services.nyxid.entries import read_entry
from connected_services.proto.contracts_pb2 import ServiceInstance
from tests.support.contracts import endpoint, parameter

ISSUES = "/repos/{owner}/{repo}/issues"
ISSUE = ISSUES + "/{index}"
TEXT = [parameter("q", required=True)]


def route(name, line, summary=None, **fields):
    return endpoint(name, *line.split(), description=summary, **fields)


def taking(**fields):
    return {"properties": fields}


# Its names run words together, as NyxID leaves a camel-case operationId.
FORGE = [
    route("issuelistcomments", f"GET {ISSUES}/comments", "List all comments in a repository"),
    route("issuelistpinned", f"GET {ISSUES}/pinned", "List a repo's pinned issues"),
    route("issuelistblocks", f"GET {ISSUE}/blocks", "List issues that are blocked by this issue"),
    route("issuesearch", "GET /repos/issues/search", "Search for issues across the repositories"),
    route("issueget", f"GET {ISSUE}", "Get an issue"),
    route("issuelist", f"GET {ISSUES}", "List a repository's issues", parameters=[parameter("q")]),
    route("issuecreate", f"POST {ISSUES}", "Create an issue", body=taking(title={}, closed={})),
    route("issuepin", f"POST {ISSUE}/pin", "Pin an issue"),
    route("issuedelete", f"DELETE {ISSUE}", "Delete an issue"),
    route("issueedit", f"PATCH {ISSUE}", "Edit an issue. Only some fields.", body=taking(state={})),
    route("repolist", "GET /users/{name}/repos", "List the given user's repos"),
    route("repomine", "GET /user/repos", "List the repos of the authenticated user"),
    route("orgcreate", "POST /orgs"),
]
LIBRARY = [
    route("shelves", "GET /shelves", "List shelves"),
    route("shelf_loans", "GET /shelves/{id}/loans", "List loans"),
    route("book", "GET /books/{book_id}", "Get details"),
    route("book_reviews", "GET /books/{book_id}/reviews", "Get reviews"),
    route("book_covers", "GET /books/{book_id}/covers", "Get covers"),
    route("author", "GET /authors/{author_id}", "Get details"),
    route("author_prizes", "GET /authors/{author_id}/prizes", "Get prizes"),
    route("lookup_books", "GET /lookup/books", "Books by title", parameters=TEXT),
    route("lookup_authors", "GET /lookup/authors", "Authors by name", parameters=TEXT),
    route("profile", "GET /me", "Get the profile"),
]


def ranked(query, endpoints=(), **services):
    read = [
        (ServiceInstance(user_service_id=label, label=label), [read_entry([e]) for e in each])
        for label, each in (services or {"Service": endpoints}).items()
    ]
    return [entry.name for entry in rank(query, read)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("list issues in a repository", "issuelist"),
        ("LIST ISSUES IN A REPOSITORY", "issuelist"),
        ("List Issues In A Repository", "issuelist"),
        ("repository issues", "issuelist"),
        ("show an issue", "issueget"),
        ("who wrote issue 2 of the repository?", "issueget"),
        ("close an issue", "issueedit"),
        ("how do I close an issue?", "issueedit"),
        ("close issue 2", "issueedit"),
        ("open an issue", "issuecreate"),
        ("title of the oldest issue in a repository", "issuelist"),
        ("which issue in acme/site is about toner?", "issuelist"),
        ("pin an issue", "issuepin"),
        ("add an issue", "issuecreate"),
        ("add an issue that follows issue 7", "issuecreate"),
        ("please remove the issue", "issuedelete"),
        ("which issues are pinned?", "issuelistpinned"),
        ("search issues", "issuesearch"),
        ("list my repos", "repomine"),
        ("make an organization", "orgcreate"),
        ("issueListBlocks", "issuelistblocks"),
        (f"delete {ISSUE}", "issuedelete"),
    ],
)
def test_the_operation_that_was_meant_comes_first(query, best):
    assert ranked(query, FORGE)[0] == best
    assert ranked(query, FORGE[::-1])[0] == best


def test_a_verb_finds_the_write_that_offers_it_as_a_value():
    endpoints = [
        route("edit", "PATCH /orders/{id}", "Edit an order"),
        route("decide", "POST /orders/{id}", body=taking(verdict={"enum": ["APPROVED"]})),
    ]

    assert ranked("approve an order", endpoints)[0] == "decide"


@pytest.mark.parametrize("query", ["issues", "list issues", "list the issues", "show issues"])
def test_a_plural_finds_the_list_however_long_its_summary(query):
    endpoints = [
        route("one", "GET /issues/{id}", "Get one issue"),
        route("new", "POST /issues", "Create an issue"),
        route("all", "GET /issues", "List or search issues, newest first"),
        route("notes", "GET /issues/{id}/comments", "List the comments on an issue"),
    ]

    assert ranked(query, endpoints)[0] == "all"
    assert ranked("show an issue", endpoints)[0] == "one"


def test_an_unknown_command_prefers_a_write_under_the_item_to_settings_and_other_commands():
    endpoints = [
        route("defaults", "PUT /permissions/workflow", "Set default workflow permissions"),
        route("off", "PUT /workflows/{id}/disable", "Disable a workflow"),
        route("go", "POST /workflows/{id}/dispatches", "Create a workflow dispatch event"),
    ]

    assert ranked("trigger a workflow", endpoints)[0] == "go"
    assert ranked("disable a workflow", endpoints)[0] == "off"
    assert ranked("set workflow permissions", endpoints)[0] == "defaults"


def test_the_second_sentence_counts_for_more_than_later_ones():
    endpoints = [
        route("aside", "GET /a", "Get files\n\nReturns scans. None is a logo."),
        route("meant", "GET /b", "Get files\n\nReturns logos. None is a scan."),
    ]

    assert ranked("logo", endpoints) == ["meant", "aside"]
    assert ranked("scan", endpoints) == ["aside", "meant"]


@pytest.mark.parametrize("query", ["loans made by Ada Byron", "list Ada Byron's loans"])
def test_a_persons_name_prefers_what_is_under_a_person(query):
    endpoints = [
        *LIBRARY,
        route("member_loans", "GET /members/{id}/loans", "List loans"),
        route("lookup_members", "GET /lookup/members", "Members by name", parameters=TEXT),
    ]

    assert ranked(query, endpoints)[:2] == ["member_loans", "lookup_members"]


def test_an_api_that_posts_everything_is_told_apart_by_its_verbs():
    verbs = ("create", "list", "delete")
    endpoints = [route(verb, f"POST /rpc{n}", f"{verb}s rooms") for n, verb in enumerate(verbs)]

    assert ranked("remove a room", endpoints)[0] == "delete"
    assert ranked("which rooms are there?", endpoints)[0] == "list"


@pytest.mark.parametrize(
    ("query", "first_two"),
    [
        ("reviews of Middlemarch", ["book_reviews", "lookup_books"]),
        ('prizes of "eliot"', ["author_prizes", "lookup_authors"]),
        ("prizes of george eliot", ["author_prizes", "lookup_authors"]),
        ("loans", ["shelf_loans", "shelves"]),
    ],
)
def test_what_supplies_an_id_follows_what_needs_it(query, first_two):
    assert ranked(query, LIBRARY)[:2] == first_two


def test_a_search_of_many_kinds_supplies_those_that_it_offers():
    kinds = parameter("type", schema={"items": {"enum": ["book"]}})
    endpoints = [*LIBRARY[:7], route("anything", "GET /lookup", parameters=[*TEXT, kinds])]

    assert ranked("reviews of Middlemarch", endpoints)[:2] == ["book_reviews", "anything"]
    assert "anything" not in ranked("prizes of Eliot", endpoints)


def test_an_id_is_never_supplied_by_another_account():
    assert ranked("reviews of Middlemarch", One=LIBRARY[:7], Two=LIBRARY[7:]) == ["book_reviews"]


@pytest.mark.parametrize("query", ["who am I?", "me", "get /me"])
def test_the_caller_is_found_in_small_words(query):
    assert ranked(query, LIBRARY)[0] == "profile"


def test_one_step_of_a_task_does_not_crowd_out_another():
    photos = [route(f"photo{n}", "GET /" + "{a}/" * n + "photos", "Get photos") for n in range(6)]
    others = [route(f"other{n}", f"GET /trips/x{n}") for n in range(8)]

    found = ranked("photos of trips", [*photos, *others, route("trips", "GET /trips", "Get trips")])

    assert found[0] == "photo0"
    assert "trips" in found[:5]


def test_naming_a_service_prefers_it():
    ticket = route("ticket", "POST /rest/{version}/issue", "Create an issue or a subtask")

    assert ranked("create an issue", Forge=FORGE, Helpdesk=[ticket])[0] == "issuecreate"
    assert ranked("create an issue in Helpdesk", Forge=FORGE, Helpdesk=[ticket])[0] == "ticket"


@pytest.mark.parametrize("query", ["zebra", "the of", "?!", "\ud800"])
def test_a_query_that_shares_nothing_finds_nothing(query):
    assert ranked(query, FORGE + LIBRARY) == []


WORDS = st.sampled_from(["get", "close", "an", "my", "search", "q", "books", "Book", "id", "7"]) | (
    st.sampled_from(["", "{id}", "{}", "/", "/books/{id}", "'", ".", "消息", "ß", "\ud800"])
)
PHRASES = st.builds(str.join, st.sampled_from([" ", "", "_", "/"]), st.lists(WORDS, max_size=5))
KEYS = st.sampled_from(["name", "in", "required", "schema", "enum", "items", "properties", "oneOf"])
VALUES = st.recursive(
    PHRASES | st.sampled_from([None, True, 1, "query"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)
MALFORMED = st.fixed_dictionaries(
    {"method": st.sampled_from(["GET", "post", None])},
    optional=dict.fromkeys(("description", "path", "parameters", "request_body_schema"), VALUES),
)


@given(PHRASES, st.lists(MALFORMED, max_size=3))
def test_any_query_ranks_any_entries_once_each_and_always_alike(query, malformed):
    endpoints = LIBRARY + [each | {"name": f"odd{n}"} for n, each in enumerate(malformed)]

    found = ranked(query, endpoints)

    assert len(set(found)) == len(found)
    assert ranked(query, endpoints) == found


@given(st.sampled_from(FORGE), st.permutations(FORGE + LIBRARY))
def test_an_operation_is_found_first_by_its_own_summary(wanted, endpoints):
    assert ranked(wanted["description"] or wanted["path"], endpoints)[0] == wanted["name"]


def test_deleting_something_at_an_address_is_not_deleting_the_address():
    whole = route("repodelete", "DELETE /repos/{owner}/{repo}", "Delete a repository")

    assert (
        "repodelete"
        not in ranked("delete issue 5 of the repository acme/site", [*FORGE, whole])[:3]
    )
    assert ranked("delete the repository acme/site", [*FORGE, whole])[0] == "repodelete"
