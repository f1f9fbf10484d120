from workflows.language.actions import CallWorkflow
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.primitives import is_static
from workflows.language.problems import StepError


def start(step: Step, parameters: Parameters, input: str) -> CallWorkflow:
    name = first(step.parameters, "workflow")
    if not name or not is_static(name):
        raise StepError("workflow_call needs the fixed name of a workflow")
    return CallWorkflow(name)
