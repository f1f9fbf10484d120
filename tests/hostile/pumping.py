"""Long, repetitive inputs for the language's parsers: what makes a careless scan quadratic.

Property tests keep their examples short, so they find wrong errors and not slow paths.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from tests.workflows.language.helpers import started
from workflows.language import limits
from workflows.language.call_sites import call_sites
from workflows.language.mistakes import Checker
from workflows.language.parser import parse
from workflows.language.problems import InvalidWorkflow
from workflows.language.support import check, unrunnable
from workflows.language.transforms import OPERATIONS


@dataclass(frozen=True)
class Parser:
    """`read` raises nothing if the language answers in its own terms."""

    read: Callable[[str], object]
    chars: int
    openings: list[str]
    words: str

    def recipes(self):
        """An opening, a unit to repeat, and an ending."""
        words = [*self.words.split(), " ", "\n"]
        units = [*words, *map("".join, product(words, repeat=2))]
        return list(product(self.openings, units, ["", "}", "!"]))

    def text(self, recipe):
        opening, unit, ending = recipe
        return opening + unit * ((self.chars - len(opening) - len(ending)) // len(unit)) + ending


def read_workflow(text):
    with suppress(InvalidWorkflow):
        workflow = parse(text)
        return unrunnable(workflow), check(workflow, Checker()), call_sites(workflow)
    return None


def read_parameter(step_type, name, **others):
    """As Studio checks it, and then as a run does."""

    def read(text):
        step = {"id": "a", "type": step_type, "parameters": {name: text, **others}}
        read_workflow(json.dumps({"name": "n", "steps": [step]}, ensure_ascii=False))
        return started(step_type, "[1]", **step["parameters"])

    return read


def read_input(text):
    return [started("transform", text, op=op, path="a", key="a") for op in OPERATIONS]


PARSERS = {
    "YAML": Parser(
        read_workflow,
        limits.YAML_BYTES // 4,
        ["", "name: ", 'name: "', "name: |\n ", "name: n\nsteps:\n- id: a\n  next: "],
        "- [ ] { } , : ? &a *a << ! ' \" \\ # --- % a 0 é",
    ),
    "expression": Parser(
        read_parameter("assign", "value", target="it"),
        limits.EXPRESSION_CHARS,
        ["", "${", "${if(", "${steps.", "${input.json."],
        "${ $ } ( ) , ' \" . a 0 json( ${a}",
    ),
    "arguments": Parser(
        read_parameter("tool_call", "arguments", tool="nyxid_proxy"),
        limits.EXPRESSION_CHARS,
        ["", '{"body":', '{"body":"'],
        '${ ${a} { } [ ] , : " \\ a 0',
    ),
    "template": Parser(
        read_parameter("transform", "template", op="template"),
        limits.TEMPLATE_BYTES // 4,
        ["", "{{", "{{ 1", "{{ '", "{%{"],
        "{{ }} { } % ~ - ! ( [ . ? ; # ' \\ a 0 if",
    ),
    "pattern": Parser(
        read_parameter("guard", "pattern", check="regex"),
        limits.PATTERN_CHARS,
        ["", "(?x)", "(?i)", "["],
        "( ) [ ] { } ? * + | \\ a 9 (? (a|b) \\w",
    ),
    "input": Parser(
        read_input,
        limits.EXPRESSION_CHARS,
        ["", "[", '["', "<rss>"],
        '[ ] {"a": } , . " \\ 0 111 a <a> <item> &',
    ),
}
