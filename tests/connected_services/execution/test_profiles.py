import pytest
from django.core.exceptions import ValidationError

from tests.support.client import outcome
from tests.support.factories import ProfileFactory

APPLIED = ("success", "applied")
FAILED = ("error", "not_applied")
UNCERTAIN = ("uncertain", "may_have_changed")


@pytest.mark.parametrize(
    ("catalog_slug", "path", "body", "expected"),
    [
        ("api-lark-bot", "/messages", {"code": 0}, APPLIED),
        ("api-lark-bot", "/messages", {"code": 230001, "msg": "Bad chat"}, FAILED),
        ("api-slack", "/chat.postMessage", {"ok": True}, APPLIED),
        ("api-slack", "/chat.postMessage", {"ok": False, "error": "not_in_channel"}, FAILED),
        ("api-slack", "/chat.postMessage", {"ok": False, "error": "fatal_error"}, UNCERTAIN),
        ("api-github", "/graphql", {"data": {"id": 1}}, APPLIED),
        ("api-github", "/graphql", {"errors": [{"message": "Syntax"}]}, FAILED),
        ("api-github", "/graphql", {"data": None, "errors": [{"message": "Late"}]}, UNCERTAIN),
        ("api-github", "/issues", {"code": 1, "errors": [1]}, APPLIED),
    ],
)
def test_shipped_checks_find_failure_inside_a_200(agent, echo, catalog_slug, path, body, expected):
    echo.update(catalog_slug=catalog_slug)
    echo.fault(respond={"json": body})

    assert outcome(agent.write(echo, path=path)) == expected


@pytest.mark.parametrize("check", ["id", "length(missing) > `0`"])
def test_a_check_that_gives_no_boolean_does_not_call_the_write_failed(
    agent, tracker, profile, check
):
    profile(succeeded_when=check)

    assert outcome(agent.write(tracker)) == UNCERTAIN


def test_a_body_that_cannot_be_checked_is_uncertain(agent, echo, profile):
    profile(succeeded_when="ok")
    echo.fault(respond={"text": "<html>"})

    assert outcome(agent.write(echo)) == UNCERTAIN


def test_a_failed_check_does_not_quote_the_writes_response(agent, echo, profile):
    profile(succeeded_when="ok")
    echo.fault(respond={"json": {"ok": False, "salary": "Confidential"}})

    response = agent.write(echo)

    assert outcome(response) == FAILED
    assert "Confidential" not in response.text


def test_a_post_that_only_reads_returns_data_but_is_a_write_to_rules(agent, person, echo, profile):
    profile(user_service_id=echo.id, path="/search", only_reads=True)

    assert agent.write(echo, path="/search", select="method").json()["data"] == "POST"
    assert outcome(agent.write(echo, path="/search/save")) == APPLIED
    person.add_rule("deny", risk="write")
    assert agent.write(echo, path="/search").status_code == 403


def test_the_most_particular_profile_says_where_the_id_is(agent, echo, profile):
    for path in ("*", "/things/*", "/things/{id}", "/things/new"):
        profile(path=path, resource_id_pointer="/" + path.replace("/", "~1"))
    body = {path: path for path in ("*", "/things/*", "/things/{id}", "/things/new")}
    echo.fault(times=None, respond={"json": body})

    paths = ("/other", "/things/1/parts", "/things/1", "/things/new")
    assert [agent.write(echo, path=path).json()["resource_id"] for path in paths] == list(body)


def test_another_persons_profile_does_not_apply(agent, sandbox, echo):
    ProfileFactory(
        owner=sandbox.user().id, user_service_id=echo.id, path="/issues", only_reads=True
    )

    assert outcome(agent.write(echo)) == APPLIED


def test_a_call_keeps_the_profile_that_it_was_admitted_with(agent, person, tracker, profile):
    edited = profile(resource_id_pointer="/state")
    person.add_rule("ask")
    asked = agent.write(tracker).json()

    edited.delete()
    person.decide(asked)

    assert agent.until(asked)["resource_id"] == "open"


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("succeeded_when", {"succeeded_when": "ok =="}),
        ("refused_when", {"refused_when": "failed"}),
        ("resource_id_pointer", {"resource_id_pointer": "data.id"}),
        ("path", {"path": "issues"}),
        ("path", {"path": "/*/*/*"}),
        ("only_reads", {"only_reads": True, "method": "DELETE"}),
        ("read_back_path", {"reads_back": True, "read_back_path": "/../admin"}),
        ("read_back_path", {"reads_back": True, "read_back_path": "/issues/{id}"}),
        ("read_back_query", {"reads_back": True, "read_back_query": {"_nyxid_via": "x"}}),
        ("read_back_query", {"reads_back": True, "read_back_query": ["limit"]}),
        ("key_parameter", {"reads_back": True, "key_parameter": "_nyxid_via"}),
        ("marker", {"reads_back": True, "marker": ""}),
        ("page_parameter", {"reads_back": True, "page_parameter": ""}),
        ("record_created_at", {"reads_back": True, "marker_source": "title"}),
        ("settles_after_seconds", {"reads_back": True, "settles_after_seconds": 3601}),
    ],
)
def test_an_unusable_profile_is_refused_at_its_field(field, fields):
    with pytest.raises(ValidationError) as refused:
        ProfileFactory.build(**fields).full_clean()

    assert list(refused.value.message_dict) == [field]
