"""What a file says about itself: its name, and the version that it was pulled from."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress

import yaml

from workflows.language import limits
from workflows.language.problems import InvalidWorkflow
from workflows.language.reading.nodes import as_read, read_yaml

MARK = r"v([0-9]{1,9})-[0-9a-f]{10}"
# A comment, so that it goes wherever the file goes, and back when the file is reverted.
_COMMENT = re.compile(rf"(?:\n| {{1,2}})# pulled from ({MARK})$", re.MULTILINE)


def name_of(text: str) -> str:
    """Return the root's `name`, or "". Reading stops there, so a later mistake does no harm."""
    return found[0] if (found := _name_and_its_end(as_read(text))) else ""


def mark_of(version: int, text: str, children: Mapping[str, str]) -> str:
    """Return a version's mark. Its digest tells it from that version of any other workflow."""
    parts = repr([text, sorted(children.items())]).encode(errors="surrogatepass")
    return f"v{version}-{hashlib.sha256(parts).hexdigest()[:10]}"


def version_in(mark: str) -> int:
    return int(found[1]) if (found := re.fullmatch(MARK, mark)) else 0


def with_mark(text: str, mark: str) -> str:
    """Put the mark after the name, where it moves no line, or else on a last line of its own."""
    text, comment = without_mark(text)[0], f"# pulled from {mark}"
    if found := _name_and_its_end(text):
        end = (text + "\n").index("\n", found[1])
        marked = f"{text[:end]}  {comment}{text[end:]}"
        with suppress(InvalidWorkflow):
            if read_yaml(marked)[0].plain() == read_yaml(text)[0].plain():
                return marked
    return f"{text}\n{comment}"


def without_mark(text: str) -> tuple[str, str]:
    """Return the text without its mark, and the mark or ""."""
    text = as_read(text)
    if not (found := _COMMENT.search(text)):
        return text, ""
    return text[: found.start()] + text[found.end() :], found[1]


def _name_and_its_end(text: str) -> tuple[str, int] | None:
    depth, position, key = 0, 0, None
    with suppress(yaml.YAMLError, UnicodeError):
        for event in yaml.parse(text, yaml.CSafeLoader):
            if depth == 1 and isinstance(event, yaml.NodeEvent):
                value = getattr(event, "value", None)
                if position % 2 == 0:
                    key = value
                elif key == "name" and value is not None and event.end_mark:
                    return value.strip(), event.end_mark.index
                position += 1
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.YAML_DEPTH:
                break
    # The name may come from an alias or a merge.
    with suppress(InvalidWorkflow):
        fields = read_yaml(text)[0].value
        if isinstance(fields, dict) and "name" in fields and isinstance(fields["name"].value, str):
            return fields["name"].value.strip(), fields["name"].place.offset
    return None
