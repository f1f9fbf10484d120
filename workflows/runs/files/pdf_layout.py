"""Sets a page's text on a grid of characters, so that what is in one column stays in it.

Most tables in a PDF are only text at positions. Keeping the positions guesses no cells.
"""

import re
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

# In font sizes: the gaps that part two words and two cells, and how far one line's text may rise.
_WORD_GAP, _CELL_GAP, _RISE = 0.15, 0.7, 0.45
# In font sizes. Longer text that ends where other text does is justified prose, not a cell.
_CELL_WIDTH = 12
# The widths, in points, that are tried for one character of the grid.
_PITCHES = (6, 5, 4, 3, 2.5, 2)
# In points above a baseline.
_HIGHEST_STRIKE = 20
_baseline = attrgetter("baseline")
_RULE = "|"
_RIGHT_TO_LEFT = "\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_BACKWARDS = re.compile(rf"[{_RIGHT_TO_LEFT}](?:[\W\d{_RIGHT_TO_LEFT}]*[{_RIGHT_TO_LEFT}])?")
_NUMBER = re.compile(r"%?\d+(?:[.,:/-]\d+)*")
_LIGATURE = re.compile("[\ufb00-\ufb06]")


@dataclass
class Span:
    """Text on one baseline, measured along its own direction."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    # A field or a rule, which is never part of the text beside it.
    is_alone: bool = False
    is_right_aligned: bool = False


@dataclass(frozen=True)
class Rule:
    """A vertical line."""

    x: float
    bottom: float
    top: float


Line = list[Span]


def lines_of(glyphs: Iterable[Span], rules: list[Rule]) -> list[Line]:
    """Group glyphs, given in drawing order, into lines from top to bottom."""
    rows: list[Line] = []
    for word in sorted(_words(glyphs), key=lambda word: -word.baseline):
        top = rows[-1][0] if rows else None
        if top and top.baseline - word.baseline <= _RISE * max(top.size, word.size):
            rows[-1].append(word)
        else:
            rows.append([word])
    lines = [_cells(row, rules) for row in rows]
    spans = [span for line in lines for span in line if span.size]
    lefts = Counter(round(span.left) for span in spans)
    rights = Counter(round(span.right) for span in spans)
    for span in spans:
        span.text = _in_reading_order(span.text)
        is_flush_right = rights[round(span.right)] > lefts[round(span.left)]
        span.is_right_aligned = is_flush_right and span.right - span.left < _CELL_WIDTH * span.size
    return lines


def mark_struck_out(glyphs: list[Span], strokes: list[Span]) -> None:
    """Label the text that a horizontal line strikes out."""
    by_height = sorted(glyphs, key=_baseline)
    struck = set()
    for stroke in strokes:
        end = bisect(by_height, stroke.baseline, key=_baseline)
        start = bisect(by_height, stroke.baseline - _HIGHEST_STRIKE, key=_baseline)
        crossed = [
            glyph
            for glyph in by_height[start:end]
            if 0.15 < (stroke.baseline - glyph.baseline) / glyph.size < 0.5
            and stroke.left < (glyph.left + glyph.right) / 2 < stroke.right
        ]
        # A line that runs on well past the text belongs to a drawing or to ruled paper.
        if (
            crossed
            and 2 * sum(one.right - one.left for one in crossed) > stroke.right - stroke.left
        ):
            struck |= set(map(id, crossed))
    for is_struck, group in groupby(glyphs, lambda glyph: id(glyph) in struck):
        if is_struck and (run := [glyph for glyph in group if glyph.text.strip()]):
            run[0].text = f"[struck out: {run[0].text}"
            run[-1].text += "]"


def rendered(pages: list[list[Line]]) -> list[str]:
    """Render all pages on one grid, since a table's headings may be on an earlier page."""
    lines = [line for page in pages for line in page]
    margin = min((line[0].left for line in lines), default=0)
    pitch = min(_PITCHES, key=lambda pitch: sum(_set(line, margin, pitch)[1] for line in lines))
    return ["\n".join(_set(line, margin, pitch)[0] for line in page) for page in pages]


def _words(glyphs: Iterable[Span]) -> Iterator[Span]:
    word = None
    for glyph in glyphs:
        if word and _continues(word, glyph):
            word.text, word.right = word.text + _as_drawn(glyph.text), glyph.right
            continue
        if word:
            yield word
        word = replace(glyph, text=_as_drawn(glyph.text)) if glyph.text.strip() else None
    if word:
        yield word


def _continues(word: Span, glyph: Span) -> bool:
    is_level = abs(glyph.baseline - word.baseline) < 0.1 * word.size
    is_next = -0.2 * word.size < glyph.left - word.right < _WORD_GAP * word.size
    return is_level and is_next and bool(glyph.text.strip()) and not glyph.is_alone


def _cells(words: Line, rules: list[Rule]) -> Line:
    height = words[0].baseline + 0.3 * words[0].size
    crossing = {round(rule.x) for rule in rules if rule.bottom <= height <= rule.top}
    borders = [
        Span(_RULE, x, x, height, 0, is_alone=True)
        for x in crossing
        if not {x - 1, x - 2} & crossing
    ]
    cells: Line = []
    previous = None
    for word in sorted(words + borders, key=lambda word: word.left + (1 if word.size else 0)):
        # Some programs make bold text by drawing it twice.
        if previous and word.text == previous.text and word.left - previous.left < 0.1 * word.size:
            continue
        if previous and _share_a_cell(previous, word):
            cells[-1].text += _joint(previous, word) + word.text
            cells[-1].right = max(cells[-1].right, word.right)
        else:
            cells.append(replace(word))
        previous = word
    return cells


def _share_a_cell(word: Span, following: Span) -> bool:
    is_near = following.left - word.right < _CELL_GAP * min(word.size, following.size)
    return is_near and not (word.is_alone or following.is_alone)


def _joint(word: Span, following: Span) -> str:
    if abs(following.left - word.right) >= _WORD_GAP * word.size:
        return " "
    # A raised digit would otherwise join the number before it.
    is_raised = following.baseline - word.baseline > 0.2 * word.size
    return "^" if is_raised and following.text[0].isdigit() else ""


def _set(line: Line, margin: float, pitch: float) -> tuple[str, int]:
    """Return the line's text, and how many of its cells were pushed out of their column."""
    text, pushed, previous = "", 0, None
    for span in line:
        column = round((span.left - margin) / pitch)
        if span.is_right_aligned:
            column = round((span.right - margin) / pitch) - len(span.text) - 1
        earliest = len(text) + (0 if not previous else 2 if previous.size and span.size else 1)
        pushed += earliest > column + 2
        text, previous = text.ljust(max(column, earliest)) + span.text, span
    return text, pushed


def _as_drawn(glyph: str) -> str:
    """Return the letters of one glyph, which may be a ligature, in drawing order."""
    if _BACKWARDS.match(glyph):
        return glyph[::-1]
    return unicodedata.normalize("NFKC", glyph) if _LIGATURE.match(glyph) else glyph


def _in_reading_order(text: str) -> str:
    """Reverse Hebrew and Arabic text, which is drawn from its end, but not its numbers."""

    def reversed_run(run: re.Match[str]) -> str:
        return _NUMBER.sub(lambda number: number[0][::-1], run[0][::-1])

    is_wholly_backwards = _BACKWARDS.search(text) and not re.search("[A-Za-z]", text)
    return re.sub(".+" if is_wholly_backwards else _BACKWARDS, reversed_run, text)
