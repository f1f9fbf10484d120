import pytest

from connected_services import limits
from connected_services.models import AuditEvent, OperationProfile
from tests.support.client import outcome, refusal

PROFILES = "/api/profiles"
SEARCH = {
    "name": "Search",
    "catalog_slug": "api-slack",
    "method": "post",
    "path": "/search",
    "only_reads": True,
}


def add(caller, **fields):
    created = caller.post(PROFILES, json=SEARCH | fields)
    assert created.status_code == 201, created.text
    return f"{PROFILES}/{created.json()['id']}"


def test_a_profile_is_added_changed_and_deleted_and_each_is_audited(owner, person, agent, echo):
    path = add(person, identifiers=["key"], catalog_slug="", user_service_id=echo.slug)
    assert "data" in agent.write(echo, path="/search").json()
    assert person.get(path).json() in person.get(PROFILES).json()["profiles"]

    changed = person.patch(path, json={"only_reads": None, "identifiers": None}).json()
    assert (changed["level"], changed["path"], changed["identifiers"]) == ("owner", "/search", [])
    assert outcome(agent.write(echo, path="/search")) == ("success", "applied")

    assert person.delete(path).status_code == 204
    assert refusal(person.get(path)) == (404, "NOT_FOUND")
    events = AuditEvent.objects.filter(actor=owner.id, event="policy_changed").order_by("id")
    assert [event.outcome for event in events] == ["saved", "saved", "deleted"]
    assert len(echo.proxy_requests()) == 2


def test_what_was_read_can_be_sent_back(person):
    path = add(person, read_back_query={"limit": 5}, brackets_lists=False)
    profile = person.get(path).json()

    assert person.patch(path, json=profile).json() == profile


def test_no_agent_or_app_reads_or_changes_a_profile(api, sandbox, owner, agent, person):
    path = add(person)
    before = person.get(PROFILES).json()
    tokens = [sandbox.token(owner, client_id="another-app"), sandbox.token(owner, "delegation")]

    for caller in (agent, *map(api, tokens)):
        attempts = [
            caller.get(PROFILES),
            caller.post(PROFILES, json=SEARCH),
            caller.patch(path, json={"path": "*"}),
            caller.delete(path),
        ]
        assert set(map(refusal, attempts)) == {(403, "PERSON_REQUIRED")}
    assert person.get(PROFILES).json() == before
    assert AuditEvent.objects.filter(owner=owner.id, code="PERSON_REQUIRED").count() == 9


def test_another_persons_profile_is_not_found(person, outsider, operator):
    path = add(person)

    for other in (outsider, operator):
        attempts = [other.get(path), other.patch(path, json={}), other.delete(path)]
        assert set(map(refusal, attempts)) == {(404, "NOT_FOUND")}
        assert person.get(path).json() not in other.get(PROFILES).json()["profiles"]


def test_everyone_reads_the_sites_profiles_and_operators_edit_them(person, operator, echo):
    sites = {"level": "site", "catalog_slug": "", "user_service_id": echo.id}
    path = add(operator, **sites)

    attempts = [
        person.post(PROFILES, json=SEARCH | sites),
        person.patch(path, json={"path": "/find"}),
        person.delete(path),
    ]

    assert set(map(refusal, attempts)) == {(403, "PROFILE_LIST_FORBIDDEN")}
    assert person.get(path).json()["level"] == "site"
    assert operator.delete(path).status_code == 204


def test_the_shipped_profiles_are_listed_and_cannot_be_changed(person):
    listed = person.get(f"{PROFILES}/shipped").json()["profiles"]

    reading = {(each["catalog_slug"], each["path"]) for each in listed if each["only_reads"]}
    assert ("api-notion", "/v1/search") in reading
    assert person.delete(f"{PROFILES}/shipped").status_code == 405


@pytest.mark.parametrize(
    "mistake",
    [
        {"only_read": True},
        {"owner": ""},
        {"level": "site"},
        {"name": None},
        {"path": None},
        *({"path": path} for path in ("*", "/*", "/{any}/*", "/search?q=a", "/search/:index")),
        *({"catalog_slug": slug} for slug in ("", "*", "?*", "[a-z]*", "api-slak", "nothing-*")),
        {"user_service_id": "trakcer"},
        {"risk": "read_only"},
        {"risk": "destructive"},
        {"succeeded_when": "ok =="},
        {"identifiers": "key"},
        {"identifiers": ["a b"]},
        {"read_back_query": {"q": "\0"}},
        {"read_back_query": {"q": ["a"]}},
        {"read_back_query": {"q": "a" * limits.QUERY_CHARS}},
        {"settles_after_seconds": -1},
    ],
    ids=lambda mistake: str(mistake)[:40],
)
def test_a_mistake_is_refused_by_its_field_and_changes_nothing(person, mistake):
    path = add(person)
    before = person.get(path).json()

    response = person.patch(path, json=mistake)

    assert refusal(response) == (400, "invalid_arguments")
    assert response.json()["message"].startswith(f"`{next(iter(mistake))}")
    assert person.get(path).json() == before


@pytest.mark.past_limit("PROFILES_PER_OWNER")
def test_a_full_list_takes_no_more_and_can_still_be_edited(owner, person):
    others = (OperationProfile(owner=owner.id) for _ in range(limits.PROFILES_PER_OWNER - 1))
    OperationProfile.objects.bulk_create(others)
    last = add(person)

    assert refusal(person.post(PROFILES, json=SEARCH)) == (409, "PROFILE_LIST_FULL")
    assert person.patch(last, json={"name": "Renamed"}).status_code == 200
