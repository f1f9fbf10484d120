"""Deletes the files that no run claimed, and those whose run's data has expired."""

import logging
from uuid import UUID

from django.utils import timezone

from connected_services.files import storage
from connected_services.models import StoredFile
from workflows import limits
from workflows.models import Run
from workflows.runs.files import records

logger = logging.getLogger(__name__)


def drop_expired() -> None:
    now = timezone.now()
    overdue = StoredFile.objects.filter(kept_until__lte=now)
    for file_id in overdue.values_list("pk", flat=True)[: limits.FILE_SWEEP_BATCH]:
        # A file is claimed for the shortest time that its run can need it, and renewed here.
        run = Run.objects.filter(files__stored=file_id).first()
        if run and (expiry := records.expiry_of(run, now)) > now:
            overdue.filter(pk=file_id).update(kept_until=expiry)
        else:
            _delete(file_id)


def _delete(file_id: UUID) -> None:
    try:
        storage.delete(file_id)
    except Exception:
        logger.exception("Could not delete file %s", file_id)
        # Postpone it, so that it does not block the rest.
        StoredFile.objects.filter(pk=file_id).update(
            kept_until=timezone.now() + limits.FILE_SWEEP_RETRY
        )
