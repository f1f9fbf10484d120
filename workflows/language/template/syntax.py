"""Parses a template's text into a checked syntax tree."""

import re
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedToken

from workflows.language import decimals, limits
from workflows.language.problems import StepError, quoted
from workflows.language.template.tokens import TemplateError, Tokenizer
from workflows.language.template.values import in_range
from workflows.language.text import byte_size, well_formed

Node = Tree[Any]

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r\n|.)", re.DOTALL)
_ESCAPED = dict(zip("nrtbfv0\\'\"", "\n\r\t\b\f\v\0\\'\"", strict=True)) | {"\n": "", "\r\n": ""}
_CONSTANTS = {"true": True, "false": False, "null": None}
# These wrap something that nests, and add no level of their own.
_WRAPPERS = ("block", "print", "assign", "pair", "index", "member")


def compile_template(source: str) -> Node:
    """Parse a template. Small ones are cached, because a fan-out renders one many times."""
    return (_remembered if len(source) <= limits.CACHED_TEMPLATE_CHARS else _compile)(source)


def _compile(source: str) -> Node:
    if not source.strip():
        raise TemplateError("the template is empty", source, 0)
    if byte_size(source) > limits.TEMPLATE_BYTES:
        limit = limits.TEMPLATE_BYTES // limits.KIB
        raise TemplateError(f"the template is larger than {limit} KiB", source, 0)
    program = _parse(source)
    _prepare(program, source, depth=0, in_loop=False)
    return program


_remembered = lru_cache(maxsize=32)(_compile)


def offset_of(node: Node) -> int:
    return 0 if node.meta.empty else node.meta.start_pos


@cache
def _grammar() -> Lark:
    return Lark.open(
        "grammar.lark", rel_to=__file__, start="block", parser="lalr", propagate_positions=True
    )


def _parse(source: str) -> Node:
    grammar = _grammar()
    parser = grammar.parse_interactive()
    tokenizer = Tokenizer(source, {t.pattern.value: t.name for t in grammar.terminals})
    try:
        for count, token in enumerate(tokenizer):
            if count == limits.TEMPLATE_TOKENS:
                raise TemplateError(f"the template has more than {count:,} tokens", source, 0)
            parser.feed_token(token)
        program: Node = parser.feed_eof()
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise TemplateError("an if or a for has no end", source, len(source)) from error
        reason = f"unexpected {quoted(error.token)}"
        raise TemplateError(reason, source, error.token.start_pos) from error
    return program


def _prepare(node: Node, source: str, *, depth: int, in_loop: bool) -> None:
    """Check the rules that the grammar cannot express, and replace tokens with their values."""
    try:
        _check(node, depth, in_loop)
        node.data = str(node.data)
        node.children = [_value(c, node) if isinstance(c, Token) else c for c in node.children]
    except StepError as error:
        raise TemplateError(str(error), source, offset_of(node)) from error
    depth += node.data not in _WRAPPERS
    for child in node.children:
        if isinstance(child, Tree):
            _prepare(child, source, depth=depth, in_loop=in_loop or node.data == "for")


def _check(node: Node, depth: int, in_loop: bool) -> None:
    if depth > limits.TEMPLATE_DEPTH:
        raise StepError(f"the template is nested more than {limits.TEMPLATE_DEPTH} levels deep")
    if node.data == "jump" and not in_loop:
        raise StepError(f"{node.children[0]} is outside a loop")
    if node.data == "loop_state" and not in_loop:
        raise StepError(f"for.{node.children[0]} is outside a loop")
    if node.data == "assign" and node.children[0].data not in ("variable", "path"):
        raise StepError("only a variable, a member or an item can be assigned to")


def _value(token: Token, node: Node) -> Any:
    if token.type == "STRING":
        return well_formed(_ESCAPE.sub(_unescape, token[1:-1]))
    if token.type == "NUMBER":
        is_whole = token.isdigit() and len(token) <= limits.NUMBER_CHARS
        number = in_range(int(token) if is_whole else float(token))
        is_rounded = not is_whole and Decimal(repr(number)) != Decimal(token)
        return decimals.fit(Decimal(token)) if is_rounded else number
    return _CONSTANTS[token] if node.data == "constant" else str(token)


def _unescape(match: re.Match[str]) -> str:
    if match[1] in _ESCAPED:
        return _ESCAPED[match[1]]
    if len(match[1]) == 1:
        raise StepError(f"{quoted(match[0])} is not an escape; write a backslash twice")
    return chr(int(match[1][1:], 16))
