"""Reads a JSON or YAML file into plain JSON values."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.wire import Json

MAX_VALUES = 5_000_000

_PASTING_ACCIDENTS = {
    b"\t": "a tab",
    b"```": "a Markdown fence",
    "\N{NO-BREAK SPACE}".encode(): "a no-break space",
}


class _Loader(yaml.CSafeLoader):
    """Types scalars as JSON does, which OpenAPI asks for: dates, `on` and `no` stay text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(
                    problem="a key must be text", problem_mark=key.start_mark
                )
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} appears twice", problem_mark=key.start_mark
                )
            seen.add(key.value)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(  # type: ignore[no-untyped-call,unused-ignore]
        f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None
    )


def read_document(path: Path, max_bytes: int) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise SetupError(f"cannot be read: {error.strerror}") from error
    if len(content) > max_bytes:
        raise SetupError(f"is larger than the limit of {max_bytes // 2**20} MiB")

    # The parsers' own messages quote the file, which may hold a pasted secret.
    try:
        is_json = path.suffix.lower() == ".json"
        document = json.loads(content) if is_json else yaml.load(content, _Loader)
    except json.JSONDecodeError as error:
        raise SetupError(f"line {error.lineno}: not valid JSON: {error.msg}") from error
    except yaml.MarkedYAMLError as error:
        raise SetupError(_explain(error, content)) from error
    except (UnicodeDecodeError, yaml.reader.ReaderError) as error:
        raise SetupError("is not UTF-8 text; save it as UTF-8") from error
    except ValueError as error:
        raise SetupError("holds a malformed number or date") from error
    if not is_json and _count_values(document, {}) > MAX_VALUES:
        raise SetupError(f"expands to more than the limit of {MAX_VALUES:,} values")
    return document


def mapping(value: Any, what: str) -> Json:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise SetupError(f"{what} must be a mapping")
    return value


def _explain(error: yaml.MarkedYAMLError, content: bytes) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    # The parser often stumbles only on the line after the mistake.
    nearby = b"\n".join(content.splitlines()[max(line - 2, 0) : line])
    hints = [f" (look for {name})" for mark, name in _PASTING_ACCIDENTS.items() if mark in nearby]
    return f"line {line}: not valid YAML: {error.problem}{''.join(hints)}"


def _count_values(value: Any, counts: dict[int, int | None]) -> int:
    """Count a document's values with aliases expanded. Reject cycles and non-JSON types."""
    if isinstance(value, str | int | float | None):
        return 1
    if not isinstance(value, dict | list):
        raise SetupError(f"holds a {type(value).__name__} value, which JSON cannot express")
    if id(value) not in counts:
        counts[id(value)] = None
        items = value.values() if isinstance(value, dict) else value
        counts[id(value)] = 1 + sum(_count_values(item, counts) for item in items)
    if (count := counts[id(value)]) is None:
        raise SetupError("has an alias that contains itself")
    return count
