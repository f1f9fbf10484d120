"""Gives the language, which may not import it, the call path's bounded and exact JMESPath."""

from typing import Any

from connected_services import expressions
from connected_services.expressions import ExpressionError
from foundation.text import is_deeper_than, json_fits, json_text, parse_json
from workflows.language import limits, queries
from workflows.language.problems import StepError

_PATH = ("field", "subexpression")
_DROPPING = ("filter_projection", "slice", "function_expression", "and_expression")
# What a projection can give for each item without ever giving null, which it would drop.
_KEEPING = ("identity", "multi_select_dict", "multi_select_list")


class _Evaluator:
    def check(self, expression: str) -> None:
        try:
            expressions.check(expression)
        except ExpressionError as error:
            raise StepError(f"the JMESPath is invalid: {error}") from error

    def search(self, expression: str, data: str, what: str) -> str:
        try:
            result = expressions.evaluate(expression, _parsed(data, what))
        except ExpressionError as error:
            raise StepError(f"the JMESPath failed: {error}") from error
        try:
            # First, because a result that repeats one value can be huge once it is walked.
            if not json_fits(result, limits.VALUE_BYTES):
                raise StepError(f"the result is larger than {limits.VALUE_BYTES // limits.MIB} MiB")
            is_too_deep = is_deeper_than(result, limits.JSON_DEPTH)
        except RecursionError:
            is_too_deep = True
        if is_too_deep:
            raise StepError(f"the result is nested more than {limits.JSON_DEPTH} levels deep")
        return json_text(result)

    def may_drop_items(self, expression: str) -> bool:
        return any(
            node["type"] in _DROPPING
            or (node["type"].endswith("projection") and node["children"][1]["type"] not in _KEEPING)
            for node in expressions.nodes_of(expressions.parse(expression))
        )

    def field_read_by(self, expression: str) -> str:
        nodes = list(expressions.nodes_of(expressions.parse(expression)))
        return nodes[-1]["value"] if all(node["type"] in _PATH for node in nodes) else ""


def _parsed(data: str, what: str) -> Any:
    try:
        return parse_json(data)
    except ValueError as error:
        raise StepError(f"{what} is not valid JSON: {error}") from error


def install() -> None:
    queries.install(_Evaluator())
