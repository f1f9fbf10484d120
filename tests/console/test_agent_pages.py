import json
import tomllib
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from connected_services import vault
from connected_services.models import Agent, AgentKey, VaultEntry
from console import limits
from tests.support.client import refusal
from tests.support.pages import PHONE, scrolls_sideways
from tests.support.schedules import keys_in_nyxid
from tests.support.skills import Ornn
from tests.support.studio import ok

AGENTS = "/admin/connected_services/agent/"


def page_of(agent):
    return Agent.objects.get(caller=agent.caller).get_absolute_url()


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_a_person_makes_an_agent_and_sees_its_token_once(
    browse, api, sandbox, owner, tracker, echo, device
):
    Ornn(sandbox, owner)
    page = browse(owner, AGENTS, **device)
    page.get_by_role("link", name="New agent").click()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(1)
    expect(page.get_by_label("ornn")).to_be_checked()
    page.get_by_label("Name").fill("<b>Triage</b>")
    page.get_by_label(tracker.label).check()

    page.get_by_role("button", name="Make the agent").dblclick()

    token = page.locator("#token .id").inner_text()
    _, desktop, codex, cursor, _, code, _ = page.locator("#set-up pre").all_text_contents()
    assert all(token in json.dumps(json.loads(each)) for each in (desktop, cursor, code))
    assert token in str(tomllib.loads(codex))
    assert (scrolls_sideways(page), len(keys_in_nyxid(api, sandbox, owner))) == (False, 1)
    assert (api(token).read(tracker).status_code, api(token).read(echo).status_code) == (200, 404)
    page.reload()
    expect(page.locator("#today")).to_contain_text("Today: 1 call")
    expect(page.locator("h1")).to_have_text("<b>Triage</b>")
    assert token not in page.content()


def test_pausing_one_and_all(browse, owner, named, agent, tracker):
    ok(agent.get("/api/me"))
    page = browse(owner, AGENTS, **PHONE)
    expect(page.locator("#others")).to_contain_text("Can reach NyxID directly")
    expect(page.locator("#managed")).not_to_contain_text("NyxID")

    page.locator("#others").get_by_role("button", name="Pause").dblclick()
    expect(page.locator("#others")).to_contain_text("Paused")
    assert (agent.read(tracker).status_code, named.read(tracker).status_code) == (403, 200)

    page.get_by_role("button", name="Pause all agents").click()
    expect(page.locator("#managed")).to_contain_text("Paused")
    assert (refusal(named.read(tracker)), scrolls_sideways(page)) == ((403, "AGENT_PAUSED"), False)

    page.goto("/admin/")
    page.get_by_role("button", name="Resume all").click()
    expect(page.locator("#managed")).to_contain_text("Active")
    assert (agent.read(tracker).status_code, named.read(tracker).status_code) == (403, 200)


def test_renaming_keeps_its_key_and_services_that_this_sign_in_lacks(
    browse, api, sandbox, owner, named, tracker, echo
):
    before = keys_in_nyxid(api, sandbox, owner)
    page = browse(owner, page_of(named), services=[echo])
    expect(page.get_by_label("not granted to this sign-in")).to_be_checked()

    page.get_by_label("Name").fill("Sorter")
    page.get_by_role("button", name="Save").click()

    expect(page.locator("h1")).to_have_text("Sorter")
    assert keys_in_nyxid(api, sandbox, owner) == before


def test_a_stale_form_gives_back_no_service_unasked(browse, owner, named, person, tracker):
    page = browse(owner, page_of(named))
    ok(person.patch(named.address, json={"user_service_ids": []}))

    page.get_by_label("Name").fill("Sorter")
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_role("alert")).to_contain_text("changed while your page was open")
    assert named.read(tracker).status_code == 404


def test_replacing_its_token_then_deleting_it(browse, api, sandbox, owner, named):
    page = browse(owner, page_of(named))
    page.get_by_text("Lost its token").click()
    page.get_by_role("button", name="Replace its token").dblclick()
    renewed = api(page.locator("#token .id").inner_text())
    assert (named.get("/api/me").status_code, renewed.get("/api/me").status_code) == (401, 200)

    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Yes, delete it").dblclick()

    expect(page.locator(".messagelist")).to_contain_text("its NyxID key is revoked")
    assert (renewed.get("/api/me").status_code, keys_in_nyxid(api, sandbox, owner)) == (401, [])


def test_another_person_cannot_see_or_pause_it(visit, sandbox, named):
    outsider, page = visit(sandbox.user("Outsider")), page_of(named)

    assert "Triage bot" not in outsider.read_page(AGENTS)
    for action in ("change", "pause", "token", "delete"):
        assert outsider.post(page.replace("change", action)).status_code == 404
    assert named.get("/api/me").is_success


def test_it_can_be_paused_while_nyxid_is_down(visit, sandbox, owner, named):
    visitor, page = visit(owner), page_of(named)
    sandbox.fault(owner, "/keys", times=None, status=503, json={})

    assert "Paused" in visitor.submit(page.replace("change", "pause")).text
    refused = visitor.submit(page, name="Sorter", last_day="2100-01-01")
    assert "Nothing was saved" in refused.text


@pytest.mark.past_limit("TOKEN_HANDOVER")
def test_a_token_that_nobody_collects_is_dropped(visit, owner, named):
    visitor, page = visit(owner), page_of(named)
    visitor.post(page.replace("change", "token"))

    kept = VaultEntry.objects.get(name__endswith=f"token-for:{owner.id}")
    vault.keep_until(kept.name, kept.expires_at - limits.TOKEN_HANDOVER)

    assert 'id="token"' not in visitor.read_page(page)


def test_the_inbox_warns_of_an_agents_last_days(visit, owner, named):
    visitor, now = visit(owner), timezone.now()
    assert "Triage bot" not in visitor.read_page("/admin/")

    keys = AgentKey.objects.filter(owner=owner.id)
    keys.update(created_at=now - timedelta(days=360), expires_at=now + timedelta(days=5))

    assert "Triage bot" in visitor.read_page("/admin/")
