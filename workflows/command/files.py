"""Workflow files. The inline children of `a.yaml` are the files in the folder `a.children`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from workflows.command.output import Remark, Trouble
from workflows.language import labels, limits
from workflows.language.places import Place
from workflows.language.reading.nodes import as_read

SUFFIXES = (".yaml", ".yml")
_CHILDREN = ".children"
# A leading dot hides a file, and a leading dash reads as an option.
_UNSAFE = re.compile(r"^[.-]|[^\w.-]")


class Unreadable(Exception):
    def __init__(self, path: Path, why: str, place: Place | None = None) -> None:
        self.remark = Remark(path, (place or Place()).line, (place or Place()).column, why)


@dataclass(frozen=True)
class Source:
    """A workflow's file and its children's. The main one has the key ""."""

    paths: dict[str, Path]
    texts: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> "Source":
        paths = {"": path}
        for child in listed(children_folder(path)):
            if (other := paths.setdefault(unquote(child.stem), child)) != child:
                raise Unreadable(child, f"{other} is the same child. Keep one.")
        return cls(paths, {key: read_text(each) for key, each in paths.items()})

    @property
    def path(self) -> Path:
        return self.paths[""]

    @cached_property
    def name(self) -> str:
        return labels.name_of(self.texts[""])

    def body(self) -> dict[str, Any]:
        # The API takes no empty child.
        children = {key: text or "\n" for key, text in self.texts.items() if key}
        return {"yaml": self.texts[""], "inlineWorkflowYamls": children}

    def remark(self, problem: dict[str, Any], is_error: bool = True) -> Remark:
        """Locate one of the gateway's problems."""
        path = self.paths.get(problem["workflow"] or "", self.path)
        message = f"{problem['message']} {problem['fix'] or ''}"
        return Remark(path, problem["line"] or 1, problem["column"] or 1, message, is_error)


def read_all(given: Iterable[Path]) -> tuple[list[Source], list[Remark]]:
    """Read the files, and those in the folders. A child stands for the workflow that has it."""
    paths: dict[Path, Path] = {}
    for path in given:
        if path.is_dir() and not listed(path):
            raise Trouble(f"{path} has no .yaml or .yml file.")
        for each in map(_main_file, listed(path) if path.is_dir() else [path]):
            paths.setdefault(each.absolute(), each)
    sources, remarks = [], []
    for path in paths.values():
        try:
            sources.append(Source.read(path))
        except Unreadable as error:
            remarks.append(error.remark)
    return sources, remarks


def listed(folder: Path) -> list[Path]:
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted(p for p in found if p.suffix.lower() in SUFFIXES and not p.name.startswith("."))


def children_folder(path: Path) -> Path:
    return path.parent / (path.stem + _CHILDREN)


def file_name(name: str) -> str:
    """Return a file name that stays in its folder, and from which `unquote` gives the name."""
    return _UNSAFE.sub(lambda found: "%" + found[0].encode().hex("%").upper(), name) + SUFFIXES[0]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            # A carriage return on each line is not counted against the limit.
            content = file.read(2 * limits.YAML_BYTES + 1)
        if len(content) > 2 * limits.YAML_BYTES:
            raise Unreadable(path, f"It is larger than {limits.YAML_BYTES // limits.MIB} MiB.")
        return as_read(content.decode())
    except OSError as error:
        raise Unreadable(path, f"It cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        place = Place().after(as_read(content[: error.start].decode()))
        raise Unreadable(path, "This is not UTF-8. Save the file as UTF-8.", place) from error


def _main_file(path: Path) -> Path:
    folder = path.parent
    if folder.suffix != _CHILDREN or not path.is_file():
        return path
    return next((each for each in listed(folder.parent) if each.stem == folder.stem), path)
