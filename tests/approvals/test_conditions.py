"""A rule's `when` sees the call, in any encoding, and fails safe."""

import random

import pytest

from approvals.policy import Undecidable
from connected_services.admission import bodies
from connected_services.proto.contracts_pb2 import ProxyRequest
from connected_services.when.request import InspectedRequest
from console.pages.simple_conditions import TESTS, SimpleCondition, recognise
from foundation.limits import ARGUMENT_DEPTH, CACHED_RECORDS
from foundation.media_types import FORM, JSON, MULTIPART
from foundation.text import parse_json
from tests.support.client import refusal

LARGE = "body.amount > `100`"
DENIED = (403, "POLICY_DENIED")
IN_DOUBT = None


def pay(agent, service, body, content_type=JSON, **arguments):
    headers = {"Content-Type": content_type}
    return agent.write(service, path="/payments", body=body, headers=headers, **arguments)


def answer(condition, body=None, content_type=JSON, brackets=False, **request):
    built = ProxyRequest(**{"method": "POST", "path": "/payments"} | request)
    if body is not None:
        built.headers["content-type"] = content_type
        bodies.attach(built, body, bodies.Lookups(brackets_lists=lambda *_: brackets))
    try:
        return InspectedRequest(built).meets(condition)
    except Undecidable:
        return IN_DOUBT


@pytest.mark.parametrize("content_type", [JSON, FORM, MULTIPART])
def test_it_sees_the_amount_in_every_encoding(agent, person, echo, content_type):
    person.add_rule("deny", methods=["POST"], when=LARGE)

    assert pay(agent, echo, {"amount": 100}, content_type).json()["status"] == "success"
    assert refusal(pay(agent, echo, {"amount": 100.01}, content_type)) == DENIED
    assert len(echo.proxy_requests()) == 1


@pytest.mark.parametrize("body", [{}, {"amount": "5"}, {"amount": None}, {"amount": [5]}, [5]])
def test_doubt_matches_an_ask_and_no_allow(agent, person, echo, body):
    person.add_rule("allow", when="!(body.amount > `100`)")
    person.add_rule("ask", when=LARGE)

    asked = pay(agent, echo, body).json()

    why = person.get(f"/api/approvals/{asked['approval_request_id']}").json()["why"]
    assert f"when {LARGE}, which may include this one: " in why
    assert echo.proxy_requests() == []


def test_an_ask_in_doubt_escapes_no_later_deny(agent, person, echo):
    person.add_rule("ask", when="body.amount < `100`")
    person.add_rule("deny")
    small = pay(agent, echo, {"amount": 5}).json()
    person.decide(small, standing={"seconds": 3600, "calls": 5}).raise_for_status()
    assert agent.until(small)["status"] == "success"

    assert refusal(pay(agent, echo, {"amount": "5000"})) == DENIED
    assert len(echo.proxy_requests()) == 1


def test_it_sees_a_reads_query_and_a_typed_calls_values(agent, person, tracker):
    person.add_rule("deny", methods=["GET"], when="query.state == 'closed'")
    person.add_rule("deny", methods=["POST"], when="contains(body.title, 'secret')")

    assert agent.read(tracker, query={"state": "open"}).status_code == 200
    assert refusal(agent.read(tracker, query={"state": "closed"})) == DENIED
    assert refusal(agent.typed(tracker, "create_issue", {"body": {"title": "A secret"}})) == DENIED
    assert len(tracker.proxy_requests()) == 1


def test_an_edited_rule_counts_at_once(agent, person, echo):
    rule = person.add_rule("deny", when=LARGE)
    assert refusal(pay(agent, echo, {"amount": 200})) == DENIED

    person.patch(f"/api/policy-rules/{rule['id']}", json={"when": "body.amount > `300`"})

    assert pay(agent, echo, {"amount": 200}).json()["status"] == "success"


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("body.amount >", "Incomplete expression"),
        ("amount > `100`", "no “amount”"),
        ('body.state == "open"', "no “open”"),
        ("body.urgent == true", "no “true”"),
        ("body.amount > '100'", "only numbers"),
        ("length(body.items)", "neither true nor false"),
        ("body.items[?price > `5`]", "neither true nor false"),
        ("`true`", "reads nothing"),
        ("!body.urgent", "brackets"),
        ("method == 'POST' && @.body.force == `true`", "no “@”"),
        ("query.\"filter[state]\" == 'open'", "as filter.state"),
        (SimpleCondition("items[].gift", "given").expression(), "no field is called “items[]”"),
        ("large(body)", "no function"),
        ("body." + "a" * 1024, "longer than"),
    ],
)
def test_a_bad_condition_is_refused_when_saved(person, condition, cause):
    response = person.post("/api/policy-rules", json={"decision": "ask", "when": condition})

    assert response.status_code == 400
    assert cause in response.text


@pytest.mark.parametrize(
    ("condition", "body"),
    [
        ("body.amount > `100` || method == 'GET'", {"amount": "1e9"}),
        ("length(body.items[?price > `100`]) > `0`", {"items": [{"price": 1}, {"price": "200"}]}),
        ("body.day > body.other", {"day": "b", "other": "a"}),
        (LARGE, {"amount": True}),
        (LARGE, {"amount": 5, "Amount": 5000}),
        ("body.force == `true`", {"force": "true"}),
        ("body.force == `true`", {"force": 1}),
        ("body.force == `true`", [{"force": True}]),
        ("body.state == 'closed'", {"state": "CLOSED "}),
        ("body.state == 'closed'", {"state": ["open", "closed"]}),
        ("contains(`[7, 8]`, body.team)", {"team": "7"}),
        ("!(body.items[?price > `100`])", {"items": {"0": {"price": 200}}}),
        ("body.title", {"title": "Yes"}),
        ("ends_with(body.to, '@rival.test')", {"to": "ann@RIVAL.test"}),
        ("contains(body.title, 'secret')", {"title": "A Secret"}),
        ("body.force == `true`", {"$file": {"name": "a.json", "text": '{"force": true}'}}),
    ],
)
def test_what_a_server_could_read_otherwise_is_in_doubt(condition, body):
    assert answer(condition, body) is IN_DOUBT


@pytest.mark.parametrize(
    "text", ["amount=5&amount=5000", "amount=5&amount[a]=1", "a=1;amount=5", "amount=%2B5", "a[=1"]
)
def test_an_ambiguous_form_is_in_doubt(text):
    assert answer(LARGE, text, FORM) is IN_DOUBT


def test_a_form_nested_too_deeply_is_in_doubt():
    assert answer(LARGE, "amount=5&a" + "[a]" * ARGUMENT_DEPTH + "=1", FORM) is IN_DOUBT


def test_other_ways_to_say_the_same_are_seen():
    assert answer("body.force == `true`", '{"force": true}', "text/plain") is True
    assert answer("body.force == `true`", "<force>true</force>", "text/xml") is IN_DOUBT
    assert answer("body.force == `true`", query="force=true") is IN_DOUBT
    assert answer("query.force == `true`", {"force": True}) is IN_DOUBT
    assert answer("starts_with(path, '/admin')", path="/%41dmin") is IN_DOUBT
    assert answer("starts_with(path, '/repos/')", path="/repos/Acme") is True


def test_a_field_in_the_other_part_is_in_doubt_unless_it_is_read_there_too():
    forced = "body.force == `true`"
    assert answer(f"{forced} || query.mode == 'x'", query="force=true") is IN_DOUBT
    assert answer(forced, query="Force=true") is IN_DOUBT
    assert answer(f"{forced} || query.force == `true`", query="force=false") is False


@pytest.mark.parametrize(
    ("text", "content_type"),
    [
        ('\ufeff{"amount":1,"x":"&amount=5000&"}', FORM),
        ('{"amount":5000,"amount":1}', "text/plain"),
    ],
)
def test_a_body_with_two_readings_hides_no_amount(agent, person, echo, text, content_type):
    person.add_rule("deny", when=LARGE)

    assert refusal(pay(agent, echo, text, content_type)) == DENIED
    assert echo.proxy_requests() == []


def test_a_missing_field_can_be_tested_for():
    assert answer(f"body.amount != `null` && {LARGE}", {"note": "x"}) is False
    assert answer("body.force == `true`") is False


def test_amounts_are_exact():
    assert answer(LARGE, parse_json('{"amount": 100.000000000000000001}')) is True
    assert answer(LARGE, "amount=100.000000000000000001", FORM) is True


CONDITIONS = [
    LARGE,
    "body.amount == `100`",
    "body.zip == '12345'",
    "starts_with(body.zip, '1')",
    "body.urgent",
    "!(body.urgent)",
    "body.urgent == `false` && body.customer.country != 'DE'",
    "sum(body.items[].price) >= `150.5`",
    "max(body.items[].price) > `99`",
    "max_by(body.items, &price).price == `100`",
    "length(body.items[?price > `50`]) > `1`",
    "body.labels[0] == 'bug'",
    "body.labels == ['bug']",
    "contains(body.labels, 'ops')",
    "join(',', body.labels) == 'bug,ops'",
    "contains(`[100, 7]`, body.amount)",
    "type(body.amount) == 'number'",
]


@pytest.mark.parametrize("seed", range(5))
def test_every_encoding_gives_the_same_answer(seed):
    chance = random.Random(seed)
    amounts = [7, 50.5, 100, 100.25, 9]
    for _ in range(20):
        body = {
            "amount": chance.choice(amounts),
            "zip": chance.choice(["12345", "01234", "AB1"]),
            "urgent": chance.choice([True, False]),
            "customer": {"country": chance.choice(["DE", "FR"])},
            "items": [{"price": chance.choice(amounts)} for _ in range(chance.randint(1, 12))],
            "labels": ["bug", "ops"][: chance.randint(1, 2)],
        }
        for condition in CONDITIONS:
            expected = answer(condition, body)
            assert expected is not IN_DOUBT, condition
            for encoding in ((FORM, False), (FORM, True), (MULTIPART, False)):
                assert answer(condition, body, *encoding) is expected, (condition, body, encoding)


@pytest.mark.past_limit("CACHED_RECORDS")
def test_more_conditions_than_are_kept_parsed_are_all_right():
    request = InspectedRequest(ProxyRequest(method="GET", query="n=7"))

    met = [n for n in range(CACHED_RECORDS + 8) if request.meets(f"query.n == `{n}`")]

    assert met == [7]


@pytest.mark.parametrize("seed", range(5))
def test_the_forms_conditions_mean_what_was_typed(seed):
    chance = random.Random(seed)
    for _ in range(50):
        name = chance.choice(["to", "reply-to", "to address", "größe"])
        value = "x" + "".join(chance.choices("a'`\\\" {}|)", k=chance.randint(0, 6))) + "x"
        for test, holds in {"eq": True, "ne": False, "contains": True, "not_ends": False}.items():
            expression = SimpleCondition(name, test, value).expression()
            assert answer(expression, {name: value}) is holds, expression
            assert not (found := recognise(expression)) or found.expression() == expression
    for test in TESTS:
        simple = SimpleCondition("query.a-b", test, "5" if "{value}" in TESTS[test][1] else "")
        assert recognise(simple.expression()) == simple
