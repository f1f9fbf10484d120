"""The text of a PDF or a DOCX. It runs as a process of its own, since a file can be a bomb.

Arguments: the kind, which is its reader's module, how many characters are wanted, and the bytes of
memory that it may use. It reads the file from standard input, and prints JSON: `{"text": …,
"unread": […]}` or `{"problem": …}`.
"""

import io
import json
import resource
import sys
from dataclasses import asdict
from importlib import import_module
from typing import Any

from workflows.runs.files.reading import Unreadable


def main(kind: str, wanted: str, memory: str) -> dict[str, Any]:
    # macOS refuses this limit. The time limit still applies there.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    reader = import_module(f"workflows.runs.files.{kind}")
    try:
        reading = reader.read(io.BytesIO(sys.stdin.buffer.read()), int(wanted))
        return asdict(reading.cut(int(wanted)))
    except Unreadable as error:
        return {"problem": str(error)}
    except Exception as error:
        # Expat reports that it has run out as an error in the XML.
        if isinstance(error, MemoryError) or str(error).startswith("out of memory"):
            return {"problem": "reading it takes too much memory"}
        return {"problem": "it is damaged, or is not of this type"}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
