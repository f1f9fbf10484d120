import pytest
from jsonschema import Draft202012Validator

from foundation.limits import KIB
from tests.support.client import TOOLS, refusal
from tests.support.contracts import endpoint


@pytest.mark.parametrize("dialect", ["", "openai", "anthropic"])
def test_the_list_is_small_and_the_same_for_any_catalog(agent, outsider, echo, dialect):
    echo.update(endpoints=[endpoint(f"op{n}") for n in range(3000)])

    listed = agent.get(TOOLS, params={"dialect": dialect}).raise_for_status().content

    assert len(listed) <= 8 * KIB
    assert listed == outsider.get(TOOLS, params={"dialect": dialect}).content


def test_each_dialect_carries_the_same_tools(agent):
    plain, openai, anthropic = (
        agent.get(TOOLS, params={"dialect": name}).json()["tools"]
        for name in ("", "openai", "anthropic")
    )

    assert [tool["name"] for tool in plain if tool.pop("read_only")] == [
        "nyxid_search_operations",
        "nyxid_describe_operation",
        "nyxid_service_inventory",
        "nyxid_load_recommended_skill",
        "use_skill",
    ]
    assert anthropic == plain
    for tool, wrapped in zip(plain, openai, strict=True):
        tool["parameters"] = tool.pop("input_schema")
        Draft202012Validator.check_schema(tool["parameters"])
        assert wrapped == {"type": "function", "function": tool}


def test_what_does_not_exist_is_refused(agent):
    assert refusal(agent.get(TOOLS, params={"dialect": "x"})) == (400, "invalid_arguments")
    assert refusal(agent.get("/api/tools/other")) == (404, "TOOL_SET_NOT_FOUND")
    assert refusal(agent.post("/api/tools/other/nyxid_get_call")) == (404, "TOOL_SET_NOT_FOUND")
    assert refusal(agent.tool("%00proxy")) == (404, "TOOL_NOT_FOUND")
    assert refusal(agent.post("/api/nothing")) == (404, "NOT_FOUND")
    assert refusal(agent.get(f"{TOOLS}/nyxid_get_call")) == (405, "METHOD_NOT_ALLOWED")


def test_tools_need_a_credential(api):
    for response in (api().get(TOOLS), api().tool("service_inventory")):
        assert refusal(response) == (401, "NYXID_ACCESS_TOKEN_MISSING")
