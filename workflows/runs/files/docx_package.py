"""The XML parts of a DOCX, and the styles that they share."""

import posixpath
from collections.abc import Iterator
from functools import cache
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from mammoth.docx.office_xml import _namespaces
from mammoth.docx.xmlparser import XmlElement, XmlText, element

_PREFIXES = {uri: prefix for prefix, uri in _namespaces}


class Package:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file)
        self._names = {name.lower(): name for name in self._zip.namelist()}
        self.main = self.path_of("officeDocument", "")
        styles = self.part(self.path_of("styles", self.main))
        self._styles = by_attribute(styles, "w:style", "w:styleId")

    def part(self, path: str) -> XmlElement:
        """Return the XML part at this path, or an empty element for an empty path."""
        return _converted(self._parsed(path)) if path else element("absent")

    def body(self) -> tuple[list[XmlElement], Iterator[XmlElement]]:
        """The sections' properties, and the blocks, which are converted only when asked for."""
        (body,) = self._parsed(self.main).findall("{*}body")
        # What a tracked change keeps of a section's former properties is no section.
        for change in body.findall(".//{*}sectPrChange"):
            change.clear()
        return list(map(_converted, body.iterfind(".//{*}sectPr"))), map(_converted, body)

    def _parsed(self, path: str) -> ElementTree.Element:
        # Mammoth's own parser takes many times the time and memory.
        with self._zip.open(self._names[path.lower()]) as xml:
            return ElementTree.parse(xml).getroot()

    def relationships(self, source: str) -> dict[str, XmlElement]:
        folder, name = posixpath.split(source)
        path = posixpath.join(folder, "_rels", f"{name}.rels")
        root = self.part(path if path.lower() in self._names else "")
        return by_attribute(root, "relationships:Relationship", "Id")

    def path_of(self, kind: str, source: str) -> str:
        """Return the path of the part of this kind that `source` refers to, or ""."""
        for relationship in self.relationships(source).values():
            if relationship.attributes["Type"].endswith(f"/{kind}"):
                return target(source, relationship)
        return ""

    def styles(self, style_id: str | None) -> Iterator[XmlElement]:
        """Yield a style, then those that it is based on."""
        seen = set()
        while style_id in self._styles and style_id not in seen:
            seen.add(style_id)
            yield (style := self._styles[style_id])
            style_id = value(style, "w:basedOn")


def _converted(node: ElementTree.Element) -> XmlElement:
    attributes = {_prefixed(name): text for name, text in node.items()}
    content = list(map(_converted, node)) or [XmlText(node.text or "")]
    return XmlElement(_prefixed(node.tag), attributes, content)


@cache
def _prefixed(name: str) -> str:
    uri, _, local_name = name[1:].partition("}")
    return f"{_PREFIXES[uri]}:{local_name}" if uri in _PREFIXES else name


def target(source: str, relationship: XmlElement) -> str:
    path: str = posixpath.join(posixpath.dirname(source), relationship.attributes["Target"])
    return posixpath.normpath(path).lstrip("/")


def by_attribute(parent: XmlElement, name: str, attribute: str) -> dict[str, XmlElement]:
    return {child.attributes.get(attribute): child for child in parent.find_children(name)}


def children(parent: XmlElement) -> list[XmlElement]:
    return [child for child in parent.children if isinstance(child, XmlElement)]


def descendants(parent: XmlElement, stop_at: str = "") -> Iterator[XmlElement]:
    for child in children(parent):
        yield child
        if child.name != stop_at:
            yield from descendants(child, stop_at)


def value(parent: XmlElement, *path: str) -> str | None:
    """Return the `w:val` at this path: None if the element is absent, and "1" if it has none."""
    for name in path:
        if (parent := parent.find_child(name)) is None:
            return None
    return str(parent.attributes.get("w:val", "1"))


def first_value(parents: list[XmlElement], *path: str) -> str | None:
    return next((found for one in parents if (found := value(one, *path)) is not None), None)


def is_on(setting: str | None) -> bool:
    return setting not in (None, "0", "false", "off")
