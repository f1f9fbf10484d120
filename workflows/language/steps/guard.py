"""The `guard` step checks its input. If the check fails, the step fails, skips or jumps."""

from collections.abc import Callable, Iterator

from workflows.language import json_text, patterns
from workflows.language.actions import Done, Failed
from workflows.language.model import Step, Workflow
from workflows.language.parameters import Parameters, first, integer
from workflows.language.places import Finding
from workflows.language.problems import StepError, quoted
from workflows.language.step_type import StepType
from workflows.language.text import is_static, utf16_length


def start(step: Step, parameters: Parameters, input: str) -> Done | Failed:
    check = check_of(parameters)
    if error := misconfiguration(parameters):
        raise StepError(f"guard check {quoted(check)} cannot be made: {error}")
    reason = CHECKS[check](parameters, input)
    on_fail, target = first(parameters, "on_fail").lower(), first(parameters, "branch_target")
    if not reason or on_fail == "skip":
        return Done(input)
    if on_fail == "branch" and target:
        return Done(input, jump=target)
    return Failed(f"guard check {quoted(check)} failed: {reason}")


def check_of(parameters: Parameters) -> str:
    return first(parameters, "check").lower() or "not_empty"


def misconfiguration(parameters: Parameters) -> str:
    """Return why this check cannot be made on any input, or "" if it can."""
    match check_of(parameters):
        case "regex":
            return patterns.error_in(parameters.get("pattern", ""))
        case "max_length" if (integer(first(parameters, "max")) or 0) < 1:
            return "max must be a positive whole number"
        case "contains" if not parameters.get("keyword"):
            return "keyword is missing"
        case check if check not in CHECKS:
            return f"the check must be one of {', '.join(CHECKS)}"
    return ""


def _not_empty(parameters: Parameters, input: str) -> str:
    return "" if input.strip() else "input is empty"


def _json_valid(parameters: Parameters, input: str) -> str:
    try:
        json_text.read(input, "input", number=str)
    except json_text.InvalidJson as error:
        return str(error)
    return ""


def _regex(parameters: Parameters, input: str) -> str:
    pattern = parameters["pattern"]
    return "" if patterns.is_found(pattern, input) else f"input does not match {quoted(pattern)}"


def _max_length(parameters: Parameters, input: str) -> str:
    length, most = utf16_length(input), int(first(parameters, "max"))
    return "" if length <= most else f"length {length} exceeds max {most}"


def _contains(parameters: Parameters, input: str) -> str:
    keyword = parameters["keyword"]
    is_found = keyword.casefold() in input.casefold()
    return "" if is_found else f"input does not contain {quoted(keyword)}"


# Each gives the reason why the input fails it, or nothing.
CHECKS: dict[str, Callable[[Parameters, str], str]] = {
    "not_empty": _not_empty,
    "json_valid": _json_valid,
    "regex": _regex,
    "max_length": _max_length,
    "contains": _contains,
}


def _jump_target(step: Step) -> str:
    on_fail = first(step.parameters, "on_fail")
    may_jump = on_fail.lower() == "branch" or not is_static(on_fail)
    return first(step.parameters, "branch_target") if may_jump else ""


def _check(workflow: Workflow, step: Step) -> Iterator[Finding]:
    if all(map(is_static, step.parameters.values())) and (
        reason := misconfiguration(step.parameters)
    ):
        yield Finding(step.place("parameters.check"), f"This check cannot be made: {reason}.")


TYPE = StepType(
    "guard",
    aliases=("assert",),
    parameters=("check", "pattern", "max", "max_length", "keyword", "on_fail", "branch_target"),
    choices={"check": CHECKS, "on_fail": ("fail", "skip", "branch")},
    start=start,
    action=Done,
    reads_input=lambda step: True,
    jump_target=_jump_target,
    checks=(_check,),
)
