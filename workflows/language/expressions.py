"""Finding, parsing and expanding the ${...} expressions in a parameter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from workflows.language import limits
from workflows.language.expression_functions import as_number, function_for
from workflows.language.problems import StepError
from workflows.language.text import TextBudget, joined
from workflows.language.variables import NoValue, Variables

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
    """Return whether a name is a number or a boolean, and so needs no variable."""
    return as_number(name) is not None or name.lower() in ("true", "false")


class Parser:
    """Parses the expressions of one step, which share one limit on their number of terms."""

    def __init__(self) -> None:
        self._terms = 0

    @property
    def is_spent(self) -> bool:
        return self._terms > limits.EXPRESSION_TERMS

    def parse(self, source: str, depth: int = 1) -> Term:
        self._terms += 1
        if self.is_spent:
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

    def expand(self, text: str, what: str = "the value", *, escapes_to_come: int = 0) -> str:
        """Expand each ${...}. json(...) is skipped once for each JSON escaping still to come."""
        pieces = []
        end = 0
        for found in find_expressions(text):
            pieces.append(unescaped(text[end : found.start()]))
            pieces.append(self._evaluate(self._parser.parse(found[1]), escapes_to_come))
            end = found.end()
        pieces.append(unescaped(text[end:]))
        # A value that stands alone is passed on as it is, so that joined items stay apart.
        if len(pieces) == 3 and not pieces[0] and not pieces[2]:
            return pieces[1]
        return joined(pieces, "", what)

    def json_of(self, text: str) -> str | None:
        """Return the JSON text if the text is exactly one typed name, such as `${item.id}`."""
        found = _EXPRESSION.fullmatch(text.removesuffix("\n"))
        if not (found and isinstance(term := self._parser.parse(found[1]), Name)):
            return None
        value = self._variables.read_json(term.name)
        return value and self._budget.spend(value)

    def _evaluate(self, term: Term, escapes_to_come: int) -> str:
        if isinstance(term, str):
            return term
        if isinstance(term, Name):
            return self._budget.spend(self._read(term.name))
        function = function_for(term.function, len(term.arguments))
        if term.function == "json" and escapes_to_come:
            return self._evaluate(term.arguments[0], escapes_to_come - 1)
        arguments = [partial(self._evaluate, each, escapes_to_come) for each in term.arguments]
        return self._budget.spend(function.run(arguments))

    def _read(self, name: str) -> str:
        try:
            return self._variables.read(name)
        except NoValue:
            if not is_constant(name):
                raise
        return name.lower() if name.isalpha() else name
