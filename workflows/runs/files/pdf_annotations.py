"""What a PDF keeps beside its pages' text: form values, comments and attachments."""

from collections.abc import Iterator
from typing import Any

from pdfminer.pdftypes import PDFStream, dict_value, list_value, resolve1
from pdfminer.psparser import PSLiteral
from pdfminer.utils import decode_text

from workflows.runs.files.reading import CHECKBOX, Reading

Dictionary = dict[str, Any]

_PUSH_BUTTON = 1 << 16
_HIDDEN = 1 << 1


class Annotations:
    def __init__(self, catalog: Dictionary, reading: Reading) -> None:
        self._catalog, self._reading = catalog, reading
        self._shown: set[str] = set()
        self.has_values = False

    def text(self, annotation: Dictionary, page: int) -> str:
        kind = _text(annotation.get("Subtype"))
        if kind == "Widget":
            is_hidden = resolve1(annotation.get("F", 0)) & _HIDDEN
            return self._field(annotation, "hidden field " if is_hidden else "")
        if kind in ("Link", "Popup"):
            return ""
        comment = _text(annotation.get("Contents"))
        text = f"[comment: {comment}]" if comment else ""
        if not (comment and kind in ("Text", "FreeText", "Highlight")):
            text += self._reading.skip(f"an annotation ({kind}) on page {page}")
        return text

    def rest(self) -> list[str]:
        """Return the lines after the last page: fields that are on no page, and unread content."""
        form = _dictionary(self._catalog.get("AcroForm"))
        fields = [field for field in _leaves(form.get("Fields")) if "V" in _inherited(field)]
        lines = [self._field(field) for field in fields if _name(field) not in self._shown]
        if "XFA" in form:
            lines.append(self._reading.skip("an XFA form"))
        if _dictionary(_dictionary(self._catalog.get("Names")).get("EmbeddedFiles")):
            lines.append(self._reading.skip("attached files"))
        return lines

    def _field(self, widget: Dictionary, prefix: str = "") -> str:
        self._shown.add(name := _name(widget))
        field = _inherited(widget)
        kind, value = _text(field.get("FT")), resolve1(field.get("V"))
        if kind == "Btn":
            if resolve1(field.get("Ff", 0)) & _PUSH_BUTTON:
                return ""
            text = _button(widget, _text(value))
        elif kind == "Sig":
            text = "signed, not verified" if value else "not signed"
        else:
            pairs = [pair for pair in map(resolve1, _list(field.get("Opt"))) if type(pair) is list]
            labels = {_text(pair[0]): _text(pair[-1]) for pair in pairs if pair}
            chosen = map(_text, value if isinstance(value, list) else [value])
            text = ", ".join(labels.get(one, one) for one in chosen)
            self.has_values |= bool(text)
        return f"[{prefix}{name.rpartition('.')[2]}: {text}]"


def _button(widget: Dictionary, value: str) -> str:
    """Render a checkbox or a radio button. A radio group's value names its selected button."""
    value = value.removeprefix("/") or _text(widget.get("AS"))
    normal = resolve1(_dictionary(widget.get("AP")).get("N"))
    states = [str(state) for state in normal if state != "Off"] if type(normal) is dict else []
    if not states:
        return CHECKBOX[False] if value in ("", "Off") else f"{CHECKBOX[True]} {value}"
    return CHECKBOX[value in states or _text(widget.get("AS")) in states]


def _lineage(field: Dictionary) -> list[Dictionary]:
    """Return the field's ancestors, followed by the field."""
    lineage: list[Dictionary] = []
    while field and not any(field is known for known in lineage):
        lineage.insert(0, field)
        field = _dictionary(field.get("Parent"))
    return lineage


def _inherited(field: Dictionary) -> Dictionary:
    return {key: value for node in _lineage(field) for key, value in node.items()}


def _name(field: Dictionary) -> str:
    return ".".join(_text(node["T"]) for node in _lineage(field) if "T" in node)


def _leaves(fields: object) -> Iterator[Dictionary]:
    for field in map(_dictionary, _list(fields)):
        yield from _leaves(field["Kids"]) if _list(field.get("Kids")) else [field]


def _dictionary(value: object) -> Dictionary:
    return dict_value(value or {})


def _list(value: object) -> list[Any]:
    return list(list_value(value or []))


def _text(value: Any) -> str:
    """Convert a PDF value to one line of text."""
    match value := resolve1(value):
        case PDFStream():
            return _text(value.get_data())
        case PSLiteral():
            return str(value.name)
        case bytes():
            is_utf8 = value.startswith(b"\xef\xbb\xbf")
            text = value.decode("utf-8-sig") if is_utf8 else decode_text(value)
            return " ¶ ".join(text.splitlines())
    return "" if value is None else str(value)
