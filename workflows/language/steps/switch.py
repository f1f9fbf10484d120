from workflows.language import json_text
from workflows.language.actions import Done
from workflows.language.model import DEFAULT_BRANCH, Step
from workflows.language.parameters import Parameters, choice, first


def start(step: Step, parameters: Parameters, input: str) -> Done:
    value = first(parameters, "on") if first(step.parameters, "on") else input.strip()
    keys = [key for key in (*step.parameter_branches, *step.branches) if key]
    readings = (value.casefold(), json_text.unquoted(value).casefold())
    matches = [key for text in readings for key in keys if key.casefold() == text]
    if choice(parameters, "match", ("equals", "contains")) == "contains":
        folded = value.casefold()
        matches += [key for key in keys if key != DEFAULT_BRANCH and key.casefold() in folded]
    key = next(iter(matches), DEFAULT_BRANCH)
    jump = "" if key in step.branches else step.parameter_branches.get(key, "")
    return Done(input, branch_key=key, jump=jump)
