"""The `jmespath` op."""

from workflows.language import json_text, queries
from workflows.language.items import Joined, as_json
from workflows.language.parameters import Parameters, first
from workflows.language.problems import ParameterError, StepError


def expression_in(parameters: Parameters) -> str:
    if not (expression := first(parameters, "expression")):
        raise ParameterError("expression", "must be given")
    return expression


def search(input: str, parameters: Parameters) -> str:
    data = as_json(input) if isinstance(input, Joined) else input
    result = queries.evaluator().search(expression_in(parameters), data, "the input")
    if result == "null":
        raise StepError("the expression gives null; check its names, or add a default with ||")
    return json_text.as_plain(result)
