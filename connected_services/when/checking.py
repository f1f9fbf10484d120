"""Refuses an expression that could never do what its rule or trigger means."""

from dataclasses import dataclass
from typing import Any

from connected_services import expressions
from connected_services.expressions import ExpressionError
from connected_services.when.evaluator import ORDERINGS, TEXT_TESTS
from foundation.numbers import is_number

# These hand their later children what the first one gave.
_CHAINS = ("subexpression", "index_expression", "pipe", "flatten")
_PROJECTIONS = ("projection", "filter_projection", "value_projection")
_NEVER_SCALAR = (*_PROJECTIONS, "multi_select_list", "multi_select_dict")
_BOOLEAN = ("comparator", "not_expression")
_ANY_TYPE_FUNCTIONS = ("not_null",)


@dataclass(frozen=True)
class Subject:
    """What an expression is evaluated against, and the names at its top."""

    noun: str
    parts: tuple[str, ...]


_REQUEST = Subject("request", ("method", "path", "query", "body"))


def check_condition(expression: str, subject: Subject = _REQUEST) -> None:
    tree = _checked(expression, subject)
    is_other_function = tree["type"] == "function_expression" and tree["value"] not in (
        *TEXT_TESTS,
        *_ANY_TYPE_FUNCTIONS,
    )
    is_text = tree["type"] == "field" and tree["value"] != "body"
    if tree["type"] in _NEVER_SCALAR or is_other_function or is_text:
        raise ExpressionError("it gives neither true nor false; compare it with something")


def check_amount(expression: str) -> None:
    if _checked(expression, _REQUEST)["type"] in (*_NEVER_SCALAR, *_BOOLEAN):
        raise ExpressionError("it gives no number; add up a list with sum()")


def parts_read(tree: Any) -> set[str]:
    """Return the names that the expression reads from the top of the request."""
    if not isinstance(tree, dict) or tree["type"] == "expref":
        return set()
    if tree["type"] == "field":
        return {tree["value"]}
    if tree["type"] in ("current", "identity"):
        return {"@"}
    children = tree["children"]
    if tree["type"] in (*_CHAINS, *_PROJECTIONS):
        children = children[:1]
    return set().union(*map(parts_read, children))


def _checked(expression: str, subject: Subject) -> Any:
    parts = f"{', '.join(subject.parts[:-1])} or {subject.parts[-1]}"
    expressions.check(expression)
    tree = expressions.parse(expression)
    if unknown := sorted(parts_read(tree) - set(subject.parts)):
        raise ExpressionError(
            f"a {subject.noun} has no “{unknown[0]}”. Start with {parts}, and put "
            "text in single quotes and true or a number in backticks"
        )
    if not parts_read(tree):
        raise ExpressionError(f"it reads nothing from {parts}")
    for node in expressions.nodes_of(tree):
        if node["type"] == "field" and "[" in node["value"]:
            raise ExpressionError(
                f"no field is called “{node['value']}”. Write filter[state] as filter.state, and "
                "go through a list in JMESPath"
            )
        # JMESPath reads `!body.urgent` as `(!body).urgent`.
        if node["type"] == "subexpression" and node["children"][0]["type"] == "not_expression":
            raise ExpressionError("put what follows ! in brackets, as in !(body.urgent)")
        if node["type"] == "comparator" and node["value"] in ORDERINGS:
            literals = (each["value"] for each in node["children"] if each["type"] == "literal")
            if not all(map(is_number, literals)):
                raise ExpressionError("< and > compare only numbers, written as in `100`")
    return tree
