"""Asks a rule's expressions of one request."""

from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Any
from urllib.parse import unquote

from approvals.limits import BUDGET_DIGITS
from approvals.policy import Undecidable, readings_of
from connected_services import expressions
from connected_services.proto.contracts_pb2 import ProxyRequest
from connected_services.when import values
from connected_services.when.checking import parts_read
from connected_services.when.evaluator import AmountEvaluator, WaryEvaluator, typed
from foundation.limits import CACHED_RECORDS
from foundation.numbers import as_decimal, is_number


class InspectedRequest:
    """It decodes the query and the body only if an expression needs them."""

    def __init__(self, request: ProxyRequest) -> None:
        self._request = request

    def meets(self, condition: str) -> bool:
        answers = self._answers(condition, self._evaluator)
        if not all(isinstance(answer, bool) for answer in answers):
            raise Undecidable("it gave neither true nor false")
        if len(set(answers)) > 1:
            raise Undecidable("the path can be read in more than one way")
        return bool(answers[0])

    def amount(self, expression: str) -> Decimal:
        answers = self._answers(expression, self._amount_evaluator)
        if not all(is_number(answer) and answer >= 0 for answer in answers):
            raise Undecidable("the amount is missing, negative or no number")
        amount = max(map(as_decimal, answers))
        # Written out on the agent's page, 1e-999999999 would take a gigabyte.
        if amount.adjusted() < -BUDGET_DIGITS:
            raise Undecidable("the amount has too many decimal places")
        return amount

    @cached_property
    def query(self) -> Any:
        return values.query_of(self._request)

    @cached_property
    def body(self) -> Any:
        return values.body_of(self._request)

    @cached_property
    def _paths(self) -> set[str]:
        return {unquote(self._request.path), *readings_of(self._request.path)}

    @cached_property
    def _evaluator(self) -> WaryEvaluator:
        # One allowance of steps, however many rules there are.
        return WaryEvaluator()

    @cached_property
    def _amount_evaluator(self) -> AmountEvaluator:
        return AmountEvaluator()

    def _answers(self, expression: str, evaluator: WaryEvaluator) -> list[Any]:
        try:
            parts, names = _reads(expression)
            if self._request.method not in ("GET", "HEAD"):
                self._refuse_stand_ins(names)
            document = {part: getattr(self, part) for part in parts & {"query", "body"}}
            document["method"] = self._request.method
            return [
                typed(evaluator.evaluate(expression, document | {"path": path}))
                for path in (self._paths if "path" in parts else [""])
            ]
        except ValueError as error:
            raise Undecidable(error) from error

    def _refuse_stand_ins(self, names: dict[str, set[str]]) -> None:
        """Many servers take a write's field from the query or the body, whichever has it."""
        for part, other in permutations(names):
            unread = names[other] - names[part]
            if unread and isinstance(fields := getattr(self, part), dict):
                given = set(map(str.casefold, fields))
                if found := [name for name in sorted(unread) if name.casefold() in given]:
                    raise Undecidable(
                        f"`{found[0]}` is in the {part}, where the rule does not look"
                    )


@lru_cache(CACHED_RECORDS)
def _reads(expression: str) -> tuple[set[str], dict[str, set[str]]]:
    """Return the request's parts that an expression reads, and the names that it reads in each."""
    tree = expressions.parse(expression)
    names: dict[str, set[str]] = {"query": set(), "body": set()}
    for node in expressions.nodes_of(tree):
        first = node["children"][0] if node["type"] == "subexpression" else {}
        if first.get("type") == "field" and first["value"] in names:
            names[first["value"]] |= parts_read(node["children"][1])
    return parts_read(tree), names
