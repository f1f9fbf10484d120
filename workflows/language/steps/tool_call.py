from workflows.language import json_text
from workflows.language.actions import CallTool, Failed
from workflows.language.arguments import keeps_shape, read_arguments, written_arguments
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.primitives import is_static
from workflows.language.problems import StepError

_ARGUMENTS_INVALID = "NYXID_OPERATION_ARGUMENTS_INVALID"


def start(step: Step, parameters: Parameters, input: str) -> CallTool | Failed:
    if not step.tool or not is_static(step.tool):
        raise StepError("tool_call needs the fixed name of a tool")
    arguments = first(parameters, "arguments", "args") or input.strip() or "{}"
    written = written_arguments(step)
    if written and (fault := _expansion_fault(written, arguments)):
        message = f"{fault}. Write ${{json(...)}} for a value that may hold quotes or newlines."
        return Failed(
            f"tool '{step.tool}' execution failed: {_ARGUMENTS_INVALID}: {message}",
            json_text.write({"error": True, "error_code": _ARGUMENTS_INVALID, "message": message}),
        )
    return CallTool(step.tool, arguments)


def _expansion_fault(written: str, expanded: str) -> str:
    try:
        filled = read_arguments(expanded)
    except json_text.InvalidJson as error:
        return f"Once filled in, {error}"
    try:
        shape = read_arguments(written)
    except json_text.InvalidJson:
        # Tools other than nyxid_proxy may have a ${...} outside a string, and so no fixed shape.
        return ""
    is_kept = keeps_shape(shape, filled)
    return "" if is_kept else "A value that was filled in changes the arguments around it"
