"""The items of an RSS or Atom feed."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from workflows.language import json_text
from workflows.language.parameters import Parameters, first
from workflows.language.problems import StepError
from workflows.language.transforms.values import INDENT, read_time


def extract_items(input: str, parameters: Parameters) -> str:
    try:
        root = fromstring(input.strip(), forbid_dtd=True)
    except DefusedXmlException as error:
        raise StepError("a feed cannot have a DOCTYPE") from error
    except ParseError as error:
        raise StepError(f"the input is not valid XML: {error}") from error
    if _name(root) == "feed":
        items = map(_atom_item, _children(root, "entry"))
    else:
        # RSS 2.0 keeps its items inside the channel, and RSS 1.0 beside it.
        parents = [*_children(root, "channel"), root]
        items = map(_rss_item, [item for parent in parents for item in _children(parent, "item")])
    source = {name: first(parameters, name) for name in ("source_id", "source_url")}
    return json_text.write([source | item for item in items], indent=INDENT)


def _rss_item(item: Element) -> dict[str, str]:
    return {
        "id": _text(item, "guid", "link"),
        "title": _text(item, "title"),
        "link": _text(item, "link"),
        "published_at": _timestamp(_text(item, "pubdate", "published", "updated")),
        "summary": _text(item, "description", "summary"),
    }


def _atom_item(entry: Element) -> dict[str, str]:
    links = (e for e in _children(entry, "link") if e.get("rel", "").lower() in ("", "alternate"))
    link = next((e.get("href", e.text or "").strip() for e in links), "")
    return {
        "id": _text(entry, "id") or link,
        "title": _text(entry, "title"),
        "link": link,
        "published_at": _timestamp(_text(entry, "published", "updated")),
        "summary": _text(entry, "summary", "content"),
    }


def _timestamp(text: str) -> str:
    """Format a time in .NET's round-trip form, with seven decimal places."""
    moment = read_time(text)
    return moment.isoformat(timespec="microseconds").replace("+", "0+") if moment else ""


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _children(parent: Element, name: str) -> Iterator[Element]:
    return (child for child in parent if _name(child) == name)


def _text(parent: Element, *names: str) -> str:
    texts = ("".join(e.itertext()).strip() for name in names for e in _children(parent, name))
    return next(filter(None, texts), "")
