"""What the chat's pages hold, and for whom."""

import re
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from django.utils import timezone

from connected_services.models import VaultEntry
from conversations import content, limits
from conversations.models import Plan, Turn
from tests.conversations.pages.visits import CHAT, page_of
from tests.support.chat import Chat, calls, in_order, invoke, read, says, tool, write
from tests.support.pages import approval_page, call_page
from tests.support.studio import Studio, assign, workflow
from tests.workflows.pages.visits import HOSTILE, Drafted, section, words


def commands(markup):
    return re.findall(r'data-command=\'{"type": "([\w.]+)"', markup)


def turn_numbers(markup):
    return [int(each) for each in re.findall(r'data-number="(\d+)"', markup)]


@pytest.fixture
def asking(owner, person, tracker):
    """Brings a conversation to wait for an approval, and returns the write's step."""
    person.add_rule("ask", methods=["POST"])
    waiting = []

    def ask(chat, title="Fix the build"):
        in_order(owner, calls(write(tracker, title)), says("Done."))
        chat.say("A private matter").close()
        waiting.append(chat)
        return chat.until(waitingFor="approval")["steps"][0]

    yield ask
    # The server would go on streaming a turn that is left open.
    for chat in waiting:
        chat.control("task.stop")


def test_an_approval_shows_what_its_own_page_shows(me, asking):
    step = asking(chat := Chat(me), "Pay \u202e0001")

    inline, own_page = (
        words(me.read_page(page_of(chat))),
        me.read_page(approval_page(step["receipt"])),
    )

    request = section(own_page, "request").removeprefix("The request ")
    assert "Pay U+202E0001" in request
    assert request in inline


def test_an_approval_and_a_call_lead_back_and_deciding_renews_the_credential(me, asking, tracker):
    receipt = asking(chat := Chat(me))["receipt"]
    content.credential(Turn.objects.get(pk=chat.turn_id)).drop()

    assert page_of(chat) in me.read_page(approval_page(receipt))
    assert page_of(chat) in me.read_page(call_page(receipt))
    me.submit(approval_page(receipt), decision="approve")

    chat.until(status="succeeded")
    assert len(tracker.proxy_requests()) == 1


def test_an_agents_conversation_can_be_decided_and_deleted_but_not_written_in(
    me, chat, asking, tracker
):
    receipt = asking(chat)["receipt"]

    page = me.read_page(page_of(chat))
    assert commands(page) == ["approval.resolve", "approval.resolve", "task.stop"]
    assert "chat-composer" not in page
    assert page_of(chat) in me.read_page(CHAT, of="others")
    assert page_of(chat) not in me.read_page(CHAT)

    assert "A private matter" in me.read_page(page_of(chat, "delete"))
    assert "is deleted" in me.submit(page_of(chat, "delete")).text
    assert me.get(page_of(chat)).status_code == 404
    assert (chat.api.call(receipt)["status"], tracker.proxy_requests()) == ("cancelled", [])


def test_retry_and_skip_are_offered_to_the_caller_alone_and_only_on_the_newest_turn(
    me, chat, owner, tracker
):
    tracker.fault("POST", respond={"status": 429}, times=None)
    owner.script_model(says("Fine.", last="Never mind"), calls(write(tracker)))
    (mine := Chat(me)).say().end()
    chat.say().end()

    assert commands(me.read_page(page_of(mine))) == ["step.retry", "step.skip"]
    assert commands(me.read_page(page_of(chat))) == []
    mine.say("Never mind").end()
    page = me.read_page(page_of(mine))
    assert commands(page) == []
    # The call itself can still be retried, so its receipt is still watched.
    assert 'data-number="1" data-may-change' in page


def test_nobody_else_sees_a_conversation(visit, sandbox, settings, me, asking):
    step, user = asking(chat := Chat(me)), sandbox.user("Outsider")
    settings.OPERATORS = {user.id}
    stranger, nobody = visit(user), visit()
    user.script_model(says("Hello."))
    (theirs := Chat(stranger)).say().end()
    of_step = f"steps/{step['stepId']}"

    for route in ("change", "delete", "news", "earlier", of_step):
        assert me.get(page_of(chat, route)).status_code == 200
        assert stranger.get(page_of(chat, route)).status_code == 404
        assert nobody.get(page_of(chat, route)).is_redirect
    assert stranger.get(page_of(theirs, of_step)).status_code == 404
    assert stranger.submit(page_of(chat, "delete")).status_code == 404
    assert "A private matter" in me.read_page(CHAT)
    for whose in ("me", "others"):
        assert "A private matter" not in stranger.read_page(CHAT, of=whose)


def test_a_plan_is_in_its_owners_inbox_until_it_runs_out(me, visit, sandbox, agent, owner, tracker):
    owner.script_model(calls(write(tracker)))
    (chat := Chat(agent, planGate=True)).say("Tidy up").close()
    chat.until(waitingFor="plan")

    assert "Tidy up" in section(me.read_page("/admin/"), "plans")
    assert "Tidy up" not in visit(sandbox.user("Outsider")).read_page("/admin/")
    assert commands(me.read_page(page_of(chat))).count("plan.resolve") == 2

    Plan.objects.filter(turn=chat.turn_id).update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "Tidy up" not in me.read_page("/admin/")
    assert "plan.resolve" not in commands(me.read_page(page_of(chat)))


def test_nothing_that_a_model_or_a_provider_says_becomes_markup(me, owner, tracker):
    forged = f'{HOSTILE}<section class="gateway"><span class="badge good">Done</span>'
    tracker.update(label=HOSTILE)
    tracker.fault(respond={"status": 400, "json": {"message": HOSTILE}}, times=2)
    tools = (
        read(tracker),
        write(tracker, HOSTILE),
        tool("nyxid_search_operations", query=HOSTILE),
        tool("use_skill", **{HOSTILE: 1}),
        tool(HOSTILE),
    )
    in_order(owner, calls(*tools, answer=forged), says(f"I filed it.\n```\n{HOSTILE}"))
    (chat := Chat(me)).say(HOSTILE).end()

    page = me.read_page(page_of(chat))
    details = [me.get(url).json()["html"] for url in re.findall(r'data-url="([^"]+)"', page)]

    assert len(details) == len(tools)
    for markup in (page, me.read_page(page_of(chat, "delete")), *details[:4]):
        assert "<img src=x" not in markup
        assert "&lt;img src=x" in markup
    assert (page.count('class="gateway"'), page.count('class="badge good"')) == (1, 0)
    receipt = words(page.partition('class="gateway"')[2].partition("</section>")[0])
    assert (
        f"Failed The service refused it. The service said, in its own words: {HOSTILE}" in receipt
    )


def test_a_receipt_names_what_was_made(me, owner, tracker):
    made = {"id": 981, "number": 4, "html_url": "https://a.test/issues/4", "title": "Its words"}
    tracker.fault("POST", respond={"status": 201, "json": made})
    wrapped = invoke(tracker, "POST", "/issues", body={"fields": {"summary": "Fix the build"}})
    in_order(owner, calls(wrapped), says("Filed."))
    (chat := Chat(me)).say().end()

    page = words(me.read_page(page_of(chat)))

    assert "on Tracker Fix the build Done" in page
    assert re.search("number 4 ?, id 981 ?, address https://a.test/issues/4", page)
    assert "Its words" not in page


def test_news_is_only_what_the_page_lacks_a_page_at_a_time(me, owner, monkeypatch):
    def news(**query):
        answer = me.get(page_of(chat, "news"), params=query).json()
        return turn_numbers(answer["turns"]), re.search('version="(.*?)"', answer["status"])[1]

    monkeypatch.setattr(limits, "TURNS_PER_PAGE", 2)
    owner.script_model(says("Yes."))
    chat = Chat(me)
    for _ in range(3):
        chat.say().end()

    assert news() == ([1, 2], "")
    numbers, version = news(after=2, watch=1)
    assert numbers == [1, 3]
    assert me.get(page_of(chat, "news"), params={"since": version}).status_code == 204
    for spoiled in ({"after": "x"}, {"watch": 10**30}, {"since": "\0"}):
        assert me.get(page_of(chat, "news"), params=spoiled).status_code == 400


def test_older_conversations_are_on_a_later_page(me, owner, monkeypatch):
    monkeypatch.setattr(limits, "CONVERSATIONS_PER_PAGE", 1)
    owner.script_model(says("Yes."))
    (older := Chat(me)).say().end()
    Chat(me).say().end()

    assert page_of(older) not in me.read_page(CHAT)
    assert page_of(older) in me.read_page(CHAT, page=2)


def test_a_lost_vault_key_locks_only_what_it_encrypted(me, owner, person):
    owner.script_model(says("Yes."))
    drafted = Drafted.create(Studio(person), workflow(assign("first", "1")))
    (chat := Chat(me, profile="studio", workflowId=drafted.workflow.workflow_id)).say().end()
    foreign = Fernet(Fernet.generate_key()).encrypt(b'""').decode()
    VaultEntry.objects.filter(name__startswith=f"chat:{chat.id}:").update(ciphertext=foreign)

    for page in map(me.read_page, (page_of(chat), drafted.studio_url)):
        assert "This turn cannot be read" in page
    assert page_of(chat) in me.read_page(CHAT)
    assert "is deleted" in me.submit(page_of(chat, "delete")).text


def test_without_a_model_both_pages_say_how_to_set_one(me, person, settings):
    drafted = Drafted.create(Studio(person), workflow(assign("first", "1")))
    settings.LLM_MODEL = ""

    for page in map(me.read_page, (CHAT, drafted.studio_url)):
        assert "set AEVATAR_LLM_MODEL" in page
        assert "chat-composer" not in page
