import pytest

from tests.support.client import refusal
from tests.support.studio import assign, ok, workflow
from tests.support.timing import at_once

HELLO = workflow(assign("greet", "hello"))


def scopes(api):
    return ok(api.get("/api/me"))["scopes"]


def test_a_personal_scope_is_made_once_and_shared_with_its_owners_agents(person, agent, owner):
    first, second = at_once(lambda: scopes(person), lambda: scopes(agent))

    (scope,) = first
    assert second == first
    assert (scope["role"], scope["teams"][0]["team_id"]) == ("admin", "default")
    assert owner.id not in scope["scope_id"]


def test_the_personal_scope_is_listed_first(person):
    ok(person.post("/api/scopes", json={"name": "Accounts"}))

    assert [scope["name"] for scope in scopes(person)] == ["Personal", "Accounts"]


def test_an_admin_adds_teams(shared_studio, colleague, person):
    url, team = f"{shared_studio.url}/teams", {"name": "Release", "team_id": "release"}

    assert refusal(colleague("binder").api.post(url, json=team)) == (403, "ROLE_REQUIRED")
    assert ok(person.post(url, json=team)) == team
    assert refusal(person.post(url, json=team)) == (409, "TEAM_EXISTS")
    assert scopes(person)[1]["teams"][1] == team


@pytest.mark.parametrize(
    ("role", "allowed"), [("viewer", 1), ("runner", 2), ("author", 3), ("binder", 4), ("admin", 5)]
)
def test_each_role_adds_one_ability(sandbox, shared_studio, colleague, role, allowed):
    member, theirs = shared_studio.bind(HELLO), colleague(role)

    attempts = [
        theirs.drafts("GET"),
        member.seen_by(theirs.api).invoke(),
        theirs.drafts("POST", workflowName="New", yaml=HELLO),
        theirs.save_and_bind(HELLO, []),
        theirs.give_role(sandbox.user(), "viewer"),
    ]

    assert all(attempt.is_success for attempt in attempts[:allowed])
    assert all(attempt.status_code == 403 for attempt in attempts[allowed:])


def test_an_outsider_finds_nothing(studio, outsider):
    member, theirs = studio.bind(HELLO), studio.seen_by(outsider)
    run = member.start().seen_by(outsider)

    attempts = [
        theirs.drafts("GET"),
        theirs.drafts("GET", f"/{member.bound['workflowId']}"),
        theirs.preview(HELLO),
        theirs.save_and_bind(HELLO, []),
        outsider.get(f"{studio.url}/roles"),
        outsider.get(f"{member.url}/binding"),
        outsider.get(f"{member.url}/runs"),
        member.seen_by(outsider).invoke(),
        member.seen_by(outsider).revoke("triage/greet"),
        run.get(),
        run.resume(),
        run.stop(),
    ]

    assert {refusal(attempt)[0] for attempt in attempts} == {404}


def test_only_a_person_makes_scopes_and_gives_roles(sandbox, shared_studio, agent):
    given = shared_studio.seen_by(agent).give_role(sandbox.user(), "binder")

    assert refusal(given) == (403, "PERSON_REQUIRED")
    assert refusal(agent.post("/api/scopes", json={"name": "Mine"})) == (403, "PERSON_REQUIRED")


def test_a_personal_scope_cannot_be_shared(sandbox, studio):
    assert refusal(studio.give_role(sandbox.user(), "viewer")) == (409, "SCOPE_IS_PERSONAL")


def test_anyone_may_leave_except_the_last_admin(sandbox, shared_studio, colleague, owner, person):
    user = sandbox.user()
    viewer = colleague("viewer", user)

    assert viewer.api.delete(f"{viewer.url}/roles/{user.id}").status_code == 204
    assert refusal(person.delete(f"{viewer.url}/roles/{owner.id}")) == (409, "LAST_ADMIN")
    assert ok(person.get(f"{viewer.url}/roles"))["roles"] == [
        {"subject": owner.id, "role": "admin"}
    ]
