"""A further `select` uses the answer that an earlier one read."""

from datetime import timedelta

import pytest

from connected_services import limits, vault
from connected_services.models import AuditEvent, KeptAnswer, VaultEntry
from tests.support.client import refusal
from tests.support.waiting import wait_until

TEXT = "".join(f"line {n}\n" for n in range(20_000))
NOT_KEPT = (409, "ANSWER_NOT_KEPT")


@pytest.fixture(autouse=True)
def _large_answer(echo):
    echo.fault(respond={"json": {"name": "a-private-name", "text": TEXT}}, times=100)


@pytest.fixture
def first(agent, echo):
    return agent.read(echo, outline=True).json()


def again(agent, read, select="name", **arguments):
    return agent.tool(
        "invoke_operation", {"from_call": read["call_id"], "select": select, **arguments}
    )


def stored(read):
    return VaultEntry.objects.filter(name__startswith=f"answer:{read['call_id']}")


def test_a_long_text_is_read_in_slices_with_one_request(agent, echo, first):
    starts = range(0, len(TEXT), 13_000)

    slices = [again(agent, first, f"substring(text, `{n}`, `{n + 13_000}`)").json() for n in starts]

    assert ("".join(each["data"] for each in slices), len(echo.proxy_requests())) == (TEXT, 1)
    assert not first["replayed"]
    assert "`from_call`" in first["next_action"]
    for each in slices:
        assert (each["replayed"], each["kept_answer"]) == (True, first["kept_answer"])
        assert each["next_action"].startswith("Nothing was read now")
    reuses = AuditEvent.objects.filter(call_id=first["call_id"], event="answer_reused")
    assert reuses.count() == len(slices)
    assert (
        [entry for entry in stored(first) if "a-private-name" not in entry.ciphertext]
        == list(stored(first))
        != []
    )


@pytest.mark.parametrize("select", ["text", "from_base64(text)"])
def test_a_select_that_failed_can_be_corrected(agent, echo, select):
    failed = agent.read(echo, select=select, idempotency_key="k").json()

    corrected = again(agent, failed).json()

    assert failed["error_code"]
    assert (corrected["status"], corrected["error_code"], corrected["data"]) == (
        "succeeded",
        None,
        "a-private-name",
    )
    assert (agent.call(failed)["error_code"], len(echo.requests())) == (failed["error_code"], 1)


def test_the_largest_result_is_within_the_limit(agent, echo):
    echo.clear_faults()
    echo.fault(respond={"text": "x" * 20_000})
    read = agent.read(echo, select="@").json()

    responses = [
        again(agent, read, f"substring(@, `0`, `{n}`)") for n in range(14_000, 16_400, 100)
    ]

    assert {each.json()["status"] for each in responses} == {"succeeded", "retry_required"}
    assert max(len(each.content) for each in responses) <= limits.PROJECTION_BYTES


def test_a_plain_read_neither_keeps_nor_uses_an_answer(agent, echo, first):
    plain = agent.read(echo).json()

    assert (plain["status"], "kept_answer" in plain) == ("retry_required", False)
    assert refusal(again(agent, plain)) == NOT_KEPT
    assert refusal(again(agent, first, select=None)) == (400, "invalid_arguments")
    assert not agent.read(echo, select="name").json()["replayed"]
    assert len(echo.requests()) == 3


def test_an_error_is_not_kept(agent, tracker):
    assert refusal(again(agent, agent.read(tracker, "/missing", select="@").json())) == NOT_KEPT


def test_a_request_beside_it_must_be_the_same_read(agent, echo, tracker, first):
    same = {"user_service_id": echo.id, "method": "GET", "relative_path": "/issues"}

    assert again(agent, first, **same).json()["replayed"]
    assert again(agent, first, service_slug=echo.slug).json()["replayed"]
    for other in (
        same | {"query": {"page": 2}},
        same | {"method": "POST"},
        {"user_service_id": tracker.id},
    ):
        assert refusal(again(agent, first, **other)) == (400, "invalid_arguments")
    assert (len(echo.requests()), tracker.requests()) == (1, [])


def test_no_other_caller_can_use_it(api, sandbox, owner, echo, person, outsider, first):
    for other in (api(sandbox.key(owner, services=[echo])), person, outsider):
        assert refusal(again(other, first)) == (404, "CALL_NOT_FOUND")


@pytest.mark.parametrize(
    ("decision", "code"), [("deny", "POLICY_DENIED"), ("ask", "ANSWER_NEEDS_APPROVAL")]
)
def test_a_new_rule_binds_it(agent, person, owner, echo, first, decision, code):
    person.add_rule(decision, user_service_id=echo.id)

    assert refusal(again(agent, first)) == (403, code)
    assert again(agent, first, dry_run=True).json()["decision"] == decision
    assert (
        AuditEvent.objects.filter(owner=owner.id, code=code, user_service_id=echo.id).count() == 1
    )
    assert len(echo.requests()) == 1


def test_an_approved_read_is_not_asked_about_again(agent, person, echo):
    person.add_rule("ask")
    asked = agent.read(echo, select="length(text)").json()
    assert refusal(again(agent, asked)) == NOT_KEPT
    person.decide(asked).raise_for_status()
    wait_until(lambda: agent.call(asked)["data"])

    assert (again(agent, asked).json()["data"], len(echo.requests())) == ("a-private-name", 1)


def test_a_paused_agent_is_refused(named, person, tracker):
    read = named.read(tracker, select="@").json()
    assert again(named, read, "@").json()["data"] == read["data"]

    person.post(f"{named.address}:pause").raise_for_status()

    assert refusal(again(named, read)) == (403, "AGENT_PAUSED")


def test_it_goes_with_the_account(agent, echo, first):
    echo.update(is_active=False)

    assert refusal(again(agent, first)) == (404, "operation_not_visible")


def test_it_takes_nothing_from_a_budget(agent, person, echo):
    person.add_rule("deny", over={"calls": 1, "seconds": 3600})
    read = agent.read(echo, outline=True).json()

    assert [again(agent, read).status_code, agent.read(echo).status_code] == [200, 403]


@pytest.mark.past_limit("KEPT_ANSWER_LIFETIME")
def test_it_expires(agent, echo, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_ANSWER_LIFETIME", timedelta(0))
    read = agent.read(echo, outline=True).json()

    assert refusal(again(agent, read)) == NOT_KEPT
    vault.drop_expired()
    assert not stored(read).exists()


@pytest.mark.past_limit("KEPT_ANSWERS", "KEPT_ANSWER_BYTES")
@pytest.mark.parametrize(
    ("limit", "value"), [("KEPT_ANSWERS", 2), ("KEPT_ANSWER_BYTES", 3 * len(TEXT))]
)
def test_a_callers_oldest_answer_gives_way(agent, echo, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)

    reads = [agent.read(echo, outline=True).json() for _ in range(3)]

    assert [again(agent, read).status_code for read in reads] == [409, 200, 200]
    assert not stored(reads[0]).exists()


@pytest.mark.past_limit("ALL_KEPT_ANSWER_BYTES")
def test_a_full_site_keeps_no_more_and_drops_nobodys(agent, person, echo, first, monkeypatch):
    held = sum(KeptAnswer.objects.values_list("size", flat=True))
    monkeypatch.setattr(limits, "ALL_KEPT_ANSWER_BYTES", held)

    read = person.read(echo, select="name").json()

    assert (read["data"], "kept_answer" in read) == ("a-private-name", False)
    assert again(agent, first).json()["data"] == "a-private-name"
