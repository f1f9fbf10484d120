from workflows.language import json_text
from workflows.language.actions import CallTool, Failed
from workflows.language.arguments import read_arguments, written_arguments
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.primitives import is_static
from workflows.language.problems import StepError

_ARGUMENTS_INVALID = "NYXID_OPERATION_ARGUMENTS_INVALID"


def start(step: Step, parameters: Parameters, input: str) -> CallTool | Failed:
    if not step.tool or not is_static(step.tool):
        raise StepError("tool_call needs the fixed name of a tool")
    if not written_arguments(step):
        return CallTool(step.tool, input.strip() or "{}")
    arguments = first(parameters, "arguments", "args")
    try:
        # A name that was filled in may repeat one that the binder was shown as fixed.
        read_arguments(arguments)
    except json_text.InvalidJson as error:
        message = f"Once filled in, {error}."
        return Failed(
            f"tool '{step.tool}' execution failed: {_ARGUMENTS_INVALID}: {message}",
            json_text.write({"error": True, "error_code": _ARGUMENTS_INVALID, "message": message}),
        )
    return CallTool(step.tool, arguments)
