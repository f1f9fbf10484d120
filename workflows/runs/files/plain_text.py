"""Decoding the start of a text file."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from foundation import media_types
from workflows.runs.files.reading import Unreadable

# UTF-32's mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    "utf-8-sig": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def read(blocks: Iterator[bytes], media_type: str, wanted: int) -> str:
    """Decode at most `wanted` characters, with a newline for every line ending."""
    first = next(blocks, b"")
    codec = _codec(first, media_type)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)(), translate=True)
    text = ""
    with suppress(UnicodeError):
        for block in chain([first], blocks):
            if len(text := text + decoder.decode(block)) >= wanted:
                break
        else:
            text += decoder.decode(b"", final=True)
        if "\0" not in text:
            return text[:wanted]
    advice = "Save it as UTF-8, or name its charset in its media type"
    raise Unreadable(f"it is not {codec.removesuffix('-sig').upper()} text. {advice}")


def _codec(start: bytes, media_type: str) -> str:
    """Choose a codec as a browser does: a byte order mark wins, and Latin-1 is Windows-1252."""
    for codec, marks in _BYTE_ORDER_MARKS.items():
        if start.startswith(marks):
            return codec
    label = media_types.charset(media_type) or "utf-8"
    if not label.isprintable() or media_types.encoded("a", media_type) is None:
        raise Unreadable(f"its charset, {label!r}, is unknown")
    codec = codecs.lookup(label).name
    return "cp1252" if codec == "iso8859-1" else codec
