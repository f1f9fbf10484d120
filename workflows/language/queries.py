"""JMESPath on JSON text. The project's one evaluator lies outside the language, and is injected."""

import re
from collections.abc import Callable
from typing import Protocol

from workflows.language import json_text, limits
from workflows.language.expressions import Expander, has_expression, unescaped
from workflows.language.problems import StepError

# A ${...}, or one of JMESPath's three kinds of quotation. None need be closed, so a scan is linear.
_TOKEN = re.compile(r"""(?<!\$)\$\{[^}]++\}?|(['"`])(?:(?!\1)[^\\]|\\.)*+\1?""", re.DOTALL)


class Evaluator(Protocol):
    """Each method raises StepError for an expression or data that it cannot use."""

    def check(self, expression: str) -> None: ...

    def search(self, expression: str, data: str, what: str) -> str:
        """Return the result as JSON text. `what` names the data in an error."""

    def may_drop_items(self, expression: str) -> bool:
        """Return whether it can give an empty list where the data has a list with items."""

    def field_read_by(self, expression: str) -> str:
        """Return the last name of an expression that is only a path, and else ""."""


_installed: list[Evaluator] = []


def install(evaluator: Evaluator) -> None:
    _installed[:] = [evaluator]


def evaluator() -> Evaluator:
    if not _installed:
        raise RuntimeError("Call workflows.jmespath_evaluator.install() first.")
    return _installed[0]


def check(written: str) -> None:
    """Check an expression whose ${...} have no values yet."""
    evaluator().check(_with_literals(written, lambda token: "null"))


def fill(written: str, expander: Expander) -> str:
    """Put each ${...} in as a literal, so that no value can become part of the expression."""
    check(written)
    size = len(written)

    def value_of(token: str) -> str:
        nonlocal size
        value = expander.json_of(token) or json_text.quote(expander.expand(token))
        if (size := size + len(value)) > limits.EXPRESSION_CHARS:
            limit = limits.EXPRESSION_CHARS
            raise StepError(f"with its values, the expression is longer than {limit:,} characters")
        return value

    return _with_literals(written, value_of)


def _with_literals(written: str, value_of: Callable[[str], str]) -> str:
    def replaced(token: re.Match[str]) -> str:
        if not has_expression(token[0]):
            return unescaped(token[0])
        if token[1]:
            raise StepError("a ${...} is a value in JMESPath, so write it without quotes around it")
        return "`" + value_of(token[0]).replace("`", "\\u0060") + "`"

    return _TOKEN.sub(replaced, written)
