"""JMESPath that fails where the standard would answer null or false and a server might not."""

import operator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from jmespath import ast

from connected_services.expression_functions import Functions
from connected_services.expressions import Evaluator
from connected_services.request_bodies import FILE
from connected_services.when.values import UNREADABLE, FormText
from foundation.numbers import as_decimal, is_number

ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
TEXT_TESTS = ("contains", "starts_with", "ends_with")
_OVER_A_LIST = ("projection", "filter_projection", "flatten")
_NAMES_PER_STEP = 8
# What servers commonly take for a boolean.
_TRUTHS = dict.fromkeys(("true", "yes", "on"), 1) | dict.fromkeys(("false", "no", "off"), 0)


class WaryEvaluator(Evaluator):
    def visit(self, node: Any, *value: Any, **options: Any) -> Any:
        if node["type"] == "literal":
            return node["value"]
        if node["type"] in _OVER_A_LIST:
            first, *rest = node["children"]
            node = node | {"children": [ast.literal(_as_list(self.visit(first, *value))), *rest]}
        elif node["type"] in ("index", "slice"):
            value = (_as_list(*value),)
        return super().visit(node, *value, **options)

    def visit_field(self, node: Any, value: Any) -> Any:
        if value is None:
            return None
        name = node["value"]
        if not isinstance(value, dict) or (FILE in value and name != FILE):
            raise ValueError(f"what should hold `{name}` has no fields that can be read")
        self._spend(len(value) // _NAMES_PER_STEP)
        folded = name.casefold()
        # Go's servers, among others, take `Amount` for `amount`.
        if any(key != name and key.casefold() == folded for key in value):
            raise ValueError(f"`{name}` is written in another letter case")
        if (found := value.get(name)) is UNREADABLE:
            raise ValueError(f"the {name} can be read in more than one way")
        return found

    def visit_comparator(self, node: Any, value: Any) -> bool:
        left, right = (self.visit(child, value) for child in node["children"])
        if node["value"] not in ORDERINGS:
            return self._equal(left, right) is (node["value"] == "eq")
        left, right = typed(left), typed(right)
        if not (is_number(left) and is_number(right)):
            raise ValueError("a value that it compares is missing or is no number")
        return bool(ORDERINGS[node["value"]](as_decimal(left), as_decimal(right)))

    def visit_not_expression(self, node: Any, value: Any) -> bool:
        return self._is_false(self.visit(node["children"][0], value))

    def call(self, name: str, arguments: list[Any]) -> Any:
        if name == "contains" and isinstance(arguments[0], list):
            return any(self._equal(item, arguments[1]) for item in arguments[0])
        if name == "type":
            return super().call(name, [typed(arguments[0])])
        if name.endswith("_by"):
            # Its keys are compared, so they need their types.
            arguments[1].expression = {"type": "typed", "children": [arguments[1].expression]}
        signature = Functions.FUNCTION_TABLE[name]["signature"]
        fitted = [
            _fitted(each, kind["types"]) for each, kind in zip(arguments, signature, strict=False)
        ]
        result = super().call(name, fitted + arguments[len(fitted) :])
        is_text_miss = name in TEXT_TESTS and not result and all(isinstance(a, str) for a in fitted)
        if is_text_miss and super().call(name, [text.casefold() for text in fitted]):
            raise ValueError(f"{name}() finds the text only in another letter case")
        return result

    def visit_typed(self, node: Any, value: Any) -> Any:
        return typed(self.visit(node["children"][0], value))

    def _is_false(self, value: Any) -> bool:
        return (value := typed(value)) is None or value is False or value in ("", [], {})

    def _equal(self, left: Any, right: Any) -> bool:
        self._spend(1)
        if left is None or right is None:
            return left is right
        if isinstance(left, dict) and isinstance(right, dict):
            return left.keys() == right.keys() and all(self._equal(left[k], right[k]) for k in left)
        if isinstance(right, list):
            left, right = right, left
        if isinstance(left, list):
            return self._equals_list(left, right)
        for text in (left, right):
            self._spend_on_all_of(text if isinstance(text, str) else None)
        if any(_same(one, other) for one in _readings(left) for other in _readings(right)):
            return True
        if _loosely(left) == _loosely(right):
            raise ValueError("two values differ only in their type or spelling")
        return False

    def _equals_list(self, items: list[Any], other: Any) -> bool:
        if isinstance(other, FormText | list):
            others = _as_list(other)
            if len(items) == len(others) or isinstance(other, list):
                return len(items) == len(others) and all(map(self._equal, items, others))
        # A server that expects one value takes the first or the last of several.
        if any(self._equal(item, other) for item in items):
            raise ValueError("there is a list where it compares one value")
        return False


class AmountEvaluator(WaryEvaluator):
    """No item of a total may be missing or negative, since either would hide what is spent."""

    def visit(self, node: Any, *value: Any, **options: Any) -> Any:
        if node["type"] in ("projection", "filter_projection"):
            items, each, *rest = node["children"]
            node = node | {"children": [items, {"type": "present", "children": [each]}, *rest]}
        return super().visit(node, *value, **options)

    def visit_present(self, node: Any, value: Any) -> Any:
        if (found := self.visit(node["children"][0], value)) is None:
            raise ValueError("an item's amount is missing")
        return found

    def call(self, name: str, arguments: list[Any]) -> Any:
        result = super().call(name, arguments)
        if name == "sum" and any(typed(item) < 0 for item in _as_list(arguments[0])):
            raise ValueError("an item's amount is negative")
        return result


def typed(value: Any) -> Any:
    return value.typed if isinstance(value, FormText) else value


def _as_list(value: Any) -> Any:
    if isinstance(value, FormText):
        return [value]
    if value is None or isinstance(value, list):
        return value
    raise ValueError("what should be a list is not one")


def _fitted(argument: Any, types: list[str]) -> Any:
    """Give a form's text the type that a function expects."""
    if isinstance(argument, FormText) and types:
        if "string" in types:
            return str(argument)
        if "number" in types:
            return argument.typed
        argument = [argument]
    if not (isinstance(argument, list) and {"array-number", "array-string"} & set(types)):
        return argument
    if "array-number" in types and all(map(is_number, numbers := list(map(typed, argument)))):
        return numbers
    return [str(item) if isinstance(item, FormText) else item for item in argument]


def _readings(value: Any) -> tuple[Any, ...]:
    return (str(value), value.typed) if isinstance(value, FormText) else (value,)


def _same(one: Any, other: Any) -> bool:
    # To Python, True is 1.
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _loosely(value: Any) -> Any:
    if not isinstance(value, str):
        return as_decimal(value) if is_number(value) else value
    text = value.strip().casefold()
    with suppress(ArithmeticError):
        if (number := Decimal(text)).is_finite():
            return number
    return _TRUTHS.get(text, text)
