"""The text of a PDF or a DOCX. It runs as a process of its own, since a file can be a bomb.

Arguments: the kind, how many characters are wanted, and the bytes of memory that it may use.
It reads the file from standard input, and prints JSON: `{"text": …}` or `{"problem": …}`.
"""

import io
import json
import resource
import sys
from collections.abc import Iterator


class Unreadable(Exception):
    pass


def pdf_parts(file: io.BytesIO) -> Iterator[str]:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    try:
        for page in PdfReader(file).pages:
            yield page.extract_text()
    except FileNotDecryptedError as error:
        raise Unreadable("it needs a password") from error


def docx_parts(file: io.BytesIO) -> Iterator[str]:
    from docx import Document
    from docx.table import Table

    for block in Document(file).iter_inner_content():
        if isinstance(block, Table):
            yield from ("\t".join(cell.text for cell in row.cells) for row in block.rows)
        else:
            yield block.text


def read(kind: str, file: io.BytesIO, wanted: int) -> str:
    parts, length = [], 0
    for part in {"pdf_text": pdf_parts, "docx_text": docx_parts}[kind](file):
        parts.append(part)
        if (length := length + len(part) + 1) > wanted:
            break
    return "\n".join(parts)[:wanted]


def main(kind: str, wanted: str, memory: str) -> dict[str, str]:
    # macOS refuses this limit. The time limit still holds there.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    try:
        return {"text": read(kind, io.BytesIO(sys.stdin.buffer.read()), int(wanted))}
    except Unreadable as error:
        return {"problem": str(error)}
    except MemoryError:
        return {"problem": "reading it takes too much memory"}
    except Exception:
        return {"problem": "it is damaged, or is not of this type"}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
