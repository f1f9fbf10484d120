"""The files that a run holds, and the refs by which its steps name them."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from connected_services.files import storage
from connected_services.files.storage import Content
from workflows.models import Run, values
from workflows.models.runs import RunFile, Source

ARTIFACT = "workflow-file://"


@dataclass(frozen=True)
class File:
    row: RunFile
    name: str
    media_type: str
    content: Content

    @property
    def id(self) -> str:
        return self.content.id

    @property
    def size(self) -> int:
        return self.content.size

    @property
    def source(self) -> str:
        """The display name of where the file came from."""
        return Source(self.row.source).label

    @property
    def url(self) -> str:
        """The path that downloads it, for a signed-in browser as for an API client."""
        return reverse("run-file", args=[self.row.run_id, self.id])

    def ref(self) -> dict[str, Any]:
        return {
            "file_id": self.id,
            "artifact_id": ARTIFACT + self.id,
            "source_kind": self.row.source,
            "file_name": self.name,
            "media_type": self.media_type,
            "size_bytes": self.size,
            "sha256": self.content.sha256,
            "created_at_unix_ms": _unix_ms(self.row.created_at),
            "expires_at_unix_ms": _unix_ms(expiry_of(self.row.run, self.row.created_at)),
            "owner_run_id": str(self.row.run_id),
            "owner_scope_id": self.row.run.workflow.scope_id,
        }


def add(run: Run, source: str, name: str, media_type: str, content: Content) -> File | None:
    """Add a file to a locked run, which the caller saves. Returns None if its content is gone."""
    if not storage.keep_until(content, expiry_of(run, timezone.now())):
        return None
    details = {"name": name, "media_type": media_type, "content": asdict(content)}
    (ref,) = values.store(run, [json.dumps(details)])
    row = run.files.create(stored_id=content.id, source=source, size=content.size, details_ref=ref)
    return File(row, name, media_type, content)


def load(run: Run, rows: Iterable[RunFile]) -> list[File]:
    """Return the files of these rows, except those that have expired."""
    by_ref = {row.details_ref: row for row in rows}
    texts = values.load_all(run, by_ref)
    return [_file(row, json.loads(texts[ref])) for ref, row in by_ref.items() if ref in texts]


def expiry_of(run: Run, running_at: datetime) -> datetime:
    """Return when the run's files expire or, if it is still running, the earliest possible time."""
    expiry: datetime = (run.ended_at or running_at) + settings.PAYLOAD_RETENTION
    return expiry


def _file(row: RunFile, details: dict[str, Any]) -> File:
    return File(row, details["name"], details["media_type"], Content(**details["content"]))


def _unix_ms(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)
