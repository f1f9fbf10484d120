"""The text of a DOCX, as it reads with its tracked changes accepted."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from mammoth import documents
from mammoth.docx import body_xml
from mammoth.docx.numbering_xml import Numbering
from mammoth.docx.relationships_xml import read_relationships_xml_element
from mammoth.docx.xmlparser import XmlElement, element

from workflows.runs.files.docx_markup import Simplifier, with_paragraphs_joined
from workflows.runs.files.docx_package import Package, by_attribute, children, is_on, target, value
from workflows.runs.files.reading import CHECKBOX, Reading, Unreadable

# Office keeps an encrypted document in the container of its older formats.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_PAGES = {"first": "first page ", "even": "even page "}


def read(file: IO[bytes], wanted: int) -> Reading:
    if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
        raise Unreadable("it needs a password, or is in the older .doc format")
    return _Document(Package(file)).read(wanted)


class _Document:
    def __init__(self, package: Package) -> None:
        self._package, self._reading = package, Reading()
        self._simplifier = Simplifier(package, self._reading)
        self._has_text = False

    def read(self, wanted: int) -> Reading:
        sections, blocks = self._package.body()
        text = self._text(self._package.main, blocks, wanted)
        parts = [*self._margins(sections, "header"), text, *self._margins(sections, "footer")]
        parts += [note for kind in ("footnote", "endnote", "comment") for note in self._notes(kind)]
        if not self._has_text:
            raise Unreadable("it contains no text, and a scan is not read")
        self._reading.text = "\n".join(dict.fromkeys(parts))
        return self._reading

    def _margins(self, sections: list[XmlElement], kind: str) -> Iterator[str]:
        """Yield the headers or the footers. Those that are switched off are labelled hidden."""
        package = self._package
        settings = package.part(package.path_of("settings", package.main))
        is_shown = {
            "first": any(is_on(value(section, "w:titlePg")) for section in sections),
            "even": is_on(value(settings, "w:evenAndOddHeaders")),
        }
        relationships = package.relationships(package.main)
        for section in sections:
            for pages, link in by_attribute(section, f"w:{kind}Reference", "w:type").items():
                path = target(package.main, relationships[link.attributes["r:id"]])
                if text := self._text(path, children(package.part(path))).strip():
                    label = _PAGES.get(pages, "") if is_shown.get(pages, True) else "hidden "
                    yield f"[{label}{kind}] {text}"

    def _notes(self, kind: str) -> Iterator[str]:
        path = self._package.path_of(f"{kind}s", self._package.main)
        notes = by_attribute(self._package.part(path), f"w:{kind}", "w:id")
        for number, note_id in enumerate(self._simplifier.notes[kind], 1):
            note = notes.get(note_id)
            text = (
                self._text(path, children(note))
                if note
                else self._reading.skip(f"a missing {kind}")
            )
            yield f"[{kind} {number}] {text.strip()}"

    def _text(self, path: str, blocks: Iterable[XmlElement], wanted: float = math.inf) -> str:
        links = element("", {}, list(self._package.relationships(path).values()))
        reader = body_xml.reader(Numbering.EMPTY, None, read_relationships_xml_element(links))
        text = ""
        for block in with_paragraphs_joined(blocks):
            result = reader.read_all(self._simplifier.content(element("", {}, [block])))
            found = "".join(map(_block, result.value))
            self._has_text |= bool(re.sub(r"\[not read: [^]]*]|\s", "", found))
            for warning in result.messages:
                # The rest are about styles and merging, and lose no text.
                if what := warning.message.partition("was ignored: ")[2]:
                    found += f"{self._reading.skip(what)}\n"
            text += found
            if found.strip() and len(text.rstrip("\n")) > wanted:
                break
        return text.rstrip("\n")


def _block(node: Any) -> str:
    return "" if isinstance(node, documents.Bookmark) else f"{_rendered(node)}\n"


def _rendered(node: Any) -> str:
    match node:
        case documents.Text():
            return str(node.value)
        case documents.Tab() | documents.Break():
            return "\t" if isinstance(node, documents.Tab) else "\n"
        case documents.Checkbox():
            return CHECKBOX[node.checked]
        case documents.Table():
            return "\n".join("\t".join(cells) for cells in _rows(node))
    text = ""
    for child in getattr(node, "children", []):
        # A raised digit would otherwise join the number before it.
        is_raised = getattr(child, "vertical_alignment", "") == "superscript"
        piece = _rendered(child)
        text += f"^{piece}" if is_raised and re.match(r"[-+\u2212]?\d", piece) else piece
    link = getattr(node, "href", None)
    return f"{text} <{link}>" if link and text and text not in link else text


def _rows(table: Any) -> Iterator[list[str]]:
    for row in table.children:
        if isinstance(row, documents.TableRow):
            cells = [cell for cell in row.children if isinstance(cell, documents.TableCell)]
            yield [text for cell in cells for text in [_cell(cell), *[""] * (cell.colspan - 1)]]


def _cell(cell: Any) -> str:
    """Render a cell on one line and without tabs, so that the row keeps its columns."""
    blocks = (
        " ".join(f"[{' | '.join(cells)}]" for cells in _rows(block))
        if isinstance(block, documents.Table)
        else _rendered(block)
        for block in cell.children
    )
    lines = "\n".join(blocks).replace("\t", " ").split("\n")
    return " ¶ ".join(filter(str.strip, lines))
