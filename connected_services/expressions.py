"""JMESPath, for callers' `select` and people's profiles, bounded in what it can build and do."""

from math import prod
from typing import Any

import jmespath
from jmespath import functions, visitor
from jmespath.exceptions import JMESPathError

from connected_services import limits
from connected_services.text import compact_json, json_fits, one_line

_CHARACTERS_PER_STEP = 16
_SIDE_BY_SIDE = ("multi_select_dict", "multi_select_list")
_TEXT_TOO_LONG = f"it builds a text of more than {limits.RESPONSE_BYTES} bytes"


class ExpressionError(ValueError):
    def __init__(self, reason: object) -> None:
        super().__init__(one_line(str(reason), limits.MESSAGE_CHARS))


class _Functions(functions.Functions):
    @functions.signature({"types": ["string"]}, {"types": ["number"]}, {"types": ["number"]})
    def _func_substring(self, text: str, start: float, end: float) -> str:
        """JMESPath cannot slice a string, and one long text must be readable in parts."""
        return text[int(start) : int(end)]

    @functions.signature({"types": ["string"]}, {"types": ["array-string"]})
    def _func_join(self, separator: str, texts: list[str]) -> str:
        if sum(map(len, texts)) + len(separator) * (len(texts) - 1) > limits.RESPONSE_BYTES:
            raise ExpressionError(_TEXT_TOO_LONG)
        return separator.join(texts)

    @functions.signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        if not json_fits(value, limits.RESPONSE_BYTES):
            raise ExpressionError(_TEXT_TOO_LONG)
        return compact_json(value).decode()


_OPTIONS = jmespath.Options(custom_functions=_Functions())


class _Interpreter(visitor.TreeInterpreter):
    steps_left = limits.EXPRESSION_STEPS

    def visit(self, node: Any, *value: Any, **options: Any) -> Any:
        result = super().visit(node, *value, **options)
        self.steps_left -= 1
        if node["type"] == "function_expression" and isinstance(result, str):
            self.steps_left -= len(result) // _CHARACTERS_PER_STEP
        if self.steps_left < 0:
            raise ExpressionError(
                f"it takes more than {limits.EXPRESSION_STEPS} steps; slice lists first"
            )
        return result


def check(expression: str) -> None:
    if len(expression) > limits.EXPRESSION_CHARS:
        raise ExpressionError(f"it is longer than {limits.EXPRESSION_CHARS} characters")
    try:
        tree = jmespath.compile(expression).parsed
        _check_calls(tree)
        growth = _growth(tree)
    except (JMESPathError, RecursionError) as error:
        raise ExpressionError(error) from error
    if growth > limits.EXPRESSION_GROWTH:
        raise ExpressionError(f"it could copy its input more than {limits.EXPRESSION_GROWTH} times")


def evaluate(expression: str, data: Any) -> Any:
    try:
        return _Interpreter(_OPTIONS).visit(jmespath.compile(expression).parsed, data)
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


def _check_calls(node: Any, may_be_reference: bool = False) -> None:
    """What jmespath finds out only once it has the data, or never."""
    if not isinstance(node, dict):
        return
    if node["type"] == "expref" and not may_be_reference:
        raise ExpressionError("`&` belongs only in map(), sort_by(), min_by() and max_by()")
    is_call = node["type"] == "function_expression"
    signature = _signature(node["value"], len(node["children"])) if is_call else ()
    for position, child in enumerate(node["children"]):
        _check_calls(child, position < len(signature) and "expref" in signature[position]["types"])


def _signature(name: str, argument_count: int) -> Any:
    if name not in _Functions.FUNCTION_TABLE:
        raise ExpressionError(f"there is no function {name}()")
    signature = _Functions.FUNCTION_TABLE[name]["signature"]
    extra = argument_count - len(signature)
    if extra < 0 or (extra and not signature[-1].get("variadic")):
        raise ExpressionError(f"{name}() takes {len(signature)} argument(s)")
    return signature


def _growth(node: Any) -> int:
    """An upper bound on how many copies of its input an expression can make."""
    if not isinstance(node, dict):
        return 1
    children = [_growth(child) for child in node["children"]]
    is_merge = node["type"] == "function_expression" and node["value"] == "merge"
    return max(sum(children), 1) if node["type"] in _SIDE_BY_SIDE or is_merge else prod(children)
