"""`pull`: writes each workflow's newest draft into one folder."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from workflows.command import files, output
from workflows.command.files import Source, Unreadable
from workflows.command.gateway import Gateway, Refused
from workflows.language import labels
from workflows.language.problems import quoted

_HAS_EDITS = "has edits that were not pushed. Commit them, then pull --force, and merge."


class _Skipped(Exception):
    """One workflow is not pulled, for this reason. The others are."""


def pull(gateway: Gateway, names: Sequence[str], folder: Path, force: bool) -> int:
    wanted = [gateway.workflow(name) for name in names] or gateway.workflows
    if not wanted:
        output.tell("The scope has no workflows.")
    status, paths = output.OK, _paths_by_name(folder)
    for name in dict.fromkeys(each["name"] for each in wanted):
        try:
            path = _path_for(name, paths, folder)
            output.say(f"{path}: {_pull_one(gateway, name, path, force)}")
            paths[name] = [path]
        except (_Skipped, Refused, OSError) as error:
            if isinstance(error, Refused) and not error.is_about_the_request:
                raise
            output.tell(f"{quoted(name)} was not pulled: {error}")
            status = output.NOT_OK
    return status


def _paths_by_name(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in files.listed(folder):
        with suppress(Unreadable):
            if name := labels.name_of(files.read_text(path)):
                found.setdefault(name, []).append(path)
    return found


def _path_for(name: str, paths: dict[str, list[Path]], folder: Path) -> Path:
    """Return the file that has this name in it, whatever it is called, or else a new one."""
    if len(found := paths.get(name, [])) > 1:
        raise _Skipped(f"{' and '.join(map(str, found))} have its name. Keep one.")
    if found:
        return found[0]
    path = folder / files.file_name(name)
    # Some file systems ignore case, and `a.yml` would share its children with `a.yaml`.
    for other in (each for taken in paths.values() for each in taken):
        if other.stem.casefold() == path.stem.casefold():
            raise _Skipped(f"{other} holds another workflow. Give that file another name.")
    return path


def _pull_one(gateway: Gateway, name: str, path: Path, force: bool) -> str:
    children = files.children_folder(path)
    for each in (path, children, *files.listed(children)):
        if each.is_symlink():
            raise _Skipped(f"{each} is a link, which may lead out of the folder.")
    is_there, local = path.exists() or bool(files.listed(children)), _read(path)
    answer = gateway.compare(name, local.body() if local else {})
    workflow, file = answer["workflow"], answer["file"]
    if workflow is None:
        raise _Skipped("It has just been deleted or renamed.")
    version = f"version {workflow['version']}"
    if local != _read(path):
        raise _Skipped(f"{path} changed meanwhile.")
    if local and file and file["isSame"]:
        if labels.without_mark(local.texts[""])[1] == workflow["mark"]:
            return f"unchanged, {version}."
        _write(path, labels.with_mark(local.texts[""], workflow["mark"]))
        return f"marked as {version}, which it equals."
    if is_there and not force and (file is None or file["hasOwnEdits"]):
        problems = "".join(f" {problem['message']}" for problem in answer["problems"])
        raise _Skipped(f"{path} {_HAS_EDITS}{problems}")
    _write_all(path, workflow, local)
    return f"{'updated to' if is_there else 'created from'} {version}."


def _read(path: Path) -> Source | None:
    with suppress(Unreadable):
        return Source.read(path)
    return None


def _write_all(path: Path, workflow: dict[str, Any], local: Source | None) -> None:
    folder, known = files.children_folder(path), local.paths if local else {}
    texts = {
        known.get(key) or folder / files.file_name(key): text
        for key, text in workflow["inlineWorkflowYamls"].items()
    }
    if len({each.name.casefold() for each in texts}) < len(texts):
        raise _Skipped("Two of its children differ only in case. Rename one.")
    for child in set(files.listed(folder)) - set(texts):
        child.unlink()
    for child, text in texts.items():
        _write(child, text)
    with suppress(OSError):
        folder.rmdir()
    # Last, because its mark says that the children have been seen too.
    _write(path, labels.with_mark(workflow["yaml"], workflow["mark"]))


def _write(path: Path, text: str) -> None:
    """Replace the file whole, and keep its line endings."""
    path.parent.mkdir(parents=True, exist_ok=True)
    has_returns = path.is_file() and b"\r\n" in path.read_bytes()
    temporary = path.with_name(f".pulling-{os.getpid()}")
    try:
        with temporary.open("x", encoding="utf-8", newline="\r\n" if has_returns else "\n") as file:
            file.write(text)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
