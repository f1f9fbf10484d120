"""JMESPath, for callers' `select` and people's profiles, bounded in what it can build."""

from math import prod
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError

from connected_services import limits
from connected_services.text import one_line

_SIDE_BY_SIDE = ("multi_select_dict", "multi_select_list")
_LONGEST_SEPARATOR = 16


class ExpressionError(ValueError):
    def __init__(self, reason: object) -> None:
        super().__init__(one_line(str(reason), limits.MESSAGE_CHARS))


class _Functions(functions.Functions):
    @functions.signature({"types": ["string"]}, {"types": ["number"]}, {"types": ["number"]})
    def _func_substring(self, text: str, start: float, end: float) -> str:
        """JMESPath cannot slice a string, and one long text must be readable in parts."""
        return text[int(start) : int(end)]


_OPTIONS = jmespath.Options(custom_functions=_Functions())


def check(expression: str) -> None:
    if len(expression) > limits.EXPRESSION_CHARS:
        raise ExpressionError(f"it is longer than {limits.EXPRESSION_CHARS} characters")
    try:
        growth = _growth(jmespath.compile(expression).parsed)
    except (JMESPathError, RecursionError) as error:
        raise ExpressionError(error) from error
    if growth > limits.EXPRESSION_GROWTH:
        raise ExpressionError(f"it could copy its input more than {limits.EXPRESSION_GROWTH} times")


def evaluate(expression: str, data: Any) -> Any:
    try:
        return jmespath.search(expression, data, _OPTIONS)
    except (ArithmeticError, RecursionError, TypeError, ValueError) as error:
        # jmespath's type errors quote the offending value, which may be megabytes of data.
        function = getattr(error, "function_name", None)
        reason = f"{function}() was given the wrong arguments" if function else error
        raise ExpressionError(reason) from error


def holds(expression: str, data: Any) -> bool:
    """True only for JSON's `true`: anything else, an error included, proves nothing."""
    try:
        return evaluate(expression, data) is True
    except ExpressionError:
        return False


def _growth(node: Any) -> int:
    """An upper bound on how many copies of its input an expression can make."""
    if not isinstance(node, dict):
        return 1
    children = [_growth(child) for child in node["children"]]
    function = node["value"] if node["type"] == "function_expression" else None
    if node["type"] in _SIDE_BY_SIDE or function == "merge":
        return max(sum(children), 1)
    if function == "join" and children and not _is_short_text(node["children"][0]):
        raise ExpressionError(f"join() needs a literal of at most {_LONGEST_SEPARATOR} characters")
    return prod(children) * (2 if function in ("join", "to_string") else 1)


def _is_short_text(node: dict[str, Any]) -> bool:
    return node["type"] == "literal" and len(str(node["value"])) <= _LONGEST_SEPARATOR
