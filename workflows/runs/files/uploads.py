"""Files that come with an invocation."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from django.core.files.uploadedfile import UploadedFile

from connected_services.files import names, storage
from connected_services.files.storage import Content
from foundation.limits import MIB
from foundation.refusals import Refusal
from workflows import limits
from workflows.models import Run
from workflows.models.runs import Source
from workflows.runs.files import records

Stored = list[tuple[UploadedFile, Content]]


def check_count(count: int) -> None:
    if count > limits.UPLOADS:
        raise too_many()


def too_many() -> Refusal:
    message = f"A run takes at most {limits.UPLOADS} files."
    return Refusal("TOO_MANY_FILES", message, "Share the files among several runs.", status=413)


def too_large() -> Refusal:
    message = f"A run's uploads may take at most {limits.UPLOAD_BYTES // MIB} MiB together."
    return Refusal("FILES_TOO_LARGE", message, "Send fewer or smaller files.", status=413)


@contextmanager
def storing(uploads: Sequence[UploadedFile]) -> Iterator[Stored]:
    """Store uploads before the transaction that starts their run, and delete them if it fails."""
    check_count(len(uploads))
    if sum(upload.size or 0 for upload in uploads) > limits.UPLOAD_BYTES:
        raise too_large()
    with ExitStack() as undo:
        stored = []
        for upload in uploads:
            content = storage.save(upload.chunks())
            undo.callback(storage.delete, content.id)
            stored.append((upload, content))
        yield stored
        undo.pop_all()


def attach(run: Run, stored: Stored) -> None:
    """Add the stored uploads to the run. The caller saves the run."""
    for number, (upload, content) in enumerate(stored, 1):
        name = upload.name or f"file-{number}"
        if not records.add(run, Source.UPLOAD, name, names.media_type_of(upload), content):
            raise storage.StorageFailed("Storing the files took too long.")
