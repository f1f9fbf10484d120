"""The text of a PDF, with its form values, each where it is on its page."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, BinaryIO

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTContainer, LTCurve, LTImage, LTItem
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdffont import PDFFont, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import dict_value, list_value, resolve1
from pdfminer.utils import Matrix, apply_matrix_pt, apply_matrix_rect

from workflows.runs.files import pdf_layout
from workflows.runs.files.pdf_annotations import Annotations
from workflows.runs.files.pdf_layout import Line, Rule, Span
from workflows.runs.files.reading import Reading, Unreadable

_UNKNOWN = "\ufffd"
# In points. A field or a comment is set as if it were text of this size.
_ANNOTATION_SIZE = 10


class _Page(PDFPageAggregator):
    """Collects one page's glyphs by the direction, in degrees, in which they run."""

    def begin_page(self, page: PDFPage, ctm: Matrix) -> None:
        super().begin_page(page, ctm)
        self.page_matrix = ctm
        self.glyphs: dict[int, list[Span]] = defaultdict(list)

    def render_char(
        self,
        matrix: Matrix,
        font: PDFFont,
        fontsize: float,
        scaling: float,
        rise: float,
        cid: int,
        *_: Any,
    ) -> float:
        try:
            text = font.to_unichr(cid).replace("\0", _UNKNOWN)
        except PDFUnicodeNotDefined:
            text = _UNKNOWN
        advance = font.char_width(cid) * fontsize * scaling
        a, b, c, d = matrix[:4]
        along, across = ((-c, -d), (a, b)) if font.is_vertical() else ((a, b), (c, d))
        degrees = round(math.degrees(math.atan2(along[1], along[0]))) % 360
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        x, y = apply_matrix_pt(matrix, (0, rise))
        left, baseline = x * cos + y * sin, y * cos - x * sin
        right = left + abs(advance) * math.hypot(*along)
        # A Type 3 font has a scale of its own, so its size alone can be far too small.
        size = max(abs(fontsize) * math.hypot(*across), right - left, 1)
        self.glyphs[degrees].append(Span(text, left, right, baseline, size))
        return advance


def read(file: BinaryIO, wanted: int) -> Reading:
    try:
        document = PDFDocument(PDFParser(file))
    except PDFEncryptionError as error:
        raise Unreadable("it needs a password") from error
    reading, resources = Reading(), PDFResourceManager()
    annotations, device = Annotations(document.catalog, reading), _Page(resources)
    pages, gaps, length, has_text = [], [], 0, False
    for number, page in enumerate(PDFPage.create_pages(document), 1):
        PDFPageInterpreter(resources, device).process_page(page)
        items = list(_items(device.get_result()))
        notes = list(_placed(page, device.page_matrix, annotations, number))
        pages.append(lines := _lines(device.glyphs, notes, items))
        gaps.append([reading.skip(gap) for gap in _gaps(device.glyphs, items, number)])
        glyphs = (glyph for spans in device.glyphs.values() for glyph in spans)
        has_text |= any(glyph.text.strip().strip(_UNKNOWN) for glyph in glyphs)
        length += sum(len(span.text) for line in lines for span in line)
        if length > wanted:
            break
    else:
        _check_whole(document, len(pages))
        gaps[-1] += annotations.rest()
    if not (has_text or annotations.has_values):
        raise Unreadable("it contains no text, and a scan is not read")
    texts = ([text, *marks] for text, marks in zip(pdf_layout.rendered(pages), gaps, strict=True))
    reading.text = "\n\n".join("\n".join(filter(None, page)) for page in texts)
    return reading


def _check_whole(document: PDFDocument, found: int) -> None:
    """Raise Unreadable if pages are missing, which pdfminer skips silently."""
    count = resolve1(dict_value(document.catalog.get("Pages", {})).get("Count", 0))
    if found < count:
        raise Unreadable(f"it is damaged, and has only {found} of its {count} pages")


def _items(item: LTItem) -> Iterator[LTItem]:
    yield item
    if isinstance(item, LTContainer):
        for child in item:
            yield from _items(child)


def _placed(page: PDFPage, matrix: Matrix, annotations: Annotations, number: int) -> Iterator[Span]:
    for annotation in map(dict_value, list_value(page.annots or [])):
        if annotation and (text := annotations.text(annotation, number)):
            x0, y0, x1, y1 = map(resolve1, list_value(annotation.get("Rect", [0] * 4)))
            left, bottom, right, top = apply_matrix_rect(matrix, (x0, y0, x1, y1))
            baseline = max((bottom + top) / 2, top - _ANNOTATION_SIZE) - 0.3 * _ANNOTATION_SIZE
            yield Span(text, left, right, baseline, _ANNOTATION_SIZE, is_alone=True)


def _lines(glyphs: dict[int, list[Span]], notes: list[Span], items: list[LTItem]) -> list[Line]:
    """Return the page's lines: upright text first, then rotated text."""
    edges = [
        (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
        for item in items
        if isinstance(item, LTCurve) and (item.stroke or min(item.width, item.height) < 2)
        for (x0, y0), (x1, y1) in pairwise([*item.pts, *item.pts[: len(item.pts) == 4]])
    ]
    rules = [Rule(x0, y0, y1) for x0, y0, x1, y1 in edges if x1 - x0 < 0.5 and y1 - y0 > 4]
    strokes = [Span("", x0, x1, y0, 0) for x0, y0, x1, y1 in edges if y1 - y0 < 0.5 and x1 - x0 > 2]
    pdf_layout.mark_struck_out(glyphs[0], strokes)
    lines = pdf_layout.lines_of(glyphs[0] + notes, rules)
    for degrees in sorted(glyphs.keys() - {0}):
        rotated = pdf_layout.lines_of(glyphs[degrees], [])
        # Their coordinates may be far off the page, which would widen every line's margin.
        margin = min((line[0].left for line in lines), default=0)
        shift = margin - min((line[0].left for line in rotated), default=0)
        for span in (span for line in rotated for span in line):
            span.left, span.right = span.left + shift, span.right + shift
        lines += rotated
    return lines


def _gaps(glyphs: dict[int, list[Span]], items: list[LTItem], number: int) -> Iterator[str]:
    text = "".join(glyph.text for spans in glyphs.values() for glyph in spans)
    if not text.strip():
        yield f"page {number}, which has no text"
    elif any(isinstance(item, LTImage) for item in items):
        yield f"an image on page {number}"
    if _UNKNOWN in text:
        yield f"characters on page {number} that their font does not identify"
