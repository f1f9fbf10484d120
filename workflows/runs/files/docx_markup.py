"""Rewrites the WordprocessingML that Mammoth passes over as markup that it reads."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, pairwise

from mammoth.docx.xmlparser import XmlElement, XmlText, element

from workflows.runs.files.docx_numbering import Numbering
from workflows.runs.files.docx_package import (
    Package,
    children,
    descendants,
    first_value,
    is_on,
    value,
)
from workflows.runs.files.reading import Reading

Elements = list[XmlElement]

_PROPERTIES = ("w:pPr", "w:rPr", "w:trPr", "w:tcPr", "w:sdtPr")
# Text that a tracked change removes, and markup that holds none.
_LEFT_OUT = re.compile(r"w:(del|moveFrom|perm(Start|End)|\w+Range(Start|End)|\w+Pr(Ex)?)")
_WRAPPERS = ("w:bdo", "w:dir", "w:ruby", "w:rubyBase", "mc:Choice", "mc:Fallback")
# In twentieths of a point. Cell edges that almost meet leave grid columns narrower than this.
_SLIVER = 100
_RENAMED = {"w:cr": "w:br", "w:ptab": "w:tab"}
# By the element's name without its namespace.
_NOT_READ = {
    "OLEObject": "an embedded object",
    "altChunk": "an embedded document",
    "blip": "an image",
    "chart": "a chart",
    "contentPart": "handwriting",
    "control": "an ActiveX control",
    "imagedata": "an image",
    "oMath": "an equation",
    "oMathPara": "an equation",
    "relIds": "a diagram",
}


class Simplifier:
    def __init__(self, package: Package, reading: Reading) -> None:
        self._package, self._reading = package, reading
        self._numbering = Numbering(package)
        self._paragraph_style: str | None = None
        # The ids of the footnotes, endnotes and comments met so far, in their order.
        self.notes: dict[str, list[str]] = defaultdict(list)
        self._rules: dict[str, Callable[[XmlElement], Elements]] = {
            "mc:AlternateContent": self._alternatives,
            "w:commentReference": self._note_reference,
            "w:drawing": self._drawing,
            "w:endnoteReference": self._note_reference,
            "w:fldChar": self._field_boundary,
            "w:fldSimple": self._simple_field,
            "w:footnoteReference": self._note_reference,
            "w:object": self._drawing,
            "w:p": self._paragraph,
            "w:pict": self._drawing,
            "w:rt": lambda ruby: [_text("("), *self.content(ruby), _text(")")],
            "w:sdt": self._content_control,
            "w:tbl": self._table,
            "w:tr": self._row,
        }

    def content(self, parent: XmlElement) -> Elements:
        content = []
        for state, group in groupby(with_paragraphs_joined(children(parent)), self._state):
            found = [simple for child in group for simple in self._simplified(child)]
            content += _labelled(state, found) if state else found
        return content

    def _simplified(self, node: XmlElement) -> Elements:
        if node.name in (*_PROPERTIES, "w:t", "w:instrText"):
            return [node]
        if rule := self._rules.get(node.name):
            return rule(node)
        if _LEFT_OUT.fullmatch(node.name):
            return []
        if node.name in _WRAPPERS:
            return self.content(node)
        if what := _NOT_READ.get(_local_name(node)):
            return [_text(self._reading.skip(what))]
        return [element(_RENAMED.get(node.name, node.name), node.attributes, self.content(node))]

    def _state(self, run: XmlElement) -> str:
        """Return "hidden" or "struck out" if the run is formatted that way, or else ""."""
        if run.name != "w:r":
            return ""
        styles = (value(run, "w:rPr", "w:rStyle"), self._paragraph_style)
        sources = [run, *(style for name in styles for style in self._package.styles(name))]
        states = {"w:vanish": "hidden", "w:strike": "struck out", "w:dstrike": "struck out"}
        on = (state for name, state in states.items() if is_on(first_value(sources, "w:rPr", name)))
        return next(on, "")

    def _paragraph(self, paragraph: XmlElement) -> Elements:
        outer, self._paragraph_style = self._paragraph_style, value(paragraph, "w:pPr", "w:pStyle")
        label = "" if _is_removed(paragraph) else self._numbering.next_label(paragraph)
        content = [child for child in self.content(paragraph) if child.name != "w:pPr"]
        self._paragraph_style = outer
        return [element("w:p", {}, [_text(f"{label} "), *content] if label else content)]

    def _table(self, table: XmlElement) -> Elements:
        grid = table.find_child_or_null("w:tblGrid")
        widths = [column.attributes.get("w:w", "") for column in children(grid)]
        slivers = {n for n, width in enumerate(widths) if width.isdigit() and int(width) < _SLIVER}
        rows = self.content(table)
        for row in descendants(element("", {}, rows), stop_at="w:tr"):
            if row.name == "w:tr":
                _align(row, slivers if len(slivers) < len(widths) else set())
        return [element("w:tbl", {}, rows)]

    def _row(self, row: XmlElement) -> Elements:
        return [] if value(row, "w:trPr", "w:del") else [element("w:tr", {}, self.content(row))]

    def _content_control(self, control: XmlElement) -> Elements:
        content = self.content(control)
        if is_on(value(control, "w:sdtPr", "w:showingPlcHdr")):
            content = _labelled("not filled in", content)
        return [element("w:sdt", {}, content)]

    def _simple_field(self, field: XmlElement) -> Elements:
        return self.content(field) or [_text(self._reading.skip("a field with no stored result"))]

    def _field_boundary(self, boundary: XmlElement) -> Elements:
        dropdown = boundary.find_child_or_null("w:ffData").find_child_or_null("w:ddList")
        entries = [entry for entry in children(dropdown) if entry.name == "w:listEntry"]
        if not entries:
            return [boundary]
        chosen = value(dropdown, "w:result") or value(dropdown, "w:default") or 0
        return [boundary, _text(value(entries[int(chosen)]) or "")]

    def _note_reference(self, reference: XmlElement) -> Elements:
        kind = _local_name(reference).removesuffix("Reference")
        if (note_id := reference.attributes["w:id"]) not in (met := self.notes[kind]):
            met.append(note_id)
        return [_text(f"[{kind} {met.index(note_id) + 1}]")]

    def _alternatives(self, choices: XmlElement) -> Elements:
        return self.content(choices.find_child("mc:Fallback") or children(choices)[0])

    def _drawing(self, drawing: XmlElement) -> Elements:
        inline, boxes = [], []
        for node in descendants(drawing, stop_at="w:txbxContent"):
            if node.name == "w:txbxContent":
                boxes += self.content(node)
            elif node.name == "a:t":
                boxes.append(element("w:p", {}, [element("w:t", {}, node.children)]))
            elif node.name == "v:textpath" and (words := node.attributes.get("string")):
                boxes.append(element("w:p", {}, [_text(words)]))
            elif what := _NOT_READ.get(_local_name(node)):
                inline.append(_text(self._reading.skip(what)))
        # Mammoth puts what a `w:pict` holds after the paragraph, which keeps the sentence whole.
        return [*inline, element("w:pict", {}, boxes)]


def with_paragraphs_joined(nodes: Iterable[XmlElement]) -> Iterator[XmlElement]:
    """Join each paragraph whose end a tracked change removes with the next one."""
    carried: Elements = []
    for node, following in pairwise(chain(nodes, [element("end")])):
        if node.name != "w:p":
            yield node
        elif _is_removed(node) and following.name == "w:p":
            carried += [child for child in children(node) if child.name != "w:pPr"]
        else:
            yield element("w:p", {}, carried + node.children)
            carried = []


def _align(row: XmlElement, slivers: set[int]) -> None:
    """Leave each cell only its span in visible columns, so that merged ones stay in the row."""
    column = skipped = int(value(row, "w:trPr", "w:gridBefore") or 0)
    for cell in [node for node in descendants(row, stop_at="w:tc") if node.name == "w:tc"]:
        start, column = column, column + int(value(cell, "w:tcPr", "w:gridSpan") or 1)
        visible = len(set(range(start, column)) - slivers) or 1
        span = element("w:tcPr", {}, [element("w:gridSpan", {"w:val": str(visible)})])
        cell.children = [span, *(child for child in children(cell) if child.name != "w:tcPr")]
    row.children[:0] = [element("w:tc") for _ in set(range(skipped)) - slivers]


def _is_removed(paragraph: XmlElement) -> bool:
    return any(value(paragraph, "w:pPr", "w:rPr", name) for name in ("w:del", "w:moveFrom"))


def _labelled(label: str, content: Elements) -> Elements:
    if texts := [node for node in descendants(element("", {}, content)) if node.name == "w:t"]:
        texts[0].children.insert(0, XmlText(f"[{label}: "))
        texts[-1].children.append(XmlText("]"))
    return content


def _local_name(node: XmlElement) -> str:
    return re.split("[:}]", node.name)[-1]


def _text(text: str) -> XmlElement:
    return element("w:t", {}, [XmlText(text)])
