from jsonschema import Draft202012Validator

from tests.support.client import refusal
from tests.support.contracts import endpoint, parameter


def describe(caller, service, operation_id):
    selector = {"user_service_id": service.id, "operation_id": operation_id}
    return caller.tool("describe_operation", selector)


def test_a_contract_has_only_the_slots_in_use(agent, tracker):
    contract = describe(agent, tracker, tracker.operation_id("update_issue")).json()

    schema = contract["input_schema"]
    Draft202012Validator.check_schema(schema)
    assert (contract["method"], contract["risk"]) == ("PATCH", "write")
    assert list(schema["properties"]) == schema["required"] == ["path_params", "body"]
    assert schema["properties"]["path_params"]["properties"] == {"id": {"type": "integer"}}
    assert tracker.proxy_requests() == []


def test_a_contract_keeps_guidance_and_hides_what_cannot_be_sent(agent, echo):
    since = parameter("since", schema={"format": "date"}, description="Oldest day.")
    echo.update(endpoints=[endpoint(parameters=[since, parameter("Authorization", "header")])])

    slots = describe(agent, echo, "op-probe").json()["input_schema"]["properties"]

    assert list(slots) == ["query"]
    assert slots["query"]["properties"]["since"] == {"format": "date", "description": "Oldest day."}


def test_a_digest_moves_with_the_contract_and_not_with_its_prose(agent, echo):
    digests = []
    for entry in (endpoint(), endpoint(description="Reworded"), endpoint(path="/moved")):
        echo.update(endpoints=[entry])
        digests.append(describe(agent, echo, "op-probe").json()["operation_digest"])

    assert digests[0] == digests[1] != digests[2]


def test_an_operation_is_described_only_under_its_own_service(agent, outsider, tracker, echo):
    operation_id = tracker.operation_id("list_issues")

    assert refusal(describe(agent, echo, operation_id)) == (404, "operation_not_visible")
    assert refusal(describe(outsider, tracker, operation_id)) == (404, "operation_not_visible")
