"""Positions in the YAML text, and the findings that point to them."""

import re
from dataclasses import dataclass, field
from itertools import islice

from workflows.language import limits
from workflows.language.problems import LIKELY_MISTAKE, STEP_INVALID, Problem, StepError

# What comes before a scalar's own text: an anchor or tag, then a quote or a block's header line.
_OPENING = re.compile(r"""(?:[&!]\S*\s+)*(?:["']|[|>].*)?""")
_VISIBLE = {"'": re.compile(r"''|\S"), '"': re.compile(r"\\[^\snrt]|(?<!\\)[^\s\\]")}


@dataclass(frozen=True)
class Place:
    line: int = 1
    column: int = 1
    source: str = field(default="", repr=False)
    # Of `source`, in the text as `as_read` gives it.
    offset: int = field(default=0, repr=False, compare=False)
    # Of a mapping or a list: each scalar in it that has a ${...}, in order, with its place.
    parts: tuple[tuple[str, "Place"], ...] = field(default=(), repr=False, compare=False)

    def problem(self, code: str, message: str, fix: str = "") -> Problem:
        return Problem(code, message, self.line, self.column, fix)

    def after(self, text: str) -> "Place":
        """Return the place reached by writing the text from here."""
        lines = text.split("\n")
        start = self.column if len(lines) == 1 else 1
        return Place(self.line + len(lines) - 1, start + len(lines[-1]))

    def within(self, value: str, offset: int) -> "Place":
        """Return the place of one character of the scalar that was written here.

        YAML folds and indents white space only, so the visible characters are counted off.
        """
        if offset > limits.LOCATED_CHARS:
            return self
        if self.parts and value.startswith("${", offset):
            return self._of_expression(value.count("${", 0, offset))
        opening = match[0] if (match := _OPENING.match(self.source)) else ""
        visible = _VISIBLE.get(opening[-1:], re.compile(r"\S")).finditer(self.source, len(opening))
        found = next(islice(visible, len("".join(value[:offset].split())), None), None)
        return self.after(self.source[: found.start()] if found else self.source.rstrip())

    def _of_expression(self, index: int) -> "Place":
        openings = (
            (text, place, found.start())
            for text, place in self.parts
            for found in re.finditer(r"\$\{", text)
        )
        text, place, offset = next(islice(openings, index, None), ("", None, 0))
        return place.within(text, offset) if place else self


@dataclass(frozen=True)
class Finding:
    """A mistake in a step. An error blocks binding, and a warning does not."""

    place: Place
    message: str
    fix: str = ""
    is_error: bool = True

    @classmethod
    def of_error(cls, place: Place, error: StepError, fix: str = "") -> "Finding":
        text = str(error)
        return cls(place, f"This step would fail: {text}{'' if text[-1] in '.?' else '.'}", fix)

    def as_problem(self) -> Problem:
        code = STEP_INVALID if self.is_error else LIKELY_MISTAKE
        return self.place.problem(code, self.message, self.fix)
