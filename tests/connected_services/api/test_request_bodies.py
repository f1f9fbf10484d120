import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent_tools.services.tool_set import TOOL_SET
from connected_services import limits
from foundation.limits import ARGUMENT_DEPTH
from tests.support.client import TOOLS, refusal
from tests.support.contracts import refused_unsent

INVENTORY, INVOKE = f"{TOOLS}/nyxid_service_inventory", f"{TOOLS}/nyxid_invoke_operation"
ODD_VALUES = st.sampled_from(
    [None, True, -1, 1.0, 1e300, 10**30, "", " ", "\x00", "文" * 300, [], [None], {}, {"": {}}]
)


def write_of(service, body):
    start = {"user_service_id": service.id, "method": "POST", "relative_path": "/a"}
    return json.dumps(start).encode()[:-1] + b', "dry_run": true, "body": ' + body + b"}"


def test_a_body_needs_no_content_type_and_may_be_left_out(agent):
    form = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "text/html"}

    assert len(agent.post(INVENTORY).json()["instances"]) == 2
    narrowed = agent.post(INVENTORY, content=b'{"query": "echo"}', headers=form)
    assert len(narrowed.json()["instances"]) == 1


@pytest.mark.past_limit("ARGUMENT_DEPTH")
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"{", "not usable JSON"),
        (b"NaN", "not a finite number"),
        (b"1e999", "not a finite number"),
        (b"9" * 5000, "not usable JSON"),
        (b'"\xff"', "not valid Unicode"),
        (b'"\\ud800"', "not valid Unicode"),
        (b"[" * ARGUMENT_DEPTH + b"]" * ARGUMENT_DEPTH, "nested deeper"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_that_is_not_usable_json_is_refused(agent, echo, body, reason):
    response = agent.post(INVOKE, content=write_of(echo, body))

    assert refused_unsent(response, echo) == (400, "invalid_arguments")
    assert reason in response.json()["message"]


@pytest.mark.parametrize("content", [b"null", b"[]", b'"text"'])
def test_arguments_are_an_object(agent, content):
    assert refusal(agent.post(INVENTORY, content=content)) == (400, "invalid_arguments")


@pytest.mark.past_limit("ARGUMENT_BYTES")
def test_a_body_may_reach_its_limits_and_no_more(agent, echo):
    depth = ARGUMENT_DEPTH - 1
    largest = write_of(echo, b"[" * depth + b"]" * depth).ljust(limits.ARGUMENT_BYTES)

    assert agent.post(INVOKE, content=largest).status_code == 200
    assert refusal(agent.post(INVOKE, content=largest + b" ")) == (413, "REQUEST_TOO_LARGE")


def test_a_chunked_body_is_read_whole_up_to_the_same_limit(api, agent, echo, stack):
    served = api(agent.credential, stack.url)

    response = served.post(INVENTORY, content=iter([b'{"query": ', b" " * 300_000, b'"echo"}']))
    too_large = served.post(INVENTORY, content=iter([b"{}", b" " * limits.ARGUMENT_BYTES]))

    assert [each["user_service_id"] for each in response.json()["instances"]] == [echo.id]
    assert refusal(too_large) == (413, "REQUEST_TOO_LARGE")


@pytest.mark.parametrize("tool", TOOL_SET.tools, ids=lambda tool: tool.name)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_an_odd_argument_is_accepted_or_refused_but_never_a_crash(agent, echo, tool, data):
    known = tool.input_schema["properties"]
    sound = {"user_service_id": echo.id, "method": "GET", "relative_path": "/a"}
    arguments = {name: value for name, value in sound.items() if name in known}
    arguments[data.draw(st.sampled_from(list(known)))] = data.draw(ODD_VALUES)

    response = agent.post(f"{TOOLS}/{tool.name}", json=arguments)

    assert response.status_code == 200 or refusal(response)[0] in (400, 404, 409)
