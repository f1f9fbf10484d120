from textwrap import dedent, indent

import pytest

from workflows.language.actions import Done, Failed
from workflows.language.mistakes import Checker
from workflows.language.model import Step
from workflows.language.parser import parse
from workflows.language.problems import InvalidWorkflow
from workflows.language.starting import start
from workflows.language.support import check
from workflows.language.variables import child_variables

READ = {
    "user_service_id": "us-1",
    "method": "GET",
    "path_template": "/v1/parcels/{id}",
    "body_mode": "none",
    "response_mode": "text",
}


def document(steps):
    """The steps start on line 3, two columns in."""
    return "name: parcels\nsteps:\n" + indent(dedent(steps).strip("\n"), "  ") + "\n"


def workflow_of(steps):
    return parse(document(steps))


def refusal(text):
    with pytest.raises(InvalidWorkflow) as raised:
        parse(text)
    return raised.value


def started(type, input="", **parameters):
    return start(Step("it", type, parameters), input, child_variables(input))


def output_of(action):
    assert isinstance(action, Done), action
    return action.output


def error_of(action):
    assert isinstance(action, Failed), action
    return action.error


def errors(workflow):
    return check(workflow, Checker())[0]


def warnings(workflow):
    return check(workflow, Checker())[1]
