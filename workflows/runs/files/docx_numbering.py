"""The numbers of clauses and list items, which Word computes and does not store."""

import re
from collections import defaultdict

from mammoth.docx.xmlparser import XmlElement, element

from workflows.runs.files.docx_package import Package, by_attribute, first_value, value

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


class Numbering:
    def __init__(self, package: Package) -> None:
        root = package.part(package.path_of("numbering", package.main))
        self._package = package
        self._lists = by_attribute(root, "w:num", "w:numId")
        self._definitions = by_attribute(root, "w:abstractNum", "w:abstractNumId")
        # Lists with one definition count on from each other, unless one overrides its start.
        self._counts: dict[int, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, paragraph: XmlElement) -> str:
        """Count the paragraph and return its number or bullet, or "" if it is in no list."""
        sources = [paragraph, *self._package.styles(value(paragraph, "w:pPr", "w:pStyle"))]
        list_id = first_value(sources, "w:pPr", "w:numPr", "w:numId")
        if list_id not in self._lists:
            return ""
        depth = int(first_value(sources, "w:pPr", "w:numPr", "w:ilvl") or 0)
        definition = self._definition(list_id)
        overrides = by_attribute(self._lists[list_id], "w:lvlOverride", "w:ilvl")
        levels = defaultdict(lambda: element("w:lvl"), by_attribute(definition, "w:lvl", "w:ilvl"))
        for override in overrides.values():
            levels |= by_attribute(override, "w:lvl", "w:ilvl")

        def start(at: int) -> int:
            restart = value(overrides.get(str(at), element("absent")), "w:startOverride")
            return int(restart or value(levels[str(at)], "w:start") or 0)

        counts, level = self._counts[id(definition)], levels[str(depth)]
        if str(depth) in overrides and (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            if value(overrides[str(depth)], "w:startOverride"):
                counts.pop(depth, None)
        counts[depth] = counts.get(depth, start(depth) - 1) + 1
        for deeper in [at for at in counts if at > depth]:
            if value(levels[str(deeper)], "w:lvlRestart") != "0":
                del counts[deeper]

        def number(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            style = None if value(level, "w:isLgl") else value(levels[str(at)], "w:numFmt")
            return _formatted(counts.setdefault(at, start(at)), style or "decimal")

        if value(level, "w:numFmt") == "bullet":
            return "•"
        return re.sub("%([1-9])", number, value(level, "w:lvlText") or "")

    def _definition(self, list_id: str) -> XmlElement:
        """Return a list's definition, following a link to a list style if it has one."""
        definition = self._definitions.get(value(self._lists[list_id], "w:abstractNumId") or "")
        if definition and (style := value(definition, "w:numStyleLink")):
            linked = (
                one for one in self._definitions.values() if value(one, "w:styleLink") == style
            )
            return next(linked, definition)
        return definition or element("absent")


def _formatted(number: int, style: str) -> str:
    """Format a list number. Styles of other scripts fall back to digits."""
    text = ""
    if style.endswith("Letter") and number > 0:
        repeats, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (repeats + 1)
    elif style.endswith("Roman"):
        for worth, numeral in _ROMAN:
            repeats, number = divmod(number, worth)
            text += numeral * repeats
    elif style != "none":
        text = str(number).zfill(2 if style == "decimalZero" else 1)
    return text.upper() if style.startswith("upper") else text
