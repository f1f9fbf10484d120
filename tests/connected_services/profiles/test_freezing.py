import pytest
from django.core.exceptions import ValidationError

from connected_services.admission.profiles import Profiles, freeze_profile
from connected_services.limits import IDENTIFIER_POINTER_CHARS, PROFILE_IDENTIFIERS
from connected_services.proto.contracts_pb2 import DESTRUCTIVE, ProxyRequest, ServiceInstance
from tests.support.factories import ProfileFactory


@pytest.fixture
def instance(db, echo):
    return ServiceInstance(user_service_id=echo.id)


@pytest.fixture
def frozen(owner, instance):
    return lambda path: freeze_profile(owner.id, instance, ProxyRequest(method="POST", path=path))


@pytest.fixture
def mine(db, owner):
    return lambda **fields: ProfileFactory(owner=owner.id, **fields)


@pytest.fixture
def sites(db, echo):
    return lambda **fields: ProfileFactory(user_service_id=echo.id, **fields)


@pytest.mark.parametrize("lower", [{"risk": "write"}, {"only_reads": True}])
def test_a_personal_profile_cannot_lower_what_the_site_raised(echo, frozen, mine, sites, lower):
    sites(path="*/purge", risk="destructive")
    mine(user_service_id=echo.id, path="/things/purge", **lower)

    profile = frozen("/things/purge")

    assert (profile.risk, profile.only_reads) == (DESTRUCTIVE, False)


@pytest.mark.parametrize(
    "path", ["/PURGE/", "/%70urge", "/%2570urge", "/purge%20", "/%EF%BD%90urge"]
)
def test_no_spelling_of_a_path_avoids_its_risk(frozen, mine, path):
    mine(path="/purge", risk="destructive")

    assert frozen(path).risk == DESTRUCTIVE
    assert not frozen("/purged").risk


def test_the_most_particular_profile_names_the_identifiers(frozen, mine, sites):
    sites(identifiers=["self"])
    mine(path="/issue", identifiers=["key", "/data/message_id"])

    assert frozen("/issue").identifier_pointers == {"key": "/key", "message_id": "/data/message_id"}
    assert frozen("/other").identifier_pointers == {"self": "/self"}


def test_a_more_particular_profile_can_turn_brackets_off(frozen, mine, sites):
    sites(brackets_lists=True)
    mine(path="/plain", brackets_lists=False)
    mine(path="/unstated")

    assert [frozen(path).brackets_lists for path in ("/plain", "/unstated")] == [False, True]


def test_encoding_and_freezing_share_one_query(owner, instance, mine, django_assert_num_queries):
    mine(brackets_lists=True)
    profiles = Profiles(owner.id)

    with django_assert_num_queries(1):
        assert profiles.brackets_lists(instance, "POST", "/charges")
        assert profiles.freeze(instance, ProxyRequest(method="POST", path="/charges")).name


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("risk", {"risk": "read_only"}),
        ("risk", {"risk": "write", "only_reads": True}),
        *(
            ("identifiers", {"identifiers": identifiers})
            for identifiers in ({}, "key", [1], [""], ["/"], ["a/b"], ["/a~"], ["id", "/data/id"])
        ),
    ],
)
def test_an_unusable_value_is_refused_at_its_field(field, fields):
    with pytest.raises(ValidationError) as refused:
        ProfileFactory.build(**fields).full_clean()

    assert list(refused.value.message_dict) == [field]


@pytest.mark.past_limit("PROFILE_IDENTIFIERS", "IDENTIFIER_POINTER_CHARS")
def test_identifiers_are_few_and_short():
    most = [f"name{number}" for number in range(PROFILE_IDENTIFIERS)]
    longest = "n" * IDENTIFIER_POINTER_CHARS
    ProfileFactory.build(identifiers=[*most[1:], longest]).full_clean()

    with pytest.raises(ValidationError, match=f"at most {PROFILE_IDENTIFIERS}"):
        ProfileFactory.build(identifiers=[*most, "key"]).full_clean()
    with pytest.raises(ValidationError, match=f"{IDENTIFIER_POINTER_CHARS} characters"):
        ProfileFactory.build(identifiers=[longest + "n"]).full_clean()
