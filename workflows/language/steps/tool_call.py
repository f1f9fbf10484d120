"""The `tool_call` step calls a connected service, runs code or reads a document."""

from collections.abc import Iterator

from workflows.language import json_text, paging
from workflows.language.actions import CallTool, Failed, ReadPages
from workflows.language.arguments import place_of_arguments, read_arguments, written_arguments
from workflows.language.filling import ARGUMENTS
from workflows.language.model import Step, Workflow
from workflows.language.parameters import Parameters, first
from workflows.language.places import Finding
from workflows.language.problems import StepError, did_you_mean, quoted
from workflows.language.selectors import AuthoredSelector
from workflows.language.step_type import StepType, Unsupported
from workflows.language.text import is_static

NYXID_PROXY = "nyxid_proxy"
CODE_EXECUTE = "code_execute"
DOCUMENT_EXTRACT = "document_extract"
TOOLS = (NYXID_PROXY, CODE_EXECUTE, DOCUMENT_EXTRACT)
_ARGUMENTS_INVALID = "NYXID_OPERATION_ARGUMENTS_INVALID"


def start(step: Step, parameters: Parameters, input: str) -> CallTool | ReadPages | Failed:
    call = _call(step, parameters, input)
    if step.paginate and isinstance(call, CallTool):
        return ReadPages(paging.first_arguments(step.paginate, call.arguments))
    return call


def _call(step: Step, parameters: Parameters, input: str) -> CallTool | Failed:
    tool = _tool(step)
    if not tool or not is_static(tool):
        raise StepError("tool_call needs the fixed name of a tool")
    if not written_arguments(step):
        return CallTool(tool, input.strip() or "{}")
    arguments = first(parameters, "arguments", "args")
    try:
        # A name that was filled in may repeat one that the binder was shown as fixed.
        read_arguments(arguments)
    except json_text.InvalidJson as error:
        message = f"Once filled in, {error}."
        return Failed(
            f"tool '{tool}' execution failed: {_ARGUMENTS_INVALID}: {message}",
            json_text.write({"error": True, "error_code": _ARGUMENTS_INVALID, "message": message}),
        )
    return CallTool(tool, arguments)


def _tool(step: Step) -> str:
    return TYPE.target(step).lower()


def _unsupported(step: Step) -> Iterator[Unsupported]:
    if (tool := _tool(step)) not in TOOLS:
        what = f"the tool {quoted(tool)}" if tool else "tool_call without a tool"
        fix = did_you_mean(tool, TOOLS) or f"The tools are {', '.join(TOOLS)}."
        yield Unsupported(step.place("parameters.tool"), what, fix)


def _check_arguments(workflow: Workflow, step: Step) -> Iterator[Finding]:
    selector, text = step.selector, written_arguments(step)
    if _tool(step) != NYXID_PROXY or not isinstance(selector, AuthoredSelector) or text is None:
        return
    try:
        arguments = read_arguments(text)
    except json_text.InvalidJson:
        return
    place = place_of_arguments(step)
    for key, declared in (("path_params", selector.slots), ("query", selector.query_parameters)):
        given = arguments.get(key, {})
        if not isinstance(given, dict) or not all(map(is_static, given)):
            continue
        for name, value in given.items():
            if name not in declared:
                message = f"The selector does not declare {quoted(name)}, given in {key}."
                yield Finding(place, message, did_you_mean(name, declared), is_error=False)
            elif isinstance(value, dict | list):
                message = f"{quoted(name)} in {key} must be a string, a number or a boolean."
                yield Finding(place, message, is_error=False)
        for name in declared if key == "path_params" else ():
            if name not in given:
                message = f"The slot {quoted(name)} has no value."
                yield Finding(place, message, "Add it to path_params.", is_error=False)


TYPE = StepType(
    "tool_call",
    parameters=("tool", *ARGUMENTS),
    choices={"tool": TOOLS},
    json_parameters=ARGUMENTS,
    target_parameters=("tool",),
    start=start,
    action=CallTool,
    reads_input=lambda step: not written_arguments(step),
    unsupported=_unsupported,
    checks=(_check_arguments,),
)
