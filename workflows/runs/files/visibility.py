"""Which files a step can see: the run's uploads or, under a foreach over files, its own."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import Q

from foundation.text import compact_json, parse_json
from workflows.language.steps import type_of
from workflows.models import Run, StepRun, values
from workflows.models.runs import RunFile, Source
from workflows.runs.files import records
from workflows.runs.files.records import File

_ID_KEYS = ("file_id", "fileId", "artifact_id", "artifactId")


def refs_seen_by(run: Run, row: StepRun) -> list[str]:
    return [compact_json(file.ref()).decode() for file in current_files(run, row)]


def current_files(run: Run, row: StepRun) -> list[File]:
    return records.load(run, run.files.filter(_current(run, row)))


def file_named(run: Run, row: StepRun, file_id: UUID) -> File | None:
    found = _find(run, _current(run, row), file_id)
    return next(iter(records.load(run, [found])), None) if found else None


def id_in(ref: Any) -> UUID | None:
    """Return the file id in a file ref, its JSON text or one of its ids. The rest is ignored."""
    if isinstance(ref, str):
        with suppress(ValueError):
            ref = parse_json(ref.encode())
    if isinstance(ref, dict):
        # A download's whole output will do as well as the ref inside it.
        inner = ref.get("file_ref")
        ref = next(
            filter(None, map((inner if isinstance(inner, dict) else ref).get, _ID_KEYS)), None
        )
    with suppress(ValueError):
        return UUID(ref.strip().removeprefix(records.ARTIFACT)) if isinstance(ref, str) else None
    return None


def _current(run: Run, row: StepRun) -> Q:
    """Select the step's files: the uploads or, inside a foreach over files, the item's file."""
    current = Q(source=Source.UPLOAD)
    for item in _items_above(run, row):
        file_id = id_in(item) if item.startswith("{") else None
        if file_id and (own := _find(run, current, file_id)):
            current = Q(pk=own.pk)
    return current


def _find(run: Run, current: Q, file_id: UUID) -> RunFile | None:
    return run.files.filter(current | Q(source=Source.DOWNLOAD), stored=file_id).first()


def _items_above(run: Run, row: StepRun) -> list[str]:
    """Return the item of each foreach that the step is inside, outermost first."""
    refs = []
    while parent := row.parent:
        if (children := type_of(parent.step_type).children) and children.may_own_files:
            refs.append(row.input_ref)
        row = parent
    items = values.load_all(run, refs)
    return [items.get(ref, "") for ref in reversed(refs)]
