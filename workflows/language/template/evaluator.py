"""Running a template's syntax tree. Each rule of the grammar has one method here."""

from collections.abc import Callable
from typing import Any

from workflows.language import limits
from workflows.language.problems import StepError, did_you_mean, quoted
from workflows.language.template import functions, operators
from workflows.language.template.syntax import Node, offset_of
from workflows.language.template.tokens import TemplateError
from workflows.language.template.values import (
    Meter,
    OwnList,
    OwnObject,
    Value,
    is_true,
    kind_of,
    read_member,
    to_text,
    write_member,
)
from workflows.language.text import byte_size, check_size

# A statement gives "break" or "continue" to the loop around it, or nothing.
Jump = str | None
_INPUT = "data"


class Evaluator:
    def __init__(self, source: str, data: Value) -> None:
        self._source = source
        self._variables: dict[str, Value] = {_INPUT: data}
        self._meter = Meter()
        self._output: list[str] = []
        self._output_size = 0
        self._loops: list[dict[str, Value]] = []
        self._rounds = 0

    def render(self, program: Node) -> str:
        self._run(program)
        return "".join(self._output)

    def _run(self, node: Node) -> Any:
        try:
            self._meter.tick()
            return self._RULES[node.data](self, *node.children)
        except TemplateError:
            raise
        except StepError as error:
            raise TemplateError(str(error), self._source, offset_of(node)) from error

    def _block(self, *statements: Node) -> Jump:
        for statement in statements:
            if jump := self._run(statement):
                return str(jump)
        return None

    def _text(self, text: str) -> None:
        self._output_size += byte_size(text)
        check_size(self._output_size, "the output")
        self._output.append(text)

    def _print(self, expression: Node) -> None:
        if (value := self._run(expression)) is None:
            raise StepError("this is null, and would print nothing; write `?? ''` if that is meant")
        self._text(to_text(value, self._meter))

    def _assign(self, target: Node, symbol: str, expression: Node) -> None:
        value = self._run(expression)
        if symbol != "=":
            value = operators.binary(symbol[0], self._run(target), value, self._meter)
        if target.data == "variable":
            self._set(str(target.children[0]), value)
        else:
            *path, last = target.children
            write_member(self._path(*path), self._run(last), value, self._meter)

    def _set(self, name: str, value: Value) -> None:
        if name == _INPUT:
            raise StepError(f"{_INPUT} is read-only")
        self._variables[name] = value

    def _if(self, *parts: Node) -> Any:
        for condition, block in zip(parts[::2], parts[1::2], strict=False):
            if is_true(self._run(condition)):
                return self._run(block)
        return self._run(parts[-1]) if len(parts) % 2 else None

    def _for(self, name: str, expression: Node, block: Node) -> None:
        items = self._run(expression)
        if not isinstance(items, list | None):
            raise StepError(f"for needs a list, not {kind_of(items)}; keys(object) gives one")
        shadowed = {name: self._variables[name]} if name in self._variables else {}
        if not self._loops:
            self._rounds = 0
        self._loops.append({})
        for index, item in enumerate(items := items or []):
            self._start_round(index, len(items))
            self._set(name, item)
            if self._run(block) == "break":
                break
        self._loops.pop()
        self._variables.pop(name, None)
        self._variables.update(shadowed)

    def _start_round(self, index: int, length: int) -> None:
        self._rounds += 1
        if self._rounds > limits.TEMPLATE_LOOP_ROUNDS:
            raise StepError(f"a loop has more than {limits.TEMPLATE_LOOP_ROUNDS:,} rounds")
        self._loops[-1] = {"index": index, "first": index == 0, "last": index == length - 1}

    def _loop_state(self, name: str) -> Value:
        return read_member(self._loops[-1] if self._loops else None, name, self._meter)

    def _choice(self, condition: Node, then: Node, otherwise: Node) -> Value:
        return self._run(then if is_true(self._run(condition)) else otherwise)

    def _either(self, *operands: Node) -> Value:
        return next((value for value in map(self._run, operands) if value is not None), None)

    def _any(self, *operands: Node) -> bool:
        return any(map(is_true, map(self._run, operands)))

    def _all(self, *operands: Node) -> bool:
        return all(map(is_true, map(self._run, operands)))

    def _chain(self, first: Node, *rest: Any) -> Value:
        value = self._run(first)
        for symbol, operand in zip(rest[::2], rest[1::2], strict=True):
            value = operators.binary(symbol, value, self._run(operand), self._meter)
        return value

    def _unary(self, symbol: str, operand: Node) -> Value:
        return operators.unary(symbol, self._run(operand))

    def _path(self, start: Node, *keys: Node) -> Value:
        value = self._run(start)
        for key in keys:
            value = read_member(value, self._run(key), self._meter)
        return value

    def _variable(self, name: str) -> Value:
        if name not in self._variables:
            hint = did_you_mean(name, self._variables)
            raise StepError(f"there is no variable {quoted(name)}. {hint}".rstrip(". "))
        return self._variables[name]

    def _call(self, name: str, *arguments: Node) -> Value:
        return functions.call(name, list(map(self._run, arguments)), self._meter)

    def _array(self, *items: Node) -> OwnList:
        return OwnList(map(self._run, items))

    def _object(self, *pairs: Node) -> OwnObject:
        return OwnObject((str(key), self._run(value)) for key, value in (p.children for p in pairs))

    def _itself(self, value: Value) -> Value:
        return value

    _RULES: dict[str, Callable[..., Any]] = {
        "block": _block,
        "text": _text,
        "print": _print,
        "assign": _assign,
        "if": _if,
        "for": _for,
        "jump": _itself,
        "loop_state": _loop_state,
        "choice": _choice,
        "either": _either,
        "any": _any,
        "all": _all,
        "chain": _chain,
        "unary": _unary,
        "path": _path,
        "member": _itself,
        "index": _run,
        "variable": _variable,
        "literal": _itself,
        "constant": _itself,
        "call": _call,
        "array": _array,
        "object": _object,
    }
