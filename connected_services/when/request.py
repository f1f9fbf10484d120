"""Asks a rule's expressions of one request."""

from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import unquote

from approvals.policy import Undecidable, readings_of
from connected_services import expressions
from connected_services.proto.contracts_pb2 import ProxyRequest
from connected_services.when import values
from connected_services.when.checking import parts_read
from connected_services.when.evaluator import WaryEvaluator, typed
from foundation.limits import CACHED_RECORDS
from foundation.numbers import as_decimal, is_number


class InspectedRequest:
    """It decodes the query and the body only if an expression needs them."""

    def __init__(self, request: ProxyRequest) -> None:
        self._request = request

    def meets(self, condition: str) -> bool:
        answers = self._answers(condition)
        if not all(isinstance(answer, bool) for answer in answers):
            raise Undecidable("it gave neither true nor false")
        if len(set(answers)) > 1:
            raise Undecidable("the path can be read in more than one way")
        return bool(answers[0])

    def amount(self, expression: str) -> Decimal:
        answers = self._answers(expression)
        if not all(is_number(answer) and answer >= 0 for answer in answers):
            raise Undecidable("the amount is missing, negative or no number")
        return max(map(as_decimal, answers))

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

    def _answers(self, expression: str) -> list[Any]:
        try:
            parts, names = _reads(expression)
            self._refuse_stand_ins(parts, names)
            document = {part: getattr(self, part) for part in parts & {"query", "body"}}
            document["method"] = self._request.method
            return [
                typed(self._evaluator.evaluate(expression, document | {"path": path}))
                for path in (self._paths if "path" in parts else [""])
            ]
        except ValueError as error:
            raise Undecidable(error) from error

    def _refuse_stand_ins(self, parts: frozenset[str], names: frozenset[str]) -> None:
        """Many servers take a write's field from the query or the body, whichever has it."""
        unread = {"query", "body"} - parts
        if len(unread) != 1 or self._request.method in ("GET", "HEAD"):
            return
        other = getattr(self, part := unread.pop())
        if isinstance(other, dict) and (found := names & other.keys()):
            raise Undecidable(f"`{min(found)}` is in the {part}, where the rule does not look")


@lru_cache(CACHED_RECORDS)
def _reads(expression: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the request's parts that an expression reads, and the names that it reads in them."""
    tree = expressions.parse(expression)
    names: set[str] = set()
    for node in expressions.nodes_of(tree):
        if node["type"] == "subexpression" and node["children"][0].get("value") in (
            "query",
            "body",
        ):
            names |= parts_read(node["children"][1])
    return frozenset(parts_read(tree)), frozenset(names)
