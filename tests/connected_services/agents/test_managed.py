"""Agents that are made here: their tokens, and the NyxID keys behind them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone

from approvals.models import Approver
from connected_services import limits, vault
from connected_services.models import Agent, AgentKey, AuditEvent, VaultEntry
from tests.support.client import as_agent, outcome, refusal
from tests.support.schedules import keys_in_nyxid, sweep_keys
from tests.support.studio import ok


@pytest.fixture
def in_nyxid(api, sandbox, owner):
    return lambda: keys_in_nyxid(api, sandbox, owner)


def make(person, *services, **settings):
    ids = [each.id for each in services]
    return person.post("/api/agents", json={"name": "Bot", "user_service_ids": ids} | settings)


def hold_a_delete(agent, tracker):
    issue = ok(agent.write(tracker))["resource_id"]
    return ok(agent.invoke(tracker, method="DELETE", relative_path=f"/issues/{issue}"))


def test_an_agent_reaches_only_its_services(named, tracker, echo, in_nyxid):
    assert outcome(named.write(tracker)) == ("success", "applied")
    assert refusal(named.read(echo)) == (404, "operation_not_visible")

    [key] = in_nyxid()
    assert (key["allowed_service_ids"], key["allow_all_services"]) == ([tracker.id], False)
    assert (len(tracker.requests()), echo.proxy_requests()) == (1, [])
    me = ok(named.get("/api/me"))
    assert (me["name"], me["credential_kind"], me["is_person"]) == (
        "Triage bot",
        "agent_token",
        False,
    )


def test_its_token_is_stored_nowhere_and_is_useless_at_nyxid(api, sandbox, named, person, tracker):
    hold_a_delete(named, tracker)

    rows = [row for model in apps.get_models() for row in model._default_manager.values()]
    kept = vault.get_all(VaultEntry.objects.values_list("name", flat=True), skip_locked=True)
    shown = person.get("/api/agents").text + person.get(named.address).text
    assert named.credential not in f"{rows} {kept} {shown}"
    assert "nyxid_ag_" not in shown
    assert api(named.credential, sandbox.url).get("/api/v1/keys").status_code == 401


def test_only_its_own_person_manages_it(named, agent, outsider, tracker):
    acts = [("POST", f"{named.address}:{verb}") for verb in ("pause", "resume", "replace-token")]
    acts += [(method, named.address) for method in ("GET", "PATCH", "DELETE")]

    for method, path in acts:
        assert refusal(outsider.request(method, path, json={})) == (404, "AGENT_NOT_FOUND")
    for method, path in [*acts, ("POST", "/api/agents"), ("POST", "/api/agents:resume")]:
        for caller in (named, agent):
            assert refusal(caller.request(method, path, json={})) == (403, "PERSON_REQUIRED")
    assert ok(outsider.get("/api/agents"))["agents"] == []


def test_a_new_token_and_key_keep_its_calls_and_idempotency_keys(
    api, named, person, tracker, echo, in_nyxid
):
    first, held = ok(named.write(tracker, idempotency_key="a")), hold_a_delete(named, tracker)
    [old_key] = in_nyxid()

    renewed = as_agent(api, ok(person.post(f"{named.address}:replace-token")))
    ok(person.patch(named.address, json={"user_service_ids": [tracker.id, echo.id]}))
    person.decide(held)

    assert refusal(named.get("/api/me")) == (401, "AGENT_TOKEN_INVALID")
    again = ok(renewed.write(tracker, idempotency_key="a"))
    assert (again["call_id"], again["replayed"]) == (first["call_id"], True)
    assert outcome(renewed.until(held)) == ("success", "applied")
    assert ok(renewed.read(echo))["status"] == "succeeded"
    assert [key["id"] == old_key["id"] for key in in_nyxid()] == [False]


def test_a_service_that_is_taken_away_gets_no_waiting_call(named, person, tracker):
    held = hold_a_delete(named, tracker)

    ok(person.patch(named.address, json={"user_service_ids": []}))
    person.decide(held)

    assert person.until(held)["effect"] == "not_applied"
    assert tracker.proxy_requests("DELETE") == []


def test_deleting_revokes_its_key_and_cancels_what_waits(named, person, tracker, in_nyxid):
    held = hold_a_delete(named, tracker)

    assert person.delete(named.address).status_code == 204

    assert (in_nyxid(), person.call(held)["status"]) == ([], "cancelled")
    assert refusal(named.get("/api/me")) == (401, "AGENT_TOKEN_INVALID")
    assert refusal(person.decide(held)) == (409, "APPROVAL_ALREADY_CLOSED")
    assert (ok(person.get("/api/agents"))["agents"], tracker.requests("DELETE")) == ([], [])
    assert make(person, name="Triage bot").status_code == 201


def test_a_key_that_nyxid_could_not_revoke_is_revoked_later(
    named, person, sandbox, owner, in_nyxid
):
    sandbox.fault(owner, f"/api-keys/{in_nyxid()[0]['id']}", status=503, json={})

    assert person.delete(named.address).json() == {"revocation_pending": True}
    assert (named.get("/api/me").status_code, len(in_nyxid())) == (401, 1)

    make(person)
    assert [key["allowed_service_ids"] for key in in_nyxid()] == [[]]


def test_a_key_whose_answer_was_lost_is_revoked(person, sandbox, owner, tracker, in_nyxid):
    sandbox.fault(owner, "/api-keys", drop=True, act=True)

    assert refusal(make(person, tracker)) == (503, "DURABLE_AUTHORIZATION_UNAVAILABLE")
    assert (in_nyxid(), ok(person.get("/api/agents"))["agents"]) == ([], [])


@pytest.mark.past_limit("AGENT_LIFETIME")
def test_an_expired_agent_is_refused_until_it_is_renewed(named, person, owner, tracker):
    key, now = AgentKey.objects.get(owner=owner.id), timezone.now()
    assert now - timedelta(minutes=5) < key.expires_at - limits.AGENT_LIFETIME < now
    AgentKey.objects.filter(pk=key.pk).update(expires_at=now, due_at=now)
    vault.keep_until(key.vault_name(key.pk), now)
    sweep_keys()

    assert refusal(named.read(tracker)) == (401, "AGENT_EXPIRED")
    assert ok(person.get(named.address))["status"] == "expired"

    ok(person.patch(named.address, json={"expires_at": None}))
    assert ok(named.read(tracker))["status"] == "succeeded"


@pytest.mark.past_limit("AGENT_NAME_CHARS", "AGENT_SERVICES")
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": " "}, "name"),
        ({"name": "a" * (limits.AGENT_NAME_CHARS + 1)}, str(limits.AGENT_NAME_CHARS)),
        ({"name": "Bot\u202e"}, "visible characters"),
        ({"name": "triage  BOT"}, "Another caller has this name"),
        ({"name": "The owner's browser"}, "Another caller has this name"),
        ({"user_service_ids": ["none"]}, "no service of yours"),
        ({"user_service_ids": ["a"] * (limits.AGENT_SERVICES + 1)}, str(limits.AGENT_SERVICES)),
        ({"expires_at": "2020-01-01T00:00:00Z"}, "future"),
        ({"services": []}, "services"),
    ],
)
def test_bad_settings_mint_no_key(named, person, in_nyxid, settings, cause):
    response = make(person, **settings)

    assert (response.is_client_error, cause in response.json()["message"]) == (True, True)
    assert len(in_nyxid()) == 1


@pytest.mark.past_limit("AGENTS_PER_OWNER")
def test_a_person_has_only_so_many_agents(named, person, monkeypatch):
    monkeypatch.setattr(limits, "AGENTS_PER_OWNER", 1)

    assert refusal(make(person)) == (409, "AGENT_LIMIT")


def test_a_caller_with_its_own_key_is_listed_and_can_be_named(api, agent, person, tracker):
    caller = ok(agent.get("/api/me"))["caller"]

    [listed] = ok(person.get("/api/agents"))["agents"]
    address = f"/api/agents/{listed['agent_id']}"
    ok(person.patch(address, json={"name": "Old script"}))

    assert (listed["caller"], listed["reaches_nyxid"]) == (caller, True)
    asked = f"/api/approvals/{hold_a_delete(agent, tracker)['approval_request_id']}"
    assert ok(person.get(asked))["requester"] == "Old script"
    for refused in (person.delete(address), person.post(f"{address}:replace-token")):
        assert refusal(refused) == (409, "AGENT_NOT_MANAGED")


def test_what_is_done_to_an_agent_is_audited(named, person, owner):
    person.patch(named.address, json={"name": "Sorter"})
    for verb in ("pause", "pause", "resume", "replace-token"):
        person.post(f"{named.address}:{verb}")
    person.delete(named.address)

    events = AuditEvent.objects.filter(caller=named.caller, actor=owner.id).order_by("id")
    assert " ".join(event.event.removeprefix("agent_") for event in events) == (
        "created token_issued renamed paused resumed token_replaced deleted"
    )
    assert str(Agent.objects.get(caller=named.caller)) == "Sorter"


def test_of_agents_made_at_once_under_one_name_one_is_made(api, stack, sandbox, owner):
    person = api(sandbox.token(owner), stack.url)

    with ThreadPoolExecutor() as pool:
        statuses = sorted(pool.map(lambda _: make(person).status_code, range(4)))

    assert statuses == [201, 409, 409, 409]
    assert len(keys_in_nyxid(api, sandbox, owner)) == 1


def test_nobody_named_to_approve_for_its_owner_gets_its_token(named, owner, approver):
    Approver.objects.create(account=owner.id, person=approver.subject)

    assert approver.post(f"{named.address}:replace-token").status_code == 404
