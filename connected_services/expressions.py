"""JMESPath, for callers' `select` and people's profiles, bounded in what it can build and do."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from math import prod
from typing import Any, ClassVar

import jmespath
from jmespath import ast, parser, visitor
from jmespath.exceptions import JMESPathError

from connected_services import limits
from connected_services.expression_functions import Functions
from connected_services.select_functions import SelectFunctions
from foundation.text import levels, one_line, parse_json

_CHARACTERS_PER_STEP = 16
_LEVELS_PER_STEP = 8
_STEPS_PER_MATCH = 32
_MATCH_FIELDS = ("line", "offset", "text")
# These cost the same however large their arguments are.
_CONSTANT_TIME = ("length", "not_null", "to_array", "type")
_MULTI_SELECTS = ("multi_select_dict", "multi_select_list")
_JSON_LITERAL = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_TOO_MANY_STEPS = f"it takes more than {limits.EXPRESSION_STEPS} steps; slice lists first"


class ExpressionError(ValueError):
    def __init__(self, reason: object) -> None:
        super().__init__(one_line(str(reason), limits.MESSAGE_CHARS))


class _Parser(parser.Parser):
    """A JMESPath parser that keeps the numbers in a literal exact."""

    _CACHE: ClassVar[dict[str, Any]] = {}

    def parse(self, expression: str) -> Any:
        self._source = expression
        return super().parse(expression)

    def _token_nud_literal(self, token: Any) -> Any:
        if literal := _JSON_LITERAL.match(self._source, token["start"]):
            with suppress(ValueError):
                return ast.literal(parse_json(literal[1].replace("\\`", "`")))
        return ast.literal(token["value"])


_FUNCTIONS = Functions()
FOR_SELECT = SelectFunctions()
_OPTIONS = jmespath.Options(custom_functions=_FUNCTIONS)
_UNMETERED = visitor.TreeInterpreter(_OPTIONS)


class Evaluator(visitor.TreeInterpreter):
    """Evaluates any number of expressions within one budget of steps.

    jmespath sorts, compares or joins a whole list in one call, so those are charged in advance.
    """

    def __init__(self, functions: Functions = _FUNCTIONS) -> None:
        super().__init__(_OPTIONS)
        self._callable = functions
        self._steps_left = limits.EXPRESSION_STEPS

    def evaluate(self, expression: str, data: Any) -> Any:
        try:
            return self.visit(parse(expression), data)
        except (ArithmeticError, RecursionError, TypeError, ValueError) as error:
            # jmespath's type errors quote the offending value, which may be megabytes of data.
            function = getattr(error, "function_name", None)
            reason = f"{function}() was given the wrong arguments" if function else error
            raise ExpressionError(reason) from error

    def holds(self, expression: str, data: Any) -> bool:
        """Whether the expression gives exactly `true`. An error counts as false."""
        try:
            return self.evaluate(expression, data) is True
        except ExpressionError:
            return False

    def visit(self, node: Any, *value: Any, **options: Any) -> Any:
        self._spend(1)
        return super().visit(node, *value, **options)

    def visit_function_expression(self, node: Any, value: Any) -> Any:
        return self.call(node["value"], [self.visit(child, value) for child in node["children"]])

    def call(self, name: str, arguments: list[Any]) -> Any:
        is_deep = name == "contains" and isinstance(arguments[-1], dict | list)
        if is_deep or name in ("to_string", "find"):
            self._spend_on_all_of(arguments[0])
        elif name not in _CONSTANT_TIME:
            self._spend(sum(map(_breadth, arguments)))
        result = self._callable.call_function(name, arguments)
        if name in ("join", "to_string"):
            self._spend(_breadth(result))
        elif name == "find_text":
            self._spend(len(result) * _STEPS_PER_MATCH)
        elif name == "find":
            self._spend_on_all_of(result)
        return result

    def visit_comparator(self, node: Any, value: Any) -> Any:
        left, right = (self.visit(child, value) for child in node["children"])
        if isinstance(left, dict | list | str) and type(left) is type(right):
            self._spend_on_all_of(min(left, right, key=len))
        return _UNMETERED.visit(_with_operands(node, left, right), value)

    def visit_flatten(self, node: Any, value: Any) -> Any:
        if isinstance(nested := self.visit(node["children"][0], value), list):
            # The projection that follows pays for each item, but only once they are all in memory.
            self._require(sum(len(each) for each in nested if isinstance(each, list)))
            self._spend(sum(each == [] for each in nested))
        return _UNMETERED.visit(_with_operands(node, nested), value)

    def _spend_on_all_of(self, value: Any) -> None:
        for depth, level in enumerate(levels(value)):
            # Writing a value out passes it up through every level above it.
            self._spend(sum(map(_breadth, level)) * (1 + depth // _LEVELS_PER_STEP))

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise ExpressionError(_TOO_MANY_STEPS)

    def _require(self, steps: int) -> None:
        if steps > self._steps_left:
            raise ExpressionError(_TOO_MANY_STEPS)


def parse(expression: str) -> Any:
    return _Parser().parse(expression).parsed


def literal(text: str) -> str:
    return "`{}`".format(json.dumps(text).replace("`", "\\u0060"))


def evaluate(expression: str, data: Any, functions: Functions = _FUNCTIONS) -> Any:
    return Evaluator(functions).evaluate(expression, data)


def holds(expression: str, data: Any) -> bool:
    return Evaluator().holds(expression, data)


def names_absent_from(data: Any, expression: str) -> list[str]:
    """List the field names that the expression reads and that occur nowhere in the data."""
    # JMESPath reads a misspelt name, or text in double quotes, as a field that is null.
    nodes = list(nodes_of(parse(expression)))
    read = {node["value"] for node in nodes if node.get("type") == "field"}
    read -= {node["value"] for node in nodes if node.get("type") == "key_val_pair"}
    called = {node["value"] for node in nodes if node["type"] == "function_expression"}
    if called & {"find", "find_text"}:
        read = read.difference(_MATCH_FIELDS)
    lengths = set()
    for level in levels(data):
        read = read.difference(*(item for item in level if isinstance(item, dict)))
        lengths |= {len(item) for item in level if isinstance(item, list)}
        if not read:
            break
    # Lists that are all empty say nothing of what their items would hold.
    return [] if lengths == {0} else sorted(read)


def check(expression: str, functions: Functions = _FUNCTIONS) -> None:
    if len(expression) > limits.EXPRESSION_CHARS:
        raise ExpressionError(f"it is longer than {limits.EXPRESSION_CHARS} characters")
    try:
        tree = parse(expression)
        _check_calls(tree, functions)
        growth = _growth(tree)
    except (JMESPathError, RecursionError) as error:
        raise ExpressionError(error) from error
    if growth > limits.EXPRESSION_GROWTH:
        raise ExpressionError(f"it could copy its input more than {limits.EXPRESSION_GROWTH} times")


def nodes_of(node: Any) -> Iterator[Any]:
    if isinstance(node, dict):
        yield node
        for child in node["children"]:
            yield from nodes_of(child)


def _with_operands(node: Any, *operands: Any) -> Any:
    """Return a copy of the node whose children are the operands, as literals."""
    return node | {"children": [{"type": "literal", "value": each} for each in operands]}


def _breadth(value: Any) -> int:
    if isinstance(value, str):
        return len(value) // _CHARACTERS_PER_STEP
    return len(value) if isinstance(value, dict | list) else 0


def _check_calls(node: Any, functions: Functions, may_be_reference: bool = False) -> None:
    """Check function names, argument counts and `&`, which jmespath checks late or never."""
    if not isinstance(node, dict):
        return
    if node["type"] == "expref" and not may_be_reference:
        raise ExpressionError("`&` belongs only in map(), sort_by(), min_by() and max_by()")
    is_call = node["type"] == "function_expression"
    signature = _signature(functions, node["value"], len(node["children"])) if is_call else ()
    for position, child in enumerate(node["children"]):
        takes_reference = position < len(signature) and "expref" in signature[position]["types"]
        _check_calls(child, functions, takes_reference)


def _signature(functions: Functions, name: str, argument_count: int) -> Any:
    if name not in functions.FUNCTION_TABLE:
        raise ExpressionError(f"there is no function {name}()")
    signature = functions.FUNCTION_TABLE[name]["signature"]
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
    return max(sum(children), 1) if node["type"] in _MULTI_SELECTS or is_merge else prod(children)
