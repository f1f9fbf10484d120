import json

import pytest

from tests.workflows.language.helpers import READ
from workflows.language.arguments import Input
from workflows.language.call_sites import call_sites, called_workflows
from workflows.language.parser import parse

CAPABILITY = {"nyxid_request": READ}


def workflow(*steps):
    return parse(json.dumps({"name": "parcels", "steps": steps}))


def call(capability=CAPABILITY, **parameters):
    parameters = {"tool": "nyxid_proxy"} | parameters
    return {"id": "a", "type": "tool_call", "capability": capability, "parameters": parameters}


def fan_out(type, capability=CAPABILITY, **parameters):
    return {"id": "a", "type": type, "capability": capability, "parameters": parameters}


def test_a_call_site_is_named_by_workflow_and_step():
    [site] = call_sites(workflow({"id": "other", "type": "assign"}, call(tool="NyxID_Proxy")))
    assert (site.id, site.step.is_child, site.problems) == ("parcels/a", False, [])
    assert site.selector.slots == ("id",)


@pytest.mark.parametrize(
    ("type", "parameter"),
    [
        ("foreach", "sub_step_type"),
        ("foreach", "step"),
        ("while", "step"),
        ("parallel", "sub_step_type"),
        ("race", "sub_step_type"),
        ("cache", "child_step_type"),
    ],
)
def test_the_children_of_a_fan_out_share_one_call_site(type, parameter):
    child = {parameter: "tool_call", "sub_param_tool": "nyxid_proxy", "sub_param_arguments": "{}"}
    [site] = call_sites(workflow(fan_out(type, max_iterations="2", **child)))
    assert (site.id, site.step.is_child, site.arguments) == ("parcels/a/sub-step", True, "{}")
    assert site.selector
    assert not site.problems


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (call(None), "SELECTION_REQUIRED"),
        (call({"nyxid_operation": {"user_service_id": "us"}}), "SELECTION_REQUIRED"),
        (call({"nyxid_request": READ | {"method": "FETCH"}}), "SELECTION_REQUIRED"),
        (call(tool="code_execute"), "SELECTION_REQUIRED"),
        (call(None, tool="${input}"), "SELECTION_REQUIRED"),
        (fan_out("assign"), "SELECTION_REQUIRED"),
        (fan_out("foreach", sub_step_type="assign"), "SELECTION_REQUIRED"),
        (fan_out("foreach", None, sub_step_type="${input}"), "SELECTION_REQUIRED"),
        (call(arguments='{"body":${input}}'), "ARGUMENT_INVALID"),
        (call(args="[]"), "ARGUMENT_INVALID"),
        (call(arguments='{"qery":{}}'), "ARGUMENT_INVALID"),
        (call(arguments='{"query":"a=1"}'), "ARGUMENT_INVALID"),
        (call(arguments='{"body":1,"body":2}'), "ARGUMENT_INVALID"),
        (call(arguments='{"headers":{"X-Api-Key":"k"}}'), "ARGUMENT_INVALID"),
        (call(arguments=json.dumps({"body": [1] * 10_001})), "ARGUMENT_INVALID"),
        (call(arguments='{"slug":"lark"}'), "AUTHORING_MIGRATION_REQUIRED"),
        (call(None, tool="nyxid_lark__send"), "AUTHORING_MIGRATION_REQUIRED"),
    ],
)
def test_a_call_site_that_cannot_be_admitted_has_the_code(step, code):
    [site] = call_sites(workflow(step))
    assert [problem.code for problem in site.problems] == [f"NYXID_OPERATION_{code}"]


def test_two_steps_cannot_share_a_call_site():
    each = fan_out("foreach", sub_step_type="tool_call", sub_param_tool="nyxid_proxy")
    sites = call_sites(workflow(each, call() | {"id": "a/sub-step"}))
    assert "Two steps" in sites[1].problems[0].message


def test_inputs_distinguish_fixed_values_from_filled_ones():
    arguments = (
        '{"path_params":{"id":"p-${input}"},'
        '"body":{"fields":{"Kg":1.50,"Note":"$${x}"},"tags":["a",{}],"${input}":true}}'
    )
    assert call_sites(workflow(call(arguments=arguments)))[0].inputs() == [
        Input("path_params.id", "p-${input}", False),
        Input("body.fields.Kg", "1.50", True),
        Input("body.fields.Note", "${x}", True),
        Input("body.tags[0]", "a", True),
        Input("body.tags[1]", "{}", True),
        Input("body.${input}", "true", False),
    ]


def test_arguments_from_the_previous_step_are_one_filled_input():
    [site] = call_sites(workflow(call()))
    assert site.arguments is None
    assert [(input.name, input.is_fixed) for input in site.inputs()] == [("arguments", False)]


def test_called_workflows_include_those_of_children():
    calls = called_workflows(
        workflow(
            fan_out("foreach", None, sub_step_type="sub_workflow", sub_param_workflow="each"),
            {"id": "b", "type": "workflow_call", "workflow": "once"},
            {"id": "c", "type": "workflow_call", "workflow": "${input}"},
        )
    )
    assert [(step.id, name) for step, name in calls] == [("a", "each"), ("b", "once")]
