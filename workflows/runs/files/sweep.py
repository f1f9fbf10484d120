"""Deletes the files that no run claimed, and those whose run's data has expired."""

from django.utils import timezone

from connected_services.files import storage
from connected_services.models import StoredFile
from foundation import queue
from workflows import limits
from workflows.models import Run
from workflows.runs.files import records


def drop_expired() -> None:
    # `queue.sweep` would postpone `kept_until` first, and a run could then claim a file that is
    # being deleted.
    overdue = StoredFile.objects.filter(kept_until__lte=timezone.now())
    queue.for_batch(overdue, _renew_or_delete, size=limits.FILE_SWEEP_BATCH)


def _renew_or_delete(file: StoredFile) -> None:
    now = timezone.now()
    overdue = StoredFile.objects.filter(pk=file.pk, kept_until__lte=now)
    try:
        # A file is claimed for the shortest time that its run can need it, and renewed here.
        # Of the runs that share it, the newest needs it longest.
        run = Run.objects.filter(files__stored=file.pk).first()
        if run and (expiry := records.expiry_of(run, now)) > now:
            overdue.update(kept_until=expiry)
        else:
            storage.delete(file.pk)
    except Exception:
        # Postpone it, so that it does not fill the next batch.
        overdue.update(kept_until=timezone.now() + limits.FILE_SWEEP_RETRY)
        raise
