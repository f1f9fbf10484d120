"""Cutting a template into tokens.

This is not left to the grammar, because only the open brackets tell whether `}}` ends a tag or two
objects, whether a newline ends a statement, and whether `end` is a keyword or a key.
"""

import re
from collections.abc import Iterator, Mapping

from lark import Token

from workflows.language.places import Place
from workflows.language.problems import StepError, quoted

BREAK = "_BREAK"

_OPENING = re.compile(r"\{(?P<percents>%{0,9})\{(?P<trim>[~-]?)")
_CLOSING = re.compile(r"([~-]?)\}\}")
_TRIMMED_AFTER = {"": re.compile(""), "~": re.compile(r"[^\S\n]*\n?"), "-": re.compile(r"\s*")}
_TOKEN = re.compile(
    r"""
      (?P<blank>  [^\S\n]+ | \#\#.*?(?:\#\#|(?=[~-]?\}\})|\Z) | \#[^\n]*?(?=\n|[~-]?\}\}|\Z) )
    | (?P<_BREAK> [;\n] )
    | (?P<NUMBER> [0-9]+ (?:\.[0-9]+)? (?:[eE][+-]?[0-9]+)? )
    | (?P<NAME>   [^\W\d]\w* )
    | (?P<STRING> '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" )
    | (?P<symbol> [=!<>+*/-]= | && | \|\| | \?\? | [-+*/%!<>=?:,.()\[\]{}] )
    """,
    re.VERBOSE | re.DOTALL,
)


class Tokenizer:
    def __init__(self, source: str, terminal_of_literal: Mapping[str, str]) -> None:
        self._source, self._terminals = source, terminal_of_literal
        self._at = 0
        self._brackets: list[str] = []

    def __iter__(self) -> Iterator[Token]:
        while opening := _OPENING.search(self._source, self._at):
            yield from self._text(_trim_end(self._source[self._at : opening.start()], opening))
            self._at = opening.end()
            yield from self._verbatim(opening) if opening["percents"] else self._code(opening)
        yield from self._text(self._source[self._at :])

    def _text(self, text: str) -> Iterator[Token]:
        if text:
            yield Token("TEXT", text, self._at)
        yield Token(BREAK, "}}", self._at)

    def _verbatim(self, opening: re.Match[str]) -> Iterator[Token]:
        pattern = re.compile(rf"([~-]?)\}}{opening['percents']}\}}")
        if not (closing := pattern.search(self._source, self._at)):
            raise TemplateError("this block is never closed", self._source, opening.start())
        yield from self._text(self._source[self._at : closing.start()])
        self._close(closing)

    def _code(self, opening: re.Match[str]) -> Iterator[Token]:
        previous = ""
        while "{" in self._brackets[-1:] or not (closing := _CLOSING.match(self._source, self._at)):
            found = self._next(opening)
            if kind := self._kind(found, previous):
                yield Token(kind, found[0], found.start())
                previous = found[0]
        yield Token(BREAK, "}}", self._at)
        self._close(closing)

    def _next(self, opening: re.Match[str]) -> re.Match[str]:
        if self._at == len(self._source):
            raise TemplateError("this tag is never closed with }}", self._source, opening.start())
        if not (found := _TOKEN.match(self._source, self._at)):
            char = self._source[self._at]
            reason = (
                "this string is never closed" if char in "'\"" else f"unexpected {quoted(char)}"
            )
            raise TemplateError(reason, self._source, self._at)
        self._at = found.end()
        return found

    def _kind(self, found: re.Match[str], previous: str) -> str | None:
        kind, text = found.lastgroup, found[0]
        if kind == "blank" or (text == "\n" and (self._brackets or _awaits_operand(previous))):
            return None
        if text in ("(", "[", "{"):
            self._brackets.append(text)
        elif text in (")", "]", "}"):
            del self._brackets[-1:]
        is_key = previous in ("{", ",") and self._brackets[-1:] == ["{"]
        if kind == "NAME" and (is_key or previous == "."):
            return kind
        return self._terminals.get(text, kind)

    def _close(self, closing: re.Match[str]) -> None:
        trimmed = _TRIMMED_AFTER[closing[1]].match(self._source, closing.end())
        self._at = (trimmed or closing).end()


def _awaits_operand(previous: str) -> bool:
    return previous.endswith(tuple("+-*/%<>=&|?:"))


def _trim_end(text: str, opening: re.Match[str]) -> str:
    if opening["trim"] == "-":
        return text.rstrip()
    return text.rstrip(" \t") if opening["trim"] == "~" else text


class TemplateError(StepError):
    def __init__(self, reason: str, source: str, offset: int) -> None:
        place = Place().after(source[:offset])
        super().__init__(f"template line {place.line}, column {place.column}: {reason}")
        self.reason, self.offset = reason, offset
