"""Finding, parsing and expanding the ${...} expressions in a parameter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from workflows.language import limits
from workflows.language.expression_functions import FUNCTIONS, as_number
from workflows.language.problems import StepError
from workflows.language.text import TextBudget, joined
from workflows.language.variables import Variables

_EXPRESSION = re.compile(r"(?<!\$)\$\{([^}]+)\}")
_CALL = re.compile(r"(\w+)\((.+)\)", re.DOTALL)
_QUOTE_OR_PUNCTUATION = re.compile(r"""'[^']*'?|"[^"]*"?|[(),]""")
_PREFIX = re.compile(r"^variables\.", re.IGNORECASE)


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Call:
    function: str
    arguments: list["Term"]


Term = str | Name | Call


def find_expressions(text: str) -> Iterator[re.Match[str]]:
    # Searching past the last brace would rescan the rest of the text for every unclosed "${".
    return _EXPRESSION.finditer(text, 0, text.rfind("}") + 1)


def has_expression(text: str) -> bool:
    return any(find_expressions(text))


def unescaped(literal: str) -> str:
    return literal.replace("$${", "${")


def is_constant(name: str) -> bool:
    """Whether a name that no variable has stands for itself."""
    return as_number(name) is not None or name.lower() in ("true", "false")


class Parser:
    """Parses the expressions of one step, which share one limit on their number of terms."""

    def __init__(self) -> None:
        self._terms = 0

    def parse(self, source: str, depth: int = 1) -> Term:
        self._terms += 1
        if self._terms > limits.EXPRESSION_TERMS:
            raise StepError(f"the expressions have more than {limits.EXPRESSION_TERMS:,} terms")
        if depth > limits.EXPRESSION_DEPTH:
            raise StepError(f"an expression is nested more than {limits.EXPRESSION_DEPTH} deep")
        if len(source) > limits.EXPRESSION_CHARS:
            raise StepError(f"an expression is longer than {limits.EXPRESSION_CHARS:,} characters")
        source = source.strip()
        if call := _CALL.fullmatch(source):
            arguments = [self.parse(argument, depth + 1) for argument in _split(call[2])]
            return Call(call[1].lower(), arguments)
        if not source or (source[0] == source[-1] and source[0] in "'\""):
            return source[1:-1]
        return Name(_PREFIX.sub("", source))


def _split(arguments: str) -> Iterator[str]:
    depth = start = 0
    for found in _QUOTE_OR_PUNCTUATION.finditer(arguments):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if found[0] == "," and depth == 0:
            yield arguments[start : found.start()]
            start = found.end()
    if start < len(arguments):
        yield arguments[start:]


class Expander:
    """Expands the parameters of one step, within one budget."""

    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._parser = Parser()
        self._budget = TextBudget()

    def expand(self, text: str, what: str = "the value") -> str:
        pieces = []
        end = 0
        for found in find_expressions(text):
            pieces.append(unescaped(text[end : found.start()]))
            pieces.append(self._evaluate(self._parser.parse(found[1])))
            end = found.end()
        return joined([*pieces, unescaped(text[end:])], "", what)

    def _evaluate(self, term: Term) -> str:
        if isinstance(term, str):
            return term
        return self._budget.spend(self._read(term) if isinstance(term, Name) else self._call(term))

    def _read(self, term: Name) -> str:
        if (value := self._variables.get(term.name)) is not None:
            return value
        if as_number(term.name) is not None:
            return term.name
        return term.name.lower() if is_constant(term.name) else ""

    def _call(self, term: Call) -> str:
        if term.function not in FUNCTIONS:
            return f"[unknown function: {term.function}]"
        return FUNCTIONS[term.function]([self._evaluate(argument) for argument in term.arguments])
