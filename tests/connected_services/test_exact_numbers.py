import base64
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connected_services import limits
from foundation.digests import digest
from foundation.text import compact_json, json_fits, json_text, parse_json
from tests.support.client import TOOLS, outcome, refusal
from tests.support.contracts import endpoint, parameter

LONG = "1.000000000000000001"
PRICES = f'[{{"n":1,"p":{LONG}}},{{"n":2,"p":1.0}},{{"n":3,"p":10.50}},{{"n":4,"p":0.1}}]'


def invoke(agent, service, members):
    """The arguments are written by hand, because json.dumps would round them."""
    arguments = f'{{"user_service_id": "{service.id}", {members}}}'
    return agent.post(f"{TOOLS}/nyxid_invoke_operation", content=arguments)


def pay(agent, service, amount, key="k"):
    call = f'"method": "POST", "relative_path": "/pay", "idempotency_key": "{key}"'
    return invoke(agent, service, f'{call}, "query": {{"q": {amount}}}, "body": [{amount}]')


def answer(service, content, content_type="application/json"):
    encoded = base64.b64encode(content).decode()
    service.fault(respond={"base64": encoded, "headers": {"content-type": content_type}})


@pytest.mark.parametrize("amount", [LONG, "10.50", "0.00001", "1e-400", "12345678901234567890123"])
def test_a_request_keeps_every_digit(agent, echo, amount):
    assert outcome(pay(agent, echo, amount)) == ("success", "applied")

    [sent] = echo.requests()
    assert (sent["query"], sent["body"]) == (f"q={amount}", f"[{amount}]")


def test_amounts_that_differ_in_their_last_digit_are_different_writes(agent, echo):
    pay(agent, echo, LONG)

    assert refusal(pay(agent, echo, "1.000000000000000002")) == (409, "tool_admission_conflict")
    assert len(echo.requests()) == 1


def test_an_approver_sees_every_digit_and_that_is_what_is_sent(agent, person, echo):
    person.add_rule("ask", methods=["POST"])
    receipt = pay(agent, echo, LONG).json()

    shown = person.get(f"/api/approvals/{receipt['approval_request_id']}").text
    person.decide(receipt)

    assert f'"body":[{LONG}]' in shown
    assert outcome(agent.until(receipt)) == ("success", "applied")
    assert echo.requests()[0]["body"] == f"[{LONG}]"


def test_a_schemas_bounds_see_every_digit(agent, echo):
    bounded = parameter("q", schema={"type": "number", "maximum": 1})
    echo.update(
        endpoints=[endpoint(parameters=[bounded, parameter("n", schema={"type": "integer"})])]
    )

    for query in (f'{{"q": {LONG}}}', f'{{"n": {LONG}}}'):
        call = f'"operation_id": "op-probe", "operation_arguments": {{"query": {query}}}'
        assert refusal(invoke(agent, echo, call))[1] == "NYXID_OPERATION_QUERY_PARAMETER_INVALID"


@pytest.mark.parametrize(
    ("select", "data"),
    [
        (None, PRICES),
        ("[0].p", LONG),
        ("[?p > `1`].n", "[1,3]"),
        (f"[?p == `{LONG}`].n", "[1]"),
        ("[?p == `10.5`].n", "[3]"),
        ("sort_by(@, &p)[].n", "[4,2,1,3]"),
        ("max([:2].p)", LONG),
        ("sum([].p)", "12.600000000000000001"),
        ("avg([:2].p)", "1.0000000000000000005"),
        ("[ceil([0].p), floor([0].p), abs(`-10.50`)]", "[2,1,10.50]"),
        (f"[to_string([0].p), to_number('{LONG}'), to_number('x')]", f'["{LONG}",{LONG},null]'),
    ],
)
def test_an_answer_keeps_every_digit(agent, echo, select, data):
    answer(echo, PRICES.encode())

    response = agent.read(echo, select=select, idempotency_key="kept")

    assert f'"data":{data},' in response.text
    assert f'"data":{data},' in agent.get(f"/api/calls/{response.json()['call_id']}").text


def test_mcp_keeps_every_digit(agent, echo):
    answer(echo, PRICES.encode())
    arguments = {"user_service_id": echo.id, "method": "GET", "relative_path": "/prices"}
    params = {"name": "nyxid_invoke_operation", "arguments": arguments}

    response = agent.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        headers={"Accept": "application/json, text/event-stream"},
    )

    result = json.loads(response.text, parse_float=Decimal)["result"]
    assert result["structuredContent"]["data"][0]["p"] == Decimal(LONG)
    assert LONG in result["content"][0]["text"]


@pytest.mark.past_limit("SUM_DIGITS")
def test_a_sum_is_not_rounded_to_fit(agent, echo):
    answer(echo, f"[1, 1e-{limits.SUM_DIGITS}]".encode())

    projection = agent.read(echo, select="sum(@)").json()

    assert projection["error_code"] == "SELECT_FAILED"
    assert f"more than {limits.SUM_DIGITS} digits" in projection["error_message"]


@pytest.mark.parametrize("charset", ["ISO-8859-1", "windows-1252", "utf-16", "UTF-8"])
@pytest.mark.parametrize("data", [{"name": "Zoë"}, "Zoë"], ids=["json", "text"])
def test_an_answer_is_read_in_its_declared_charset(agent, echo, charset, data):
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    answer(echo, text.encode(charset), f"text/plain; charset={charset}")

    assert agent.read(echo).json()["data"] == data


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_that_a_double_holds_has_that_doubles_digest(number):
    """Which is what was stored for it when every number was a double."""
    padded = f"{Decimal(repr(number)):f}".removesuffix(".0")
    padded += "00" if "." in padded else ".00"

    assert digest("r", parse_json(padded)) == digest("r", number)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


@given(
    JSON,
    st.from_regex(r"-?(0|[1-9][0-9]{0,25})\.[0-9]{1,25}([eE][+-]?[0-9]{1,2})?", fullmatch=True),
)
def test_json_is_written_as_it_was_read(value, number):
    text = f"[{json.dumps(value, ensure_ascii=False, separators=(',', ':'))},{number}]"
    size = len(text.encode())

    assert compact_json(parse_json(text)).decode() == text
    assert json_fits(parse_json(text), size)
    assert not json_fits(parse_json(text), size - 1)
    assert json_text(value, indent=2) == json.dumps(value, ensure_ascii=False, indent=2)
