"""Converts the YAML parser's errors into problems with a position and a likely fix."""

import re

import yaml

from workflows.language import limits
from workflows.language.places import Place
from workflows.language.problems import YAML_INVALID, Problem

QUOTE_IT = "If this is text, put the whole value in single quotes, or below a line ending in >-."

_BAD_CHARACTER = re.compile(
    "[^\t\n\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]|^\ufeff"
)
_UNFENCE = "Remove the Markdown fence, and any text outside it."
_INDENT = "Check the indentation: the fields of one item start in the same column."
ORDINARY_SPACES = "Use ordinary spaces: there is a no-break or wide one here."
# YAML takes such a line for text, and may only object on the next one.
_FIX_FOR_BROKEN_KEY = {
    r"^[ -]*([\w.]+:)?[^\S \t]": ORDINARY_SPACES,
    r"^[ -]*[\w.]+:(?!//)\S": "Put a space after the colon.",
    r"^[ -]*[\w.]+\uff1a": "Use an ordinary colon and a space.",
}
# The first pattern that the offending line matches gives the fix.
_FIX_FOR_LINE = {
    r"^ *\t": "Indent with spaces, not tabs.",
    **_FIX_FOR_BROKEN_KEY,
    r"^[ -]*[\w.]+: +'.*'.*'": "Inside single quotes, write a single quote twice: ''.",
    r"""^[ -]*[\w.]+: +(?![\s'"]).*\$\{""": f"This value contains an unquoted ${{...}}. {QUOTE_IT}",
    r"""^[ -]*[\w.]+: +(?![\s'"\[{]).*:(\s|$)""": f"This value contains a colon. {QUOTE_IT}",
    r"^[ -]*[\w.]+: +(\{\{|[@`%*&!])": QUOTE_IT,
}
_FIX_FOR_COMPLAINT = {
    "escape": "Inside double quotes a backslash starts an escape. Use single quotes.",
    "quoted scalar": "Close the quote.",
    "flow": f"Close the bracket, and put commas between its items. {QUOTE_IT}",
    "simple key": "Write a field as name: value, and indent a value that runs over lines.",
}


def bad_character(text: str) -> Problem | None:
    if not (found := _BAD_CHARACTER.search(text)):
        return None
    message = f"YAML cannot contain the character U+{ord(found[0]):04X}."
    fix = "Remove it, and save the file as UTF-8."
    return Place().after(text[: found.start()]).problem(YAML_INVALID, message, fix)


def explain(error: yaml.MarkedYAMLError, text: str) -> Problem:
    complaint = " ".join(filter(None, (error.problem, error.context)))
    # An unclosed quote or a key without a colon is noticed later than it is made.
    is_noticed_late = re.search("scanning a (quoted scalar|simple key)", complaint)
    mark = error.context_mark if is_noticed_late else error.problem_mark
    place = Place(mark.line + 1, mark.column + 1) if mark else Place()
    lines = ["", *text.split("\n"), ""]
    previous, line = lines[: place.line + 1][-2:]
    is_fenced = any(line.startswith("```") for line in lines)
    fix = _UNFENCE if is_fenced else _fix(line, _FIX_FOR_LINE)
    if not fix and "mapping values" in complaint and (fix := _fix(previous, _FIX_FOR_BROKEN_KEY)):
        place = Place(place.line - 1, len(previous) - len(previous.lstrip(" -")) + 1)
    fix = fix or _fix(complaint, _FIX_FOR_COMPLAINT) or _INDENT
    return place.problem(YAML_INVALID, f"This is not valid YAML: {complaint}.", fix)


def _fix(text: str, fixes: dict[str, str]) -> str:
    start = text[: limits.QUOTED_CHARS]
    return next((fix for pattern, fix in fixes.items() if re.search(pattern, start)), "")
