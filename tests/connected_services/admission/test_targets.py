import pytest

from tests.support.contracts import refused_unsent


@pytest.fixture
def twin(sandbox, owner, tracker):
    """An organisation's account with the same slug as the owner's."""
    return sandbox.service(sandbox.organisation({owner: "member"}, "Acme"), slug=tracker.slug)


def read(caller, **target):
    return caller.tool("invoke_operation", {"method": "GET", "relative_path": "/issues", **target})


def test_a_slug_names_its_one_account_in_any_case(agent, tracker):
    for slug in (tracker.slug.upper(), tracker.catalog_slug):
        assert read(agent, service_slug=slug).json()["status"] == "succeeded"

    assert [(r["slug"], r["via"]) for r in tracker.proxy_requests()] == [
        (tracker.slug, tracker.id)
    ] * 2


@pytest.mark.parametrize("status", ["active", "expired"])
def test_an_ambiguous_slug_lists_the_accounts_and_picks_none(person, tracker, twin, status):
    twin.update(status=status)

    response = read(person, service_slug=tracker.slug)

    assert refused_unsent(response, tracker, twin) == (409, "operation_ambiguous")
    assert {
        each["user_service_id"]: (each["organisation"], each["ready"])
        for each in response.json()["details"]["candidates"]
    } == {tracker.id: (None, True), twin.id: ("Acme", status == "active")}


def test_an_id_chooses_between_accounts_that_share_a_slug(person, tracker, twin):
    read(person, user_service_id=twin.id, service_slug=twin.slug)

    assert (len(twin.requests()), len(tracker.requests())) == (1, 0)


def test_an_account_out_of_reach_makes_no_slug_ambiguous(api, sandbox, owner, tracker, twin):
    read(api(sandbox.token(owner, services=[twin])), service_slug=tracker.slug)

    assert (len(twin.requests()), len(tracker.requests())) == (1, 0)


def test_the_slug_of_one_service_with_the_id_of_another_is_refused(agent, tracker, echo):
    response = read(agent, user_service_id=tracker.id, service_slug=echo.slug)

    assert refused_unsent(response, tracker, echo) == (409, "NYXID_OPERATION_AUTHORITY_DRIFT")


def test_no_other_name_passes_for_an_instance_id(agent, tracker):
    for name in (tracker.catalog_id, tracker.slug, tracker.id.upper(), "\x00"):
        response = read(agent, user_service_id=name)
        assert refused_unsent(response, tracker) == (404, "operation_not_visible")


def test_someone_elses_service_is_not_visible(outsider, tracker):
    for target in ({"user_service_id": tracker.id}, {"service_slug": tracker.slug}):
        assert refused_unsent(read(outsider, **target), tracker) == (404, "operation_not_visible")


def test_a_call_must_name_a_service(agent, tracker, echo):
    assert refused_unsent(read(agent), tracker, echo) == (400, "invalid_arguments")
