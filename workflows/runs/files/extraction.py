"""The `document_extract` tool: the text of one of a run's files."""

import json
import mimetypes
import re
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from connected_services.files import storage
from foundation import media_types
from foundation.database import release_connection
from foundation.refusals import Refusal
from foundation.text import compact_json, parse_arguments
from workflows import limits
from workflows.language.actions import CallTool, Done
from workflows.language.problems import quoted
from workflows.language.text import utf16_length, well_formed
from workflows.models import Run, StepRun
from workflows.runs import frames
from workflows.runs.files import plain_text, visibility
from workflows.runs.files.reading import Reading, Unreadable
from workflows.runs.files.records import File
from workflows.runs.results import Result, Wait, tool_failure

TEXT = "utf8_text"
_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_KINDS = {"application/pdf": "pdf_text", _DOCX: "docx_text"}
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type(_DOCX, ".docx")
for _ending in (".jsonl", ".log", ".md", ".ndjson", ".toml", ".yaml", ".yml"):
    _TYPES.add_type("text/plain", _ending)
_PACKAGE_ROOT = Path(__file__).parents[3]
_PARSER = (sys.executable, "-m", "workflows.runs.files.parser")
_parsers = threading.BoundedSemaphore(limits.PARSERS)


class _Busy(Exception):
    pass


def extract(run: Run, row: StepRun, tool: CallTool) -> Result:
    arguments = _arguments(tool.arguments)
    try:
        cut_at = _max_chars(arguments)
        most = cut_at or limits.MAX_CHARS
        file = _file_for(run, row, arguments)
        kind = _kind_of(file)
        reading = _text(file, most + 1) if kind == TEXT else _parsed(file, kind, most + 1)
        if len(reading.text) > most and not cut_at:
            advice = "Write maxChars to read only its start."
            message = f"{quoted(file.name)} has more than {most:,} characters. {advice}"
            raise _problem("FILE_TEXT_TOO_LONG", message)
    except _Busy:
        return Wait(at_most=timedelta(seconds=1))
    except Refusal as refusal:
        return tool_failure(tool.tool, refusal.code, refusal.message)
    kept = reading.cut(most)
    output = {
        "extraction_kind": kind,
        "media_type": file.media_type,
        "file": file.ref(),
        "text": kept.text,
        "truncated": len(reading.text) > most,
        "extracted_chars": utf16_length(kept.text),
        "unread": kept.unread,
    }
    return Done(compact_json(output).decode())


def _arguments(text: str) -> dict[str, Any]:
    """Parse the arguments. They default to the step's input, so other text counts as none."""
    with suppress(ValueError):
        if isinstance(arguments := parse_arguments(text.encode()), dict):
            return arguments
    return {}


def _max_chars(arguments: dict[str, Any]) -> int | None:
    if not arguments.keys() & {"maxChars", "max_chars"}:
        return None
    given = arguments.get("maxChars", arguments.get("max_chars"))
    written = given if isinstance(given, str) else compact_json(given).decode()
    if re.fullmatch("[0-9]{1,9}", written.strip()) and 1 <= int(written) <= limits.MAX_CHARS:
        return int(written)
    wanted = f"a whole number from 1 to {limits.MAX_CHARS}"
    raise _problem("invalid_arguments", f"maxChars must be {wanted}, not {quoted(written)}.")


def _file_for(run: Run, row: StepRun, arguments: dict[str, Any]) -> File:
    if ref := arguments.get("fileRef") or arguments.get("file_ref"):
        file_id = visibility.id_in(ref)
        if file := file_id and visibility.file_named(run, row, file_id):
            return file
        raise _problem("FILE_NOT_FOUND", "fileRef names no file that this step can see.")
    # Writing only maxChars must not turn the step from a download to an upload.
    downloaded = visibility.id_in(_arguments(frames.input_of(run, row)).get("file_ref"))
    if file := downloaded and visibility.file_named(run, row, downloaded):
        return file
    match visibility.current_files(run, row):
        case [file]:
            return file
        case []:
            raise _problem("FILE_NOT_FOUND", "The run was given no file.")
        case files:
            advice = "Give fileRef, or use a foreach with items_source: input_file_refs."
            raise _problem("FILE_AMBIGUOUS", f"The run has {len(files)} files. {advice}")


def _kind_of(file: File) -> str:
    """Choose a reader by media type or, since many clients send a vague one, by file name."""
    declared = media_types.essence(file.media_type)
    for media_type in (declared, _TYPES.guess_type(file.name.lower())[0] or ""):
        if kind := TEXT if _is_text(media_type) else _KINDS.get(media_type):
            return kind
    message = f"{quoted(file.name)} is {quoted(declared)}. Only text, JSON, PDF and DOCX are read."
    raise _problem("FILE_TYPE_UNSUPPORTED", message)


def _is_text(media_type: str) -> bool:
    kinds = (media_types.Kind.TEXT, media_types.Kind.JSON)
    is_known = media_type.startswith(("text/", "application/"))
    return is_known and media_types.kind_of(media_type) in kinds


def _text(file: File, wanted: int) -> Reading:
    try:
        text = plain_text.read(storage.read(file.content), file.media_type, wanted)
    except Unreadable as error:
        raise _unreadable(file, str(error)) from error
    return Reading(well_formed(text))


def _parsed(file: File, kind: str, wanted: int) -> Reading:
    release_connection()
    if not _parsers.acquire(timeout=limits.PARSER_WAIT):
        raise _Busy
    try:
        # With no environment, so that it is given none of the gateway's secrets.
        done = subprocess.run(
            [*_PARSER, kind, str(wanted), str(limits.PARSER_BYTES)],
            input=b"".join(storage.read(file.content)),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=_PACKAGE_ROOT,
            env={},
            timeout=limits.PARSER_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired as error:
        raise _unreadable(file, f"it takes more than {limits.PARSER_SECONDS} s") from error
    except subprocess.CalledProcessError as error:
        raise _unreadable(file, "its reader crashed") from error
    finally:
        _parsers.release()
    found = json.loads(done.stdout)
    if "problem" in found:
        raise _unreadable(file, found["problem"])
    return Reading(well_formed(found["text"]), found["unread"])


def _unreadable(file: File, reason: str) -> Refusal:
    return _problem("FILE_UNREADABLE", f"{quoted(file.name)} cannot be read: {reason}.")


def _problem(code: str, message: str) -> Refusal:
    return Refusal(code, message, "Correct the step, or run it with another file.")
