import pytest

from approvals import limits
from tests.support.client import refusal

RULES = "/api/policy-rules"
NOT_YOURS = (403, "RULE_LIST_FORBIDDEN")


def own_rules(person):
    rules = [rule for rule in person.get(RULES).json()["rules"] if rule["level"] == "owner"]
    assert [rule["position"] for rule in rules] == list(range(1, len(rules) + 1))
    return "".join(rule["path_pattern"] for rule in rules)


def test_rules_are_added_moved_and_deleted_by_position(person):
    a, b, c = (f"{RULES}/{person.add_rule('ask', path_pattern=name)['id']}" for name in "abc")
    assert own_rules(person) == "abc"

    person.patch(a, json={"position": 2})
    assert own_rules(person) == "bac"
    person.patch(b, json={"position": 99})
    assert own_rules(person) == "acb"
    person.add_rule("ask", path_pattern="d", position=0)
    assert own_rules(person) == "dacb"
    assert person.delete(c).status_code == 204
    person.patch(a, json={"decision": "deny"})
    assert own_rules(person) == "dab"


def test_null_clears_a_condition_and_leaves_the_others(person):
    rule = person.add_rule("deny", methods=["POST"], path_pattern="/a", risk="write")

    changed = person.patch(f"{RULES}/{rule['id']}", json={"methods": None, "risk": None}).json()

    assert changed == rule | {"methods": [], "risk": ""}


@pytest.mark.past_limit("approvals.PATTERN_CHARS")
def test_a_rule_that_would_not_do_what_it_says_is_refused(person):
    mistakes = [
        ("decision", "block"),
        ("path", "/issues"),
        ("methods", ["FETCH"]),
        ("methods", "POST"),
        ("risk", "high"),
        ("position", -1),
        ("path_pattern", "/issues/{id}"),
        ("path_pattern", "/issues?state=open"),
        ("path_pattern", "https://tracker.example.test/issues"),
        ("path_pattern", "x" * (limits.PATTERN_CHARS + 1)),
    ]
    for field, value in mistakes:
        response = person.post(RULES, json={"decision": "deny", field: value})

        assert refusal(response) == (400, "invalid_arguments")
        assert f"`{field}" in response.json()["message"]
    assert own_rules(person) == ""


@pytest.mark.past_limit("RULES_PER_LIST")
def test_a_full_list_takes_no_more_but_can_be_edited(person, monkeypatch):
    monkeypatch.setattr(limits, "RULES_PER_LIST", 1)
    rule = person.add_rule("ask")

    assert refusal(person.post(RULES, json={"decision": "ask"})) == (409, "RULE_LIST_FULL")
    assert person.patch(f"{RULES}/{rule['id']}", json={"decision": "deny"}).status_code == 200


@pytest.mark.parametrize("method", ["GET", "PATCH", "DELETE"])
def test_another_persons_rule_is_not_found(person, outsider, operator, method):
    path = f"{RULES}/{person.add_rule('deny')['id']}"

    for stranger in (outsider, operator):
        assert refusal(stranger.request(method, path, json={})) == (404, "NOT_FOUND")


def test_only_an_operator_edits_the_sites_rules(person):
    shipped = next(rule for rule in person.get(RULES).json()["rules"] if rule["level"] == "site")
    own = person.add_rule("allow")

    assert refusal(person.post(RULES, json={"decision": "allow", "level": "site"})) == NOT_YOURS
    assert refusal(person.delete(f"{RULES}/{shipped['id']}")) == NOT_YOURS
    assert person.patch(f"{RULES}/{shipped['id']}", json={"level": "owner"}).status_code == 400
    assert person.patch(f"{RULES}/{own['id']}", json={"level": "site"}).status_code == 400


@pytest.mark.usefixtures("shared")
def test_only_an_admin_edits_an_organisations_rules(api, sandbox, person, organisation):
    user = sandbox.user("Member")
    user.set_role(organisation, "member")
    member, rule = api(sandbox.token(user)), {"organisation_id": organisation.id}

    added = person.add_rule("ask", **rule)

    assert refusal(member.post(RULES, json={"decision": "allow", **rule})) == NOT_YOURS
    assert refusal(member.delete(f"{RULES}/{added['id']}")) == (404, "NOT_FOUND")
